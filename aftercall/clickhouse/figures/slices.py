"""Calls grouped by a dimension: what keys there are, and any measure's sums for each value."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, time
from itertools import groupby
from typing import Any

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.calls.measures import measure_sql
from aftercall.clickhouse.calls.selection import has_version, where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.literals import literal, strings
from aftercall.clickhouse.figures import totals
from aftercall.clickhouse.figures.rollups import ACCOUNT, DIMENSION_PREFIX
from aftercall.clickhouse.figures.stored_rates import StoredRates
from aftercall.schema.calls.dimensions import DimensionFilter
from aftercall.schema.measures import Measure
from aftercall.schema.selection import CallOutcome, Selection, VersionKey
from aftercall.stats import MIN_JUDGED
from aftercall.stats.mix import MixCell
from aftercall.stats.slices import Group, Sums, Whole

# What else a breakdown can be by. The prefix reaches a dimension that has one of these names.
_COLUMNS = {"agent": "agent_id", "account": "account_id", "version": "prompt_version", "end_reason": "end_reason"}

_RECENT_CALLS = 20_000
_MOST_KEYS = 200
_MOST_VALUES = 100
_MOST_GROUPS = 20_000


@dataclass(frozen=True, slots=True)
class Value:
    key: str
    value: str
    calls: int


@dataclass(frozen=True, slots=True)
class Key:
    key: str
    calls: int
    value_count: int

    @property
    def is_per_call(self) -> bool:
        """Such as a ticket number, whose slices are too small to say anything."""
        return self.value_count >= 10 and self.calls < 3 * self.value_count


@dataclass(frozen=True, slots=True, kw_only=True)
class Slice(Sums):
    value: str
    percentiles: list[float]
    """The 50th and the 95th. A rate has none."""


@dataclass(frozen=True, slots=True)
class _Group(Group):
    squares: float
    cubes: float


@dataclass(frozen=True, slots=True)
class Measured:
    """Some calls with one value each, as expressions over a row of `sessions`."""

    value: str
    condition: str
    stored: StoredRates = field(default_factory=StoredRates)


async def latest(db: Database, calls: Selection, count: int) -> tuple[Selection, int]:
    """The fewest whole days, back from the last, that hold this many of the calls. Also how many they hold."""
    (by_day,) = (await totals.counted_by_day(db, [()], calls)).values()
    held = 0
    for day in sorted(by_day, reverse=True):
        if (held := held + by_day[day]) >= count:
            start = datetime.combine(day, time(), UTC)
            return replace(calls, started_from=max(start, calls.started_from or start)), held
    return calls, held


async def recent_keys(db: Database, calls: Selection) -> list[Key]:
    """The most common first."""
    sql = f"""
        SELECT key, count() AS calls, uniq(value) AS value_count FROM {await _recent_pairs(db, calls)}
        GROUP BY key ORDER BY calls DESC, key LIMIT {_MOST_KEYS}
    """
    return await db.select("dimension_keys", Key, sql)


async def recent_values(db: Database, keys: Sequence[str], calls: Selection) -> dict[str, list[Value]]:
    """Of each key, the most common first."""
    sql = f"""
        SELECT key, value, count() AS calls FROM {await _recent_pairs(db, calls)}
        WHERE key IN {strings(keys)} GROUP BY key, value
        ORDER BY key, calls DESC, value LIMIT {_MOST_VALUES} BY key
    """
    rows = await db.scan("dimension_values", Value, sql)
    return {key: [*values] for key, values in groupby(rows, lambda row: row.key)}


async def _recent_pairs(db: Database, calls: Selection) -> str:
    """A row for each `key` and `value` of the latest calls."""
    calls, held = await latest(db, calls, _RECENT_CALLS)
    chosen = where(calls)
    if held > 2 * _RECENT_CALLS:  # as on one day of a busy fleet
        newest = f"SELECT started_at FROM sessions WHERE {chosen} ORDER BY started_at DESC LIMIT {_RECENT_CALLS}"
        chosen += f" AND started_at >= (SELECT min(started_at) FROM ({newest}))"
    return f"""(SELECT dimensions FROM sessions FINAL WHERE {chosen} {ALL_THREADS})
        ARRAY JOIN mapKeys(dimensions) AS key, mapValues(dimensions) AS value"""


async def per_call_keys(db: Database, calls: Selection) -> list[str]:
    return [key.key for key in await recent_keys(db, calls) if key.is_per_call]


async def breakdown(db: Database, measure: Measure, calls: Selection, by: str, first: int) -> list[Slice]:
    """The largest first."""
    values = measure_sql(measure).all_values
    key = by.removeprefix(DIMENSION_PREFIX)
    column = _COLUMNS.get(by) or f"dimensions[{literal(key)}]"
    slice_key = {"agent": "", "account": ACCOUNT}.get(by, None if by in _COLUMNS else DIMENSION_PREFIX + key)
    stored = StoredRates()
    if slice_key is not None:
        stored = await StoredRates.of(db, measure, calls, f"slice_key IN ('', {literal(slice_key)})")
    # The calls that lack the key are all calls, less those that have it.
    signed = "[(agent_id, 1)]" if by == "agent" else "if(slice_key = '', [('', 1)], [(slice_value, 1), ('', -1)])"
    stored_sums = "part.1, sum(part.2 * judged) AS n, n, n, sum(part.2 * total) AS x, x, x, []"
    sql = f"""
        SELECT value, {_summed(Sums)}, any(percentiles) AS percentiles FROM (
            SELECT value, toInt64(count()) AS calls, toInt64(sum(n)) AS size, toInt64(sum(n * n)) AS size_squares,
                sum(x) AS total, sum(x * x) AS total_squares, sum(n * x) AS products,
                {"[]" if measure.is_rate else "quantilesExactArray(0.5, 0.95)(xs)"} AS percentiles
            FROM (
                SELECT toString({column}) AS value, {values} AS xs, length(xs) AS n, arraySum(xs) AS x
                FROM sessions FINAL WHERE {where(calls.having(CallOutcome.JUDGED, measure))} AND {stored.rest}
            ) WHERE n > 0 GROUP BY value
            {stored.union(stored_sums, f"ARRAY JOIN {signed} AS part GROUP BY part.1")}
        ) GROUP BY value HAVING sum(calls) > 0 ORDER BY sum(size) DESC, value LIMIT {first:d}
    """
    return await db.scan("breakdown", Slice, sql)


async def measure_calls(db: Database, measure: Measure, calls: Selection, skipped: Collection[str]) -> Measured:
    """For `groups`, with the same keys skipped."""
    keys = f"(slice_key = '' OR startsWith(slice_key, '{DIMENSION_PREFIX}'))"
    keys += f" AND slice_key NOT IN {strings([DIMENSION_PREFIX + key for key in skipped])}"
    stored = await StoredRates.of(db, measure, calls, keys)
    condition = f"{where(calls.having(CallOutcome.JUDGED, measure))} AND {stored.rest}"
    return Measured(measure_sql(measure).value, condition, stored)


async def groups(db: Database, measured: Measured, skipped: Collection[str]) -> tuple[Whole, list[Group]]:
    """All the calls that have a value, and each slice of them that is large enough to test."""
    stored_sums = f"substring(slice_key, {len(DIMENSION_PREFIX) + 1}), slice_value, sum(judged), sum(total) AS x, x, x"
    sql = f"""
        SELECT key, value, {_summed(Whole)} FROM (
            SELECT key, value, toInt64(count()) AS calls,
                sum(x) AS total, sum(x * x) AS squares, sum(x * x * x) AS cubes
            FROM {_by_dimension(f"toFloat64({measured.value}) AS x", measured.condition, skipped)}
            GROUP BY key, value
            {measured.stored.union(stored_sums, "GROUP BY slice_key, slice_value")}
        ) GROUP BY key, value HAVING sum(calls) >= {MIN_JUDGED}
        ORDER BY sum(calls) DESC, key, value LIMIT {_MOST_GROUPS}
    """
    if not (rows := await db.scan("slices", _Group, sql)):
        return Whole(0, 0, 0, 0), []
    everyone, *others = rows
    return Whole(everyone.calls, everyone.total, everyone.squares, everyone.cubes), [*others]


async def mixes(
    db: Database, measures: Sequence[Measure], calls: Selection, arm_b: Sequence[VersionKey], skipped: Collection[str]
) -> dict[Measure, list[MixCell]]:
    """For each measure, each arm's calls that have a value, by each dimension."""
    columns, sums = [f"{has_version(arm_b)} AS in_arm_b"], []
    for n, its in enumerate(measure_sql(measure) for measure in measures):
        columns += [f"({its.judged}) AS has{n}", f"if({its.judged}, toFloat64({its.value}), 0) AS x{n}"]
        sums.append(f"[toFloat64(countIf(has{n})), sum(x{n}), sum(x{n} * x{n})]")
    sql = f"""
        SELECT key, value, in_arm_b, [{", ".join(sums)}] AS sums
        FROM {_by_dimension(", ".join(columns), where(calls), skipped)} GROUP BY key, value, in_arm_b
    """
    rows = await db.tuples(
        "arms_by_dimension", tuple[str, str, bool, list[tuple[int, float, float]]], sql + ALL_THREADS
    )
    return {
        measure: _with_those_lacking([MixCell(key, value, in_b, *sums[n]) for key, value, in_b, sums in rows])
        for n, measure in enumerate(measures)
    }


async def ids_with(db: Database, wanted: DimensionFilter) -> list[str]:
    """Of every call, whatever its age or status."""
    has_it = where(Selection(dimensions=(wanted,)))
    # Reading one column without FINAL is far quicker, and leaves few rows to settle.
    ever_had_it = f"""(agent_id, started_at, id) IN (
        SELECT agent_id, started_at, id FROM sessions
        PREWHERE hasAny(mapValues(dimensions), {strings(wanted.values)})
    )"""
    sql = f"SELECT DISTINCT id FROM ({sessions.newest_rows('id, dimensions', ever_had_it)}) WHERE {has_it}"
    return await db.column("calls_with_value", str, f"{sql} {ALL_THREADS}")


def _summed(row: Any) -> str:
    return ", ".join(f"sum({part.name}) AS {part.name}" for part in fields(row))


def _by_dimension(columns: str, condition: str, skipped: Collection[str]) -> str:
    """A row for each call's `key` and `value`, with those columns. One more, with an empty key, gives the totals."""
    return f"""(SELECT dimensions, {columns} FROM sessions FINAL WHERE {condition})
        ARRAY JOIN arrayPushBack(mapKeys(dimensions), '') AS key, arrayPushBack(mapValues(dimensions), '') AS value
        WHERE key NOT IN {strings(skipped)}"""


def _with_those_lacking(cells: Sequence[MixCell]) -> list[MixCell]:
    """The calls that lack a key are what is left of their arm's total."""
    arms, parts = [cell for cell in cells if not cell.key], [cell for cell in cells if cell.key]
    lacking = {(key, arm.in_arm_b): arm._replace(key=key) for key in {cell.key for cell in parts} for arm in arms}
    for cell in parts:
        rest = lacking[cell.key, cell.in_arm_b]
        lacking[cell.key, cell.in_arm_b] = rest._replace(
            judged=rest.judged - cell.judged, total=rest.total - cell.total, squares=rest.squares - cell.squares
        )
    return [cell for cell in (*parts, *lacking.values()) if cell.judged]
