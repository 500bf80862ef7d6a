"""Stores the rollups up to an hour or two ago, so that a total need not read every call.

A stored day is recounted, never adjusted, since a resend or a crash could skew a running total for good.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from uuid import UUID

from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.clickhouse.figures import rollups
from aftercall.clickhouse.figures.rollups import END_OF_DAY, Rollup
from aftercall.schema.selection import Selection
from aftercall.schema.times import EPOCH, now

# Most calls are judged within this long of their start, and so never change a stored figure.
_SETTLED_AFTER = timedelta(hours=1)

NOTES = f"""
    SELECT (SELECT max(until) FROM counted_until) AS stored_until, greatest(stored_until, {{settled:{TIME}}}) AS until,
        groupUniqArrayIf(day, NOT outcomes_only) AS changed, groupUniqArray(day) AS changed_outcomes,
        groupUniqArray(agent_id) AS changed_agents, groupArray(id) AS notes
    FROM changed_days FINAL
"""
WITH_CALLS = "SELECT DISTINCT toDate(started_at) FROM sessions WHERE toDate(started_at) >= {day:Date}"
_OUTDATED = f"until != least({END_OF_DAY}, (SELECT max(until) FROM counted_until))"


@dataclass(frozen=True, slots=True)
class Recount:
    """What the next count has to do."""

    stored_until: datetime
    until: datetime
    changed: list[date]
    changed_outcomes: list[date]
    changed_agents: tuple[str, ...]
    notes: list[UUID]


async def plan(db: Database, *, with_new_hours: bool = True) -> Recount:
    """The writes that were noted by now must have ended before `refresh` runs."""
    settled = (now() - _SETTLED_AFTER).astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    (found,) = await db.select("changed_days", Recount, NOTES, settled=settled if with_new_hours else EPOCH)
    return found


async def refresh(db: Database, work: Recount, next_version: Callable[[], int]) -> None:
    """Recounts the days that have changed or grown since the last time. Only one may run at once."""
    has_grown = work.until > work.stored_until
    grown = await db.column("grown_days", date, WITH_CALLS, day=work.stored_until.date()) if has_grown else []
    for rollup in rollups.ALL:
        changed = work.changed_outcomes if rollup is rollups.OUTCOMES else work.changed
        for days, agent_ids in ((grown, None), ({*changed} - {*grown}, work.changed_agents)):
            for week in _by_week(day for day in days if day <= work.until.date()):
                for table in filter(None, (rollup.by_slice, rollup)):
                    await _recount(db, table, Selection(agent_ids=agent_ids), week, work, next_version())
    if has_grown:
        await db.insert("counted_until", [{"until": work.until}])
    if work.notes:
        await db.insert("changed_days", ({"id": id, "retired": 1} for id in work.notes))
        await db.execute("drop_retired_notes", "OPTIMIZE TABLE changed_days FINAL CLEANUP")


async def drop_outdated(db: Database, next_version: Callable[[], int]) -> None:
    """Drops the counts that a longer one of the same day has replaced. Give their readers time to finish first."""
    days = await db.column("outdated_days", date, f"SELECT DISTINCT day FROM daily_calls FINAL WHERE {_OUTDATED}")
    for week in _by_week(days):
        for rollup in rollups.ALL:
            for table in filter(None, (rollup.by_slice, rollup)):
                await _drop(db, table, week, _OUTDATED, next_version())


async def _recount(
    db: Database, rollup: Rollup, calls: Selection, week: Collection[date], work: Recount, version: int
) -> None:
    chosen = f"{where(calls)} AND toDate(started_at) IN {literal(week, 'Array(Date)')} AND started_at < count_end"
    end, written = f"least({END_OF_DAY}, {literal(work.until, TIME)})", literal(version, "UInt64")
    sql = f"""
        INSERT INTO {rollup.table} (agent_id, day, {", ".join(rollup.columns)}, until, version)
        WITH {literal(work.until, TIME)} AS count_end
        SELECT *, {end}, {written} FROM ({rollup.count(rollup.columns, chosen)})
    """
    await db.execute(f"recount {rollup.table}", sql)
    # The last day's count up to `stored_until` stays for now, since a reader may have just been told to use it.
    replaced = f"version < {written} AND (until = {end} OR until != {literal(work.stored_until, TIME)})"
    await _drop(db, rollup, week, f"{where(calls)} AND {replaced}", version)


async def _drop(db: Database, rollup: Rollup, week: Collection[date], rows: str, version: int) -> None:
    keys = ", ".join(["agent_id", "day", "until", *rollup.keys])
    sql = f"""
        INSERT INTO {rollup.table} ({keys}, version, gone) SELECT {keys}, {literal(version, "UInt64")}, 1
        FROM {rollup.table} FINAL WHERE day IN {literal(week, "Array(Date)")} AND {rows}
    """
    await db.execute(f"drop from {rollup.table}", sql)
    # A replaced row may hold a goal's wording, or a dimension's value, that only an erased call had.
    partition = f"PARTITION '{_monday(min(week))}'" if rollup.is_weekly else ""
    await db.execute(f"rewrite {rollup.table}", f"OPTIMIZE TABLE {rollup.table} {partition} FINAL CLEANUP")


def _by_week(days: Iterable[date]) -> list[list[date]]:
    return [[*week] for _, week in groupby(sorted(days), _monday)]


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())
