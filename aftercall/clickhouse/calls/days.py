"""Stores the rollups up to an hour or two ago, so that a total need not read every call.

A stored day is recounted, never adjusted, and is used only while none of its calls has changed. So totals are exact,
whatever any clock says.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

from aftercall.clickhouse.calls import rollups
from aftercall.clickhouse.calls.measures import its_verdicts
from aftercall.clickhouse.calls.rollups import Rollup
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.params import TIME, Params
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.schema.times import EPOCH, now

# Most calls are judged within this long of their start, and so never change a stored figure.
_SETTLED_AFTER = timedelta(hours=1)
_DAY = timedelta(days=1)
_DAYS_PER_RECOUNT = 7

STATE = """
    SELECT (SELECT max(until) FROM counted_until) AS until, groupUniqArray(day) AS changed,
        groupUniqArray(agent_id) AS changed_agents
    FROM changed_days FINAL WHERE NOT outcomes_only OR {with_outcomes:Bool}
"""
NOTES = f"""
    SELECT (SELECT max(until) FROM counted_until) AS stored_until, greatest(stored_until, {{settled:{TIME}}}) AS until,
        groupUniqArrayIf(day, NOT outcomes_only) AS changed, groupUniqArray(day) AS changed_outcomes,
        groupArray(id) AS notes
    FROM changed_days FINAL
"""
WITH_CALLS = "SELECT DISTINCT toDate(started_at) FROM sessions WHERE toDate(started_at) >= {day:Date}"
_END_OF_DAY = "toDateTime64(day + 1, 3, 'UTC')"


@dataclass(frozen=True, slots=True)
class _State:
    until: datetime
    """Calls that started before this are stored."""
    changed: list[date]
    changed_agents: list[str]


@dataclass(frozen=True, slots=True)
class Recount:
    """What the next count has to do."""

    stored_until: datetime
    until: datetime
    changed: list[date]
    changed_outcomes: list[date]
    notes: list[UUID]


@dataclass(frozen=True, slots=True)
class Days:
    """Some calls, by day. Those between `since` and `until` come from the stored days, unless they have `changed`."""

    calls: Selection
    since: datetime = EPOCH
    until: datetime = EPOCH
    changed: Collection[date] = ()
    changed_agents: Collection[str] = ()
    """Only these agents' changed days are counted from their calls."""

    def source(self, rollup: Rollup, bind: Params, *columns: str, only: str = "1") -> str:
        """A subquery with `agent_id`, `day` and those columns, to be summed. `only` may use any key."""
        calls = f"{where(self.calls, bind)} AND {only}"
        if self.since >= self.until:
            return f"({rollup.count(columns, calls)} {ALL_THREADS})"
        since, until = bind(self.since, TIME), bind(self.until, TIME)
        agents, days = bind(self.changed_agents, "Array(String)"), bind(self.changed, "Array(Date)")
        changed = f"agent_id IN {agents} AND %s IN {days}"
        unstored = [f"started_at >= {until}"]
        unstored += [f"started_at < {since}"] * (self.since > (self.calls.started_from or EPOCH))
        unstored += [changed % "toDate(started_at)"] * bool(self.changed)
        return f"""(
            {rollup.count(columns, f"{calls} AND ({' OR '.join(unstored)})")} {ALL_THREADS * (len(unstored) > 1)}
            UNION ALL
            SELECT agent_id, day, {", ".join(columns)} FROM {rollup.table} FINAL
            WHERE {where(_known_to_days(self.calls), bind)} AND {only}
                AND day >= toDate({since}) AND until = least({_END_OF_DAY}, {until}) AND NOT ({changed % "day"})
        )"""

    def verdicts(self, measure: Measure, bind: Params, *columns: str) -> str:
        """As `source`, for the verdicts on one measure."""
        return self.source(rollups.VERDICTS, bind, *columns, only=its_verdicts(measure, bind))


async def of(db: Database, calls: Selection, *, with_outcomes: bool = False) -> Days:
    """Outcomes keep arriving for old days. Only a read of their own rollup need count those days from the calls."""
    if db.is_filtered or replace(calls, started_from=None, started_before=None) != _known_to_days(calls):
        return Days(calls)
    (state,) = await db.select("stored_days", _State, STATE, with_outcomes=with_outcomes)
    since, end = _midnight((calls.started_from or EPOCH) + _DAY - timedelta(milliseconds=1)), calls.started_before
    until = _midnight(end) if end and end < state.until else state.until
    return Days(calls, since, until, state.changed, state.changed_agents)


async def note_changes(
    db: Database, calls: Iterable[tuple[str, datetime]], until: datetime | None = None, *, outcomes_only: bool = False
) -> None:
    """Call it before writing the calls with those agents and starts. None is needed past the count's `until`."""
    changed = {(agent_id, start.astimezone(UTC).date()) for agent_id, start in calls if not until or start < until}
    notes = ({"agent_id": agent_id, "day": day, "outcomes_only": outcomes_only} for agent_id, day in changed)
    await db.insert("changed_days", notes)


async def plan(db: Database) -> Recount:
    """The writes that were noted by now must have ended before `refresh` runs."""
    (found,) = await db.select("changed_days", Recount, NOTES, settled=_hour(now() - _SETTLED_AFTER))
    return found


async def refresh(db: Database, work: Recount, next_version: Callable[[], int]) -> None:
    """Recounts the days that have changed or grown since the last time. Only one may run at once."""
    has_grown = work.until > work.stored_until
    grown = await db.column("grown_days", date, WITH_CALLS, day=work.stored_until.date()) if has_grown else []
    for rollup in rollups.ALL:
        changed = work.changed_outcomes if rollup is rollups.OUTCOMES else work.changed
        if not (stale := sorted(day for day in {*changed, *grown} if day <= work.until.date())):
            continue
        for start in range(0, len(stale), _DAYS_PER_RECOUNT):
            await _recount(db, rollup, stale[start : start + _DAYS_PER_RECOUNT], work, next_version())
        # A replaced row may hold a goal's wording that only an erased call had.
        await db.execute("drop_replaced_days", f"OPTIMIZE TABLE {rollup.table} FINAL CLEANUP")
    if has_grown:
        await db.insert("counted_until", [{"until": work.until}])
    if work.notes:
        await db.insert("changed_days", ({"id": id, "retired": 1} for id in work.notes))
        await db.execute("drop_retired_notes", "OPTIMIZE TABLE changed_days FINAL CLEANUP")


async def _recount(db: Database, rollup: Rollup, days: list[date], work: Recount, version: int) -> None:
    """The last day's count up to `stored_until` stays for now, since a reader may have just been told to use it."""
    bind = Params()
    chosen, end, written = bind(days, "Array(Date)"), bind(work.until, TIME), bind(version, "UInt64")
    keys = ", ".join(["agent_id", "day", "until", *rollup.keys])
    counted = f"""
        INSERT INTO {rollup.table} (agent_id, day, {", ".join(rollup.columns)}, until, version)
        SELECT *, least({_END_OF_DAY}, {end}), {written}
        FROM ({rollup.count(rollup.columns, f"toDate(started_at) IN {chosen} AND started_at < {end}")})
    """
    vanished = f"""
        INSERT INTO {rollup.table} ({keys}, version, gone) SELECT {keys}, {written}, 1 FROM {rollup.table} FINAL
        WHERE version < {written} AND if(
            until = least({_END_OF_DAY}, {end}), day IN {chosen}, until != {bind(work.stored_until, TIME)}
        )
    """
    for sql in (counted, vanished):
        await db.execute(f"recount {rollup.table}", sql, **bind.bound)


def _known_to_days(calls: Selection) -> Selection:
    """Apart from their day, a stored row knows only this much of its calls."""
    return Selection(agent_ids=calls.agent_ids, simulated=calls.simulated)


def _hour(at: datetime) -> datetime:
    return at.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def _midnight(at: datetime) -> datetime:
    return datetime.combine(at.astimezone(UTC).date(), time(), UTC)
