"""Latency, endings and cost."""

from collections.abc import Sequence
from dataclasses import replace

from aftercall.clickhouse.figures import call_metrics
from aftercall.clickhouse.figures.call_metrics import Figures, Waits
from aftercall.schema.calls.call_metrics import METRICS, CallMetric
from aftercall.schema.calls.timing import Stage
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.service.context import Context, once

versions = once(call_metrics.busiest_versions)
stages = once(call_metrics.stages)


async def waits(context: Context, calls: Selection, stage: Stage) -> Sequence[Waits]:
    return await once(call_metrics.waits)(context, calls, stage, await versions(context, calls))


async def figures(context: Context, calls: Selection) -> Sequence[Figures]:
    return await once(call_metrics.figures)(context, calls, await versions(context, calls))


async def fitted(context: Context, metric: CallMetric, calls: Selection) -> Measure:
    """On a scale that suits these calls. Both arms of an experiment are read together, so it favours neither."""
    measure = Measure.of_metric(metric)
    p95 = await once(call_metrics.p95_of_calls)(context, measure, calls)
    return replace(measure, high=METRICS[metric].fitted_ceiling(p95))
