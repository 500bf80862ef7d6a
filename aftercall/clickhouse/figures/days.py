"""Reads totals from the stored days, and from the calls themselves wherever those are not stored or have changed.

A stored day is used only while none of its calls has changed. So totals are exact, whatever any clock says.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta

from aftercall.clickhouse.calls.measures import its_rows
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.literals import TIME, literal, strings
from aftercall.clickhouse.figures import rollups
from aftercall.clickhouse.figures.rollups import ACCOUNT, DIMENSION_PREFIX, END_OF_DAY, PER_CALL_KEYS, Rollup
from aftercall.schema.calls.dimensions import DimensionFilter
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.schema.times import EPOCH

STATE = """
    SELECT (SELECT max(until) FROM counted_until) AS until,
        groupUniqArray((agent_id, day, outcomes_only)) AS notes FROM changed_days FINAL
"""
UNSLICED = f"SELECT DISTINCT agent_id, day FROM {PER_CALL_KEYS} AND %s"


@dataclass(frozen=True, slots=True)
class Days:
    """Some calls, by day. Those between `since` and `until` come from the stored days, unless they have `changed`."""

    calls: Selection
    since: datetime = EPOCH
    until: datetime = EPOCH
    changed: Collection[tuple[str, date]] = ()
    """Agents and days."""
    slice: DimensionFilter | None = None
    """The stored slices that hold the calls, if they are not all of their agents' calls."""

    @property
    def are_stored(self) -> bool:
        return self.since < self.until

    def source(self, rollup: Rollup, *columns: str, only: str = "1") -> str:
        """A subquery with `agent_id`, `day` and those columns, to be summed. `only` may use any key."""
        return f"({' UNION ALL '.join(self.parts(rollup, *columns, only=only))})"

    def parts(self, rollup: Rollup, *columns: str, only: str = "1") -> list[str]:
        """The queries whose rows make up `source`."""
        stored, calls = rollup.by_slice if self.slice else rollup, f"{where(self.calls)} AND {only}"
        if not (self.are_stored and stored and {*columns} <= {*stored.columns}):
            return [f"{rollup.count(columns, calls)} {ALL_THREADS}"]
        many = bool(self.changed) or self.since > (self.calls.started_from or EPOCH)
        from_days = f"FROM {stored.table} FINAL WHERE {self.stored()} AND {only}"
        return [
            f"{rollup.count(columns, f'{calls} AND {self.unstored()}')} {ALL_THREADS * many}",
            f"SELECT agent_id, day, {', '.join(columns)} {from_days}",
        ]

    def verdicts(self, measure: Measure, *columns: str) -> str:
        """As `source`, for the verdicts on one measure."""
        return self.source(rollups.VERDICTS, *columns, only=its_rows(measure))

    def unstored(self) -> str:
        """A condition on a row of `sessions`."""
        if not self.are_stored:
            return "1"
        parts = [f"started_at >= {literal(self.until, TIME)}"]
        parts += [f"started_at < {literal(self.since, TIME)}"] * (self.since > (self.calls.started_from or EPOCH))
        parts += [self._has_changed("toDate(started_at)")] * bool(self.changed)
        return f"({' OR '.join(parts)})"

    def stored(self) -> str:
        """A condition on a row of a rollup."""
        until = literal(self.until, TIME)
        parts = [where(_known_to_days(self.calls)), f"until = least({END_OF_DAY}, {until})"]
        parts += [f"day BETWEEN {literal(self.since.date(), 'Date')} AND {literal(self.until.date(), 'Date')}"]
        parts += [f"NOT ({self._has_changed('day')})"] * bool(self.changed)
        if wanted := self.slice:
            parts += [f"slice_key = {literal(wanted.key)} AND slice_value IN {strings(wanted.values)}"]
        return " AND ".join(parts)

    async def without_unsliced(self, db: Database, keys: str) -> "Days":
        """For reading the slices whose `slice_key` meets that condition."""
        if not self.are_stored:
            return self
        chosen = f"{keys} AND {where(Selection(agent_ids=self.calls.agent_ids))}"
        chosen += f" AND day >= {literal(self.since.date(), 'Date')}"
        lacking = await db.tuples("unsliced_days", tuple[str, date], UNSLICED % chosen)
        return replace(self, changed={*self.changed, *lacking})

    def _has_changed(self, day: str) -> str:
        """Each of the agents on each of the days, which is a shorter condition than their pairs."""
        agents, days = sorted({id for id, _ in self.changed}), sorted({when for _, when in self.changed})
        return f"agent_id IN {strings(agents)} AND {day} IN {literal(days, 'Array(Date)')}"


async def of(db: Database, calls: Selection, *, with_outcomes: bool = False) -> Days:
    """Outcomes keep arriving for old days. Only a read of their own rollup need count those days from the calls."""
    if calls.account_id is None:
        calls = replace(calls, account_id=db.account_id)
    slices = [DimensionFilter(DIMENSION_PREFIX + wanted.key, wanted.values) for wanted in calls.dimensions]
    # The calls that lack a key are no slice.
    is_known = not any("" in wanted.values for wanted in slices)
    slices += [DimensionFilter(ACCOUNT, (calls.account_id,))] if calls.account_id is not None else []
    others = replace(calls, started_from=None, started_before=None, account_id=None, dimensions=())
    if not is_known or len(slices) > 1 or others != _known_to_days(calls):
        return Days(calls)
    ((stored_until, notes),) = await db.tuples("stored_days", tuple[datetime, list[tuple[str, date, bool]]], STATE)
    since, end = _midnight((calls.started_from or EPOCH) + timedelta(days=1, milliseconds=-1)), calls.started_before
    until = _midnight(end) if end and end < stored_until else stored_until
    changed = [(agent_id, day) for agent_id, day, outcomes_only in notes if with_outcomes or not outcomes_only]
    days = Days(calls, since, until, changed, *slices)
    return await days.without_unsliced(db, f"slice_key = {literal(slices[0].key)}") if calls.dimensions else days


def _known_to_days(calls: Selection) -> Selection:
    """Apart from their day and their slice, a stored row knows only this much of its calls."""
    return Selection(agent_ids=calls.agent_ids, simulated=calls.simulated)


def _midnight(at: datetime) -> datetime:
    return datetime.combine(at.astimezone(UTC).date(), time(), UTC)
