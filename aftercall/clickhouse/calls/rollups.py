"""What is counted for each agent and UTC day. Every total is a sum of these."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from aftercall.clickhouse.calls.conditions import COUNTS
from aftercall.schema.subjects import goal_key, monitor_key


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


_UNJUDGED = "notEmpty(goals.name) AND empty(goal_verdicts.met)"
_TIMED = "ended AND ended_at > started_at"

SUMS = {
    "open": "countIf(status = 'OPEN')",
    "pending": "countIf(status = 'PENDING')",
    "judged": "countIf(status = 'JUDGED')",
    "failed": "countIf(status = 'FAILED')",
    "no_transcript": "countIf(status = 'NO_TRANSCRIPT')",
    "nothing_to_judge": "countIf(status = 'NOTHING_TO_JUDGE')",
    "with_verdicts": "countIf(notEmpty(goal_verdicts.met))",
    "met": "sum(countEqual(goal_verdicts.met, true))",
    "unmet": "sum(countEqual(goal_verdicts.met, false))",
    "goals_pending": f"countIf(status = 'PENDING' AND {_UNJUDGED})",
    "goals_failed": f"countIf(status = 'FAILED' AND {_UNJUDGED})",
    "goals_without_transcript": f"countIf(status = 'NO_TRANSCRIPT' AND {_UNJUDGED})",
}

CALLS = Rollup(
    "day_totals",
    keys={},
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
    "day_versions",
    keys={"prompt_version": "prompt_version", "version_derived": "version_derived"},
    figures={
        "calls": "count()",
        "met": SUMS["met"],
        "unmet": SUMS["unmet"],
        "first_call": "min(started_at)",
        "last_call": "max(started_at)",
    },
    where=f"{COUNTS} AND NOT simulated AND prompt_version != ''",
)


def place(subject: str) -> str:
    """Of a call, in the random order in which a subject's reviews are drawn."""
    return f"cityHash64({subject}, id)"


def _verdicts(table: str, column: str, prefix: str, name: str, question: str, answer: str) -> Rollup:
    """Only a call that counts has verdicts, so there is no need to ask whether it does."""
    joined = {"name": name, "question": question, "answer": answer, "model": "judge_model", "judged_at": "judged_at"}
    return Rollup(
        table,
        keys={"name": "name", "model": "model", "question": "question", "said_yes": "ifNull(answer = 1, false)"},
        figures={
            "judged": "count()",
            "total": "sum(toFloat64(ifNull(answer, 0)))",
            "last_call": "max(started_at)",
            "last_judged": "max(judged_at)",
            "first_place": f"min({place(f'concat({prefix!r}, name)')})",
        },
        each="ARRAY JOIN " + ", ".join(f"{column}.{field} AS {alias}" for alias, field in joined.items()),
        where="answer IS NOT NULL",
    )


GOALS = _verdicts("day_goals", "goal_verdicts", goal_key(""), "name", "description", "met")
MONITORS = _verdicts("day_monitors", "monitor_verdicts", monitor_key(""), "monitor_id", "revision", "value")

ALL = (CALLS, VERSIONS, GOALS, MONITORS)
