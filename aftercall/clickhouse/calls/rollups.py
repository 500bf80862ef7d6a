"""What is counted for each agent and UTC day. Every total is a sum of these."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from aftercall.clickhouse.calls.measures import COUNTS
from aftercall.clickhouse.calls.selection import HAS_GOAL_VERDICTS


@dataclass(frozen=True, slots=True)
class Rollup:
    table: str
    keys: Mapping[str, str]
    """What tells the rows of one agent's day apart."""
    figures: Mapping[str, str]
    each: str = ""
    where: str = "1"

    @property
    def columns(self) -> list[str]:
        return [*self.keys, *self.figures]

    def count(self, columns: Collection[str], where: str) -> str:
        """From the calls themselves. A key that is not asked for is summed over."""
        expressions = {**self.keys, **self.figures}
        return f"""
            SELECT agent_id, toDate(started_at) AS day, {", ".join(f"{expressions[c]} AS {c}" for c in columns)}
            FROM sessions FINAL {self.each} WHERE {self.where} AND {where} GROUP BY ALL
        """


_TEST_CALLS = {"simulated": "simulated"}
_UNJUDGED = f"notEmpty(goals.name) AND NOT {HAS_GOAL_VERDICTS}"
_TIMED = "ended AND ended_at > started_at"

SUMS = {
    "open": "countIf(status = 'OPEN')",
    "pending": "countIf(status = 'PENDING')",
    "judged": "countIf(status = 'JUDGED')",
    "failed": "countIf(status = 'FAILED')",
    "no_transcript": "countIf(status = 'NO_TRANSCRIPT')",
    "nothing_to_judge": "countIf(status = 'NOTHING_TO_JUDGE')",
    "with_verdicts": f"countIf({HAS_GOAL_VERDICTS})",
    "met": "sum(goals_met)",
    "unmet": "sum(goals_unmet)",
    "goals_pending": f"countIf(status = 'PENDING' AND {_UNJUDGED})",
    "goals_failed": f"countIf(status = 'FAILED' AND {_UNJUDGED})",
    "goals_without_transcript": f"countIf(status = 'NO_TRANSCRIPT' AND {_UNJUDGED})",
}

CALLS = Rollup(
    "daily_calls",
    keys={**_TEST_CALLS},
    figures={
        **SUMS,
        "counted": f"countIf({COUNTS})",
        "timed": f"countIf({_TIMED})",
        "duration_ms": f"sumIf(dateDiff('millisecond', started_at, ended_at), {_TIMED})",
        "input_tokens": "sum(input_tokens)",
        "output_tokens": "sum(output_tokens)",
        "last_call": "max(started_at)",
        "name": "argMaxIf(toString(agent_name), started_at, agent_name != '')",
        "goal_names": "groupUniqArrayArray(CAST(goals.name AS Array(String)))",
    },
)

VERSIONS = Rollup(
    "daily_versions",
    keys={**_TEST_CALLS, "prompt_version": "prompt_version", "version_derived": "version_derived"},
    figures={
        "calls": "count()",
        "met": SUMS["met"],
        "unmet": SUMS["unmet"],
        "first_call": "min(started_at)",
        "last_call": "max(started_at)",
    },
    where=f"{COUNTS} AND prompt_version != ''",
)


def queue_position(measure: str) -> str:
    """The call's position in the shuffled review queue of that measure."""
    return f"cityHash64(toString({measure}), id)"


_OF_A_VERDICT = ("measure", "question", "judge_model", "judge_prompt")
# Only a call that counts has verdicts, so there is no need to ask whether it does.
VERDICTS = Rollup(
    "daily_verdicts",
    keys={**_TEST_CALLS, **{name: name for name in _OF_A_VERDICT}, "said_yes": "ifNull(value = 1, false)"},
    figures={
        "judged": "count()",
        "total": "sum(ifNull(value, 0))",
        "last_call": "max(started_at)",
        "last_judged": "max(judged_at)",
        "first_place": f"min({queue_position('measure')})",
    },
    each="ARRAY JOIN " + ", ".join(f"verdicts.{name} AS {name}" for name in (*_OF_A_VERDICT, "value", "judged_at")),
    where="value IS NOT NULL",
)

NOT_APPLICABLE = Rollup(
    "daily_not_applicable",
    keys={**_TEST_CALLS, "measure": "measure", "question": "question"},
    figures={"calls": "count()"},
    each="ARRAY JOIN " + ", ".join(f"verdicts.{n} AS {n}" for n in ("measure", "question", "judge_model", "value")),
    where="value IS NULL AND judge_model != ''",
)

OUTCOMES = Rollup(
    "daily_outcomes",
    keys={**_TEST_CALLS, "name": "name"},
    figures={
        "calls": "count()",
        "numbers": "countIf(value NOT IN (0, 1))",
        "least": "min(value)",
        "greatest": "max(value)",
    },
    each="ARRAY JOIN outcomes.name AS name, outcomes.value AS value",
)
ALL = (CALLS, VERSIONS, VERDICTS, NOT_APPLICABLE, OUTCOMES)
