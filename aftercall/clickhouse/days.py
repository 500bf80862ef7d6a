"""Each agent's counts for each UTC day, which every total is a sum of.

The leader stores those of past days, so that a question about all agents need not read every call. A stored day is
recounted, never adjusted, and is used only while none of its calls has changed. So the answers are always exact.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from aftercall.clickhouse.conditions import COUNTS, TIME, CallFilter, Values
from aftercall.clickhouse.database import Database
from aftercall.schema.times import EPOCH

_UNJUDGED = "notEmpty(goals.name) AND empty(goal_verdicts.met)"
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
_COLUMNS = SUMS | {
    "counted": f"countIf({COUNTS})",
    "goal_names": "groupUniqArrayArray(CAST(goals.name AS Array(String)))",
    # Names, how many were met, and how many unmet.
    "by_goal": """sumMap(CAST(goal_verdicts.name AS Array(String)),
        arrayMap(met -> toUInt64(met), goal_verdicts.met), arrayMap(met -> toUInt64(NOT met), goal_verdicts.met))""",
    # `monitor_key`s, how many have a value, and the sum of those.
    "by_monitor": """sumMap(arrayMap((id, revision) -> cityHash64(id) + revision,
            monitor_verdicts.monitor_id, monitor_verdicts.revision),
        arrayMap(value -> toUInt64(value IS NOT NULL), monitor_verdicts.value),
        arrayMap(value -> ifNull(value, 0), monitor_verdicts.value))""",
}

# A row is stamped when its insert begins, and is seen only once that has ended.
_SLOWEST_INSERT = timedelta(minutes=2)
_DAY = timedelta(days=1)

STATE = """
    WITH (SELECT tuple(max(as_of), max(before_day)) FROM day_totals_state) AS state
    SELECT now64(3, 'UTC') AS now, state.2 AS before_day, (
        SELECT groupUniqArray(toDate(started_at)) FROM sessions WHERE updated_at > state.1
    ) AS changed
"""
STORED_AGENTS = "SELECT agent_id FROM day_totals FINAL WHERE day = {day:Date}"


@dataclass(frozen=True, slots=True)
class _State:
    now: datetime
    before_day: date
    """Days before this one are stored."""
    changed: list[date]


def monitor_key(id: str, revision: int, bind: Values) -> str:
    return f"cityHash64({bind(id)}) + {bind(revision, 'UInt32')}"


async def source(db: Database, calls: CallFilter, bind: Values, *columns: str) -> str:
    """A subquery with `agent_id`, `day` and those columns. One agent's day may take more than one row."""
    plain = CallFilter(agent_ids=calls.agent_ids, started_from=calls.started_from, started_before=calls.started_before)
    # One agent's calls are together on disk, and quicker to count than to look up.
    if calls != plain or len(calls.agent_ids or ()) == 1:
        return f"({_count(calls.sql(bind), columns)})"
    (state,) = await db.select("stored_days", _State, STATE)
    first = ((calls.started_from or EPOCH).astimezone(UTC) + _DAY - timedelta(milliseconds=1)).date()
    before = min(state.before_day, calls.started_before.astimezone(UTC).date() if calls.started_before else date.max)
    changed = [day for day in state.changed if first <= day < before]
    outside = [f"started_at < {bind(_midnight(first), TIME)}", f"started_at >= {bind(_midnight(before), TIME)}"]
    to_count = " OR ".join([*outside, f"toDate(started_at) IN {bind(changed, 'Array(Date)')}"])
    return f"""(
        {_count(f"{calls.sql(bind)} AND ({to_count})", columns)}
        UNION ALL
        SELECT agent_id, day, {", ".join(columns)} FROM day_totals FINAL
        WHERE {replace(plain, started_from=None, started_before=None).sql(bind)}
            AND day >= {bind(min(first, before), "Date")} AND day < {bind(before, "Date")}
            AND day NOT IN {bind(changed, "Array(Date)")}
    )"""


async def refresh(db: Database, next_version: Callable[[], int], also: Collection[date] = ()) -> None:
    """Recounts the past days that have changed or ended since the last time. Only one may run at once."""
    (state,) = await db.select("stored_days", _State, STATE)
    today = state.now.date()
    ended = "SELECT DISTINCT toDate(started_at) FROM sessions WHERE toDate(started_at) >= {day:Date}"
    new_days = await db.column("ended_days", date, ended, day=state.before_day) if today > state.before_day else []
    for day in sorted(day for day in {*state.changed, *new_days, *also} if day < today):
        rows = await db.select(
            "count_day", dict[str, Any], _count("toDate(started_at) = {day:Date}", _COLUMNS), day=day
        )
        vanished = {*await db.column("stored_agents", str, STORED_AGENTS, day=day)} - {row["agent_id"] for row in rows}
        rows += [{"agent_id": id, "day": day, "gone": 1} for id in vanished]
        await db.insert("day_totals", [row | {"version": next_version()} for row in rows])
    if state.changed or today > state.before_day:
        await db.insert("day_totals_state", [{"as_of": state.now - _SLOWEST_INSERT, "before_day": today}])


async def stored_until(db: Database, day: date) -> list[date]:
    return await db.column(
        "old_days", date, "SELECT DISTINCT day FROM day_totals FINAL WHERE day <= {day:Date}", day=day
    )


def _count(where: str, columns: Collection[str]) -> str:
    counts = ", ".join(f"{_COLUMNS[name]} AS {name}" for name in columns)
    return (
        f"SELECT agent_id, toDate(started_at) AS day, {counts} FROM sessions FINAL WHERE {where} GROUP BY agent_id, day"
    )


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
