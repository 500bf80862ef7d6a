"""What is counted for each agent and UTC day. Every total is a sum of these."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

from aftercall.clickhouse.calls.measures import COUNTS
from aftercall.clickhouse.calls.selection import HAS_GOAL_VERDICTS
from aftercall.schema.calls.outcomes import OUTCOME_PREFIX
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.measures import Measure

# The key of a slice is one of these, a goal's key, or empty for all calls.
ACCOUNT, DIMENSION_PREFIX = "account", "dimensions."
LIKENESS = "likeness"
END_OF_DAY = "toDateTime64(day + 1, 3, 'UTC')"
PER_CALL_KEYS = "daily_keys FINAL WHERE value_count > 100 AND 2 * value_count > calls"
"""A key such as a ticket number has nearly a value for each call. On the days when it does, it gets no slices."""
# The statement that stores a count sets `count_end`.
_HAS_FEW_VALUES = f"""(agent_id, toDate(started_at), %s) NOT IN (
    SELECT agent_id, day, slice_key FROM {PER_CALL_KEYS} AND until = least({END_OF_DAY}, count_end)
)"""
_DIMENSIONS = f"""arrayMap(
    (key, value) -> (concat('{DIMENSION_PREFIX}', key), value), mapKeys(dimensions), mapValues(dimensions)
)"""
_SLICES = f"[('', ''), ('{ACCOUNT}', account_id)], arrayFilter(slice -> {_HAS_FEW_VALUES % 'slice.1'}, {_DIMENSIONS})"
_SLICES_BY_GOAL = f"""arrayFilter(
    slice -> startsWith(slice.1, '{GOAL_PREFIX}') AND slice.2 != '',
    arrayMap((key, met) -> (toString(key), ifNull(toString(met), '')), verdicts.measure, verdicts.value)
)"""


@dataclass(frozen=True, slots=True)
class Rollup:
    table: str
    keys: Mapping[str, str]
    """What tells the rows of one agent's day apart."""
    figures: Mapping[str, str]
    each: str = ""
    where: str = "1"
    by_slice: "Rollup | None" = None
    """The same once more for each account and each value of a dimension, so that one of those reads few rows."""
    is_weekly: bool = False
    """Its table is large, so each week is a partition, and a recount rewrites only its own."""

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

    def sliced(self, table: str, *, without: Collection[str] = (), slices: str = _SLICES) -> Self:
        keys, figures = ({k: v for k, v in part.items() if k not in without} for part in (self.keys, self.figures))
        each = f"ARRAY JOIN arrayConcat({slices}) AS slice {self.each}"
        keys |= {"slice_key": "slice.1", "slice_value": "slice.2"}
        return replace(self, by_slice=Rollup(table, keys, figures, each, self.where, is_weekly=True))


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
        "measures": "groupUniqArrayArray(CAST(verdicts.measure AS Array(String)))",
    },
).sliced("sliced_calls")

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
).sliced("sliced_verdicts", without=("said_yes", "first_place"))

NOT_APPLICABLE = Rollup(
    "daily_not_applicable",
    keys={**_TEST_CALLS, "measure": "measure", "question": "question"},
    figures={"calls": "count()"},
    each="ARRAY JOIN " + ", ".join(f"verdicts.{n} AS {n}" for n in ("measure", "question", "judge_model", "value")),
    where="value IS NULL AND judge_model != ''",
).sliced("sliced_not_applicable")

# It has the columns of a trend, as `VERDICTS` does, and what tells an outcome's kind and scale.
OUTCOMES = Rollup(
    "daily_outcomes",
    keys={**_TEST_CALLS, "measure": f"concat('{OUTCOME_PREFIX}', name)", "question": "''"},
    figures={
        "judged": f"countIf({COUNTS})",
        "total": f"sumIf(value, {COUNTS})",
        "last_call": "max(started_at)",
        "calls": "count()",
        "numbers": "countIf(value NOT IN (0, 1))",
        "least": "min(value)",
        "greatest": "max(value)",
    },
    each="ARRAY JOIN outcomes.name AS name, outcomes.value AS value",
).sliced("sliced_outcomes", slices=f"{_SLICES}, {_SLICES_BY_GOAL}")

# What a call's state on any goal or monitor follows from, apart from which of its verdicts have a value.
_STANDING = {
    **{name: name for name in ("prompt_version", "status", "monitor_ids", "`goals.name`")},
    "end_reason": "if(end_reason = 'NOT_REACHED', 'NOT_REACHED', '')",
    **{f"`verdicts.{name}`": f"verdicts.{name}" for name in _OF_A_VERDICT},
}
_REPLACED = {f"`replaced_verdicts.{n}`": f"replaced_verdicts.{n}" for n in (*_OF_A_VERDICT, "value", "replaced_at")}
# A call with replaced verdicts is like no other, since those are not summed.
_LIKENESS = f"""sipHash64(
    {", ".join(_STANDING.values())}, arrayMap(isNull, verdicts.value), if(empty(replaced_verdicts.measure), '', id)
)"""
# For experiments. A row stands for calls that differ only in their verdicts' values. Its columns are named as in
# `sessions`, so a measure's own SQL reads it, and gets the sum of those values.
ALIKE = Rollup(
    "daily_alike_calls",
    keys={**_TEST_CALLS, "likeness": _LIKENESS, **_STANDING, **_REPLACED},
    figures={
        "`verdicts.value`": "sumForEach(verdicts.value)",
        "squares": "sumForEach(arrayMap(value -> ifNull(value * value, 0), verdicts.value))",
        **{name: VERSIONS.figures[name] for name in ("calls", "first_call", "last_call")},
    },
    where=f"{COUNTS} AND {_HAS_FEW_VALUES % repr(LIKENESS)}",
    is_weekly=True,
)

KEYS = Rollup(
    "daily_keys",
    keys={"slice_key": "slice.1"},
    figures={"calls": "count()", "value_count": "uniq(slice.2)"},
    each=f"ARRAY JOIN arrayPushBack({_DIMENSIONS}, ('{LIKENESS}', toString({_LIKENESS}))) AS slice",
)

# Others need KEYS to be counted first. CALLS comes last, since `drop_outdated` looks for its work there.
ALL = (KEYS, VERSIONS, ALIKE, VERDICTS, NOT_APPLICABLE, OUTCOMES, CALLS)


def holding(measure: Measure) -> Rollup | None:
    """The rollup that has the sums of this measure's values, if one does."""
    if outcome := measure.outcome:
        return OUTCOMES if outcome.declared.no_after_hours is None and not outcome.out_of_range else None
    return VERDICTS if measure.is_verdict else None
