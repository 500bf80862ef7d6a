"""Stores the rollups up to an hour or two ago, so that a total need not read every call.

A stored day is recounted, never adjusted, and is used only while none of its calls has changed. So totals are exact.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta

from aftercall.clickhouse.calls import rollups
from aftercall.clickhouse.calls.conditions import TIME, CallFilter, Params
from aftercall.clickhouse.calls.rollups import Rollup
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.schema.subjects import Subject
from aftercall.schema.times import EPOCH, now

# Most calls are judged within this long of their start, and so never change a stored figure.
_SETTLED_AFTER = timedelta(hours=1)
_CLOCKS_DIFFER = timedelta(minutes=15)
# A change is noted before its insert, and is seen only once that has ended.
_SLOWEST_INSERT = timedelta(minutes=2)
_DAY = timedelta(days=1)
_DAYS_PER_RECOUNT = 7

STATE = """
    WITH (SELECT tuple(max(as_of), max(until)) FROM day_totals_state) AS state
    SELECT now64(3, 'UTC') AS now, state.2 AS until, groupUniqArray(toDate(hour)) AS changed,
        groupUniqArray(agent_id) AS changed_agents
    FROM changed_hours WHERE changed_at > state.1 AND hour < state.2
"""
WITH_CALLS = "SELECT DISTINCT toDate(started_at) FROM sessions WHERE toDate(started_at) >= {day:Date}"
UNTIL = "SELECT DISTINCT day FROM day_totals FINAL WHERE day <= {day:Date}"
_END_OF_DAY = "toDateTime64(day + 1, 3, 'UTC')"


@dataclass(frozen=True, slots=True)
class _State:
    now: datetime
    until: datetime
    """Calls that started before this are stored."""
    changed: list[date]
    changed_agents: list[str]


@dataclass(frozen=True, slots=True)
class Days:
    """Some calls, by day. Those between `since` and `until` come from the stored days, unless they have `changed`."""

    calls: CallFilter
    since: datetime = EPOCH
    until: datetime = EPOCH
    changed: Collection[date] = ()
    changed_agents: Collection[str] = ()
    """Other agents' days stand."""

    def source(self, rollup: Rollup, bind: Params, *columns: str, where: str = "1") -> str:
        """A subquery with `agent_id`, `day` and those columns, to be summed. `where` may use any key."""
        calls = f"{self.calls.sql(bind)} AND {where}"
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
            WHERE {CallFilter(agent_ids=self.calls.agent_ids).sql(bind)} AND {where}
                AND day >= toDate({since}) AND until = least({_END_OF_DAY}, {until}) AND NOT ({changed % "day"})
        )"""

    def verdicts(self, subject: Subject, bind: Params, *columns: str) -> str:
        """As `source`, for the verdicts on a goal, or on a monitor at its current revision."""
        if isinstance(subject, str):
            return self.source(rollups.GOALS, bind, *columns, where=f"name = {bind(subject)}")
        asked = f"name = {bind(subject.id)} AND question = {bind(subject.revision, 'UInt32')}"
        its_agents = CallFilter(agent_ids=subject.agent_ids or None).sql(bind)
        return self.source(rollups.MONITORS, bind, *columns, where=f"{asked} AND {its_agents}")


async def of(db: Database, calls: CallFilter) -> Days:
    # A stored day knows nothing of its calls but their agent.
    if replace(calls, agent_ids=None, started_from=None, started_before=None) != CallFilter():
        return Days(calls)
    (state,) = await db.select("stored_days", _State, STATE)
    since, end = _midnight((calls.started_from or EPOCH) + _DAY - timedelta(milliseconds=1)), calls.started_before
    until = _midnight(end) if end and end < state.until else state.until
    return Days(calls, since, until, state.changed, state.changed_agents)


async def note_changes(db: Database, calls: Iterable[tuple[str, datetime]]) -> None:
    """Call it before writing the calls with those agents and starts."""
    stored = now() - _SETTLED_AFTER + _CLOCKS_DIFFER
    changed = {(agent_id, _hour(start)) for agent_id, start in calls if start < stored}
    await db.insert("changed_hours", ({"agent_id": agent_id, "hour": hour} for agent_id, hour in changed))


async def refresh(db: Database, next_version: Callable[[], int], also: Collection[date] = ()) -> None:
    """Recounts the days that have changed or grown since the last time. Only one may run at once."""
    (state,) = await db.select("stored_days", _State, STATE)
    until = max(state.until, _hour(min(state.now, now()) - _SETTLED_AFTER))
    if until == state.until and not state.changed and not also:
        return
    grown = await db.column("grown_days", date, WITH_CALLS, day=state.until.date()) if until > state.until else []
    stale = sorted(day for day in {*state.changed, *grown, *also} if day <= until.date())
    for rollup in rollups.ALL if stale else ():
        for start in range(0, len(stale), _DAYS_PER_RECOUNT):
            await _recount(db, rollup, stale[start : start + _DAYS_PER_RECOUNT], state.until, until, next_version())
        # A replaced row may hold a goal's wording that only an erased call had.
        await db.execute("drop_replaced_days", f"OPTIMIZE TABLE {rollup.table} FINAL CLEANUP")
    await db.insert("day_totals_state", [{"as_of": state.now - _SLOWEST_INSERT, "until": until}])


async def stored_until(db: Database, day: date) -> list[date]:
    return await db.column("old_days", date, UNTIL, day=day)


async def _recount(
    db: Database, rollup: Rollup, days: list[date], old_until: datetime, until: datetime, version: int
) -> None:
    """The last day's count up to `old_until` stays for now, since a reader may have just been told to use it."""
    bind = Params()
    chosen, end, written = bind(days, "Array(Date)"), bind(until, TIME), bind(version, "UInt64")
    keys = ", ".join(["agent_id", "day", "until", *rollup.keys])
    counted = f"""
        INSERT INTO {rollup.table} (agent_id, day, {", ".join(rollup.columns)}, until, version)
        SELECT *, least({_END_OF_DAY}, {end}), {written}
        FROM ({rollup.count(rollup.columns, f"toDate(started_at) IN {chosen} AND started_at < {end}")})
    """
    vanished = f"""
        INSERT INTO {rollup.table} ({keys}, version, gone) SELECT {keys}, {written}, 1 FROM {rollup.table} FINAL
        WHERE version < {written} AND if(
            until = least({_END_OF_DAY}, {end}), day IN {chosen}, until != {bind(old_until, TIME)}
        )
    """
    for sql in (counted, vanished):
        await db.execute(f"recount {rollup.table}", sql, **bind.bound)


def _hour(at: datetime) -> datetime:
    return at.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def _midnight(at: datetime) -> datetime:
    return datetime.combine(at.astimezone(UTC).date(), time(), UTC)
