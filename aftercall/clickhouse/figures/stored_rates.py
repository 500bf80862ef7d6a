"""The stored part of a rate's sums by slice, for a query that counts the rest from the calls."""

from dataclasses import dataclass
from typing import Self

from aftercall.clickhouse.calls.measures import its_rows
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.figures import days, rollups
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection


@dataclass(frozen=True, slots=True)
class StoredRates:
    """With no arguments, nothing is stored."""

    rest: str = "1"
    """A condition on a row of `sessions`, for the calls that still have to be counted."""
    rows: str = ""

    @classmethod
    async def of(cls, db: Database, measure: Measure, calls: Selection, keys: str) -> Self:
        """`keys` is a condition on `slice_key`. Slices of a slice are not stored, and nor is the spread of a score."""
        rollup = rollups.holding(measure)
        if not (measure.is_rate and rollup and rollup.by_slice):
            return cls()
        chosen = await days.of(db, calls.of_agents_in([measure]), with_outcomes=rollup is rollups.OUTCOMES)
        if chosen.slice or not chosen.are_stored:
            return cls()
        chosen = await chosen.without_unsliced(db, keys)
        rows = f"""(
            SELECT agent_id, slice_key, slice_value, toInt64(judged) AS judged, total FROM {rollup.by_slice.table} FINAL
            WHERE {chosen.stored()} AND {its_rows(measure)} AND {keys}
        )"""
        return cls(chosen.unstored(), rows)

    def union(self, columns: str, then: str) -> str:
        """Follows the SELECT that counts the rest. Each value is 1 or 0, so `total` is also the sum of any power."""
        return f"UNION ALL SELECT {columns} FROM {self.rows} {then}" if self.rows else ""
