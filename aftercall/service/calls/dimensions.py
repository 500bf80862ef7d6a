"""Breaking a measure down by a dimension, finding what stands out, and erasing by a dimension's value."""

import asyncio
from dataclasses import dataclass

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.figures import slices
from aftercall.clickhouse.figures.rollups import DIMENSION_PREFIX
from aftercall.clickhouse.privacy import erasure
from aftercall.schema.calls.dimensions import (
    FRAMEWORK,
    MAX_VALUE_LENGTH,
    MODEL,
    USER_ID,
    DimensionFilter,
    checked_key,
    settle,
)
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.experiments import Experiment
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.service.calls import sessions
from aftercall.service.context import Context, batched, once
from aftercall.stats import Interval
from aftercall.stats import slices as inference
from aftercall.stats.mix import MixCell

MAX_SLICES = 200
MAX_STANDOUTS = 20
STANDOUTS_FROM_CALLS = 500_000

suggested_values = batched(slices.recent_values)


@dataclass(frozen=True, slots=True, kw_only=True)
class Slice:
    value: str
    count: int
    calls: int
    mean: float
    interval: Interval | None
    p50: float | None
    p95: float | None


async def suggestions(context: Context, calls: Selection) -> list[slices.Key]:
    return [key for key in await once(slices.recent_keys)(context, calls) if not key.is_per_call]


async def breakdown(context: Context, measure: Measure, calls: Selection, by: str, first: int) -> list[Slice]:
    checked_key((by := by.strip()).removeprefix(DIMENSION_PREFIX), "by")
    if not 1 <= first <= MAX_SLICES:
        raise Invalid(f"`first` must be from 1 to {MAX_SLICES}.", "first")
    context.count_nodes(first)
    rows = await once(slices.breakdown)(context, measure, calls.for_figures(), by, first)
    return await asyncio.to_thread(lambda: [_slice(row, measure) for row in rows])


async def standouts(
    context: Context, measure: Measure, calls: Selection, searches: int = 1
) -> list[inference.Standout]:
    """`searches` is how many of these are read together, which then share one chance of a false alarm."""
    return await once(_find_standouts)(context, measure, calls.for_figures(), searches)


async def _find_standouts(db: Database, measure: Measure, calls: Selection, searches: int) -> list[inference.Standout]:
    calls = calls.of_agents_in([measure])
    skipped = await slices.per_call_keys(db, calls)
    calls, _ = await slices.latest(db, calls, STANDOUTS_FROM_CALLS)
    whole, groups = await slices.groups(db, await slices.measure_calls(db, measure, calls, skipped), skipped)
    found = await asyncio.to_thread(
        inference.standouts,
        groups,
        whole,
        higher_is_better=measure.higher_is_better,
        is_rate=measure.is_rate,
        searches=searches,
    )
    return found[:MAX_STANDOUTS]


async def mixes_of_arms(
    context: Context, experiment: Experiment, measures: tuple[Measure, ...]
) -> dict[Measure, list[MixCell]]:
    """By each key that might explain a lead. Arms are often assigned by user, and may differ in what was changed."""
    calls = experiment.calls()
    per_call = await once(slices.per_call_keys)(context, calls)
    skipped = (MODEL, FRAMEWORK, USER_ID, *experiment.change_keys, *per_call)
    return await once(slices.mixes)(context, measures, calls, experiment.arm_b.versions, skipped)


async def count_to_erase(context: Context, key: str, value: str) -> int:
    return len(await once(slices.ids_with)(context, await _as_stored(context, key, value)))


async def erase(context: Context, key: str, value: str, expected_calls: int) -> int:
    wanted = await _as_stored(context, key, value)
    if len(ids := await slices.ids_with(context.db, wanted)) != expected_calls:
        message = f"The number of calls with this value is now {len(ids):,}, so nothing was erased. Check it again."
        raise Invalid(message, "expectedCalls", code=Mistake.CONFLICT)
    context.note(subject_name=wanted.key)
    await erasure.forget_value(context.db, wanted)
    return len(await sessions.erase_all(context, ids))


async def _as_stored(context: Context, key: str, value: str) -> DimensionFilter:
    """Masking may have been on for some of the calls, so the value is looked for in both forms."""
    if not (typed := settle([(checked_key(key, "key"), value.strip())])):
        raise Invalid(f"The value must have 1 to {MAX_VALUE_LENGTH:,} characters.", "value")
    ((key, value),) = typed.items()
    return DimensionFilter(key, (value, await context.service.masked_value(key, value)))


def _slice(row: slices.Slice, measure: Measure) -> Slice:
    interval = inference.mean_interval(row, is_rate=measure.is_rate)
    mean = row.total / row.size
    if interval:
        # A few calls give an interval that runs past what is possible, such as a wait of under zero.
        low = measure.low if measure.is_verdict else 0 if min(measure.low, mean) >= 0 else interval.low
        high = measure.high if measure.is_verdict else interval.high
        interval = Interval(max(interval.low, low), min(interval.high, high))
    p50, p95 = row.percentiles or (None, None)
    return Slice(value=row.value, count=row.size, calls=row.calls, mean=mean, interval=interval, p50=p50, p95=p95)
