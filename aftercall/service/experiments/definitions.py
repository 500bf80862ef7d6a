"""What an experiment's rows ask. A running one follows its monitors, and a concluded one keeps what they asked then."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from aftercall.schema.features.experiments import Definition, Experiment
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.measures import Measure
from aftercall.service.calls import call_metrics
from aftercall.service.context import Context
from aftercall.service.features import measures, monitors


async def current(context: Context, keys: Iterable[str]) -> list[Measure]:
    """As they are defined now."""
    return [*filter(None, await asyncio.gather(*(measures.load(context, key) for key in keys)))]


async def measures_of(context: Context, experiment: Experiment) -> tuple[Measure, ...]:
    """As the experiment's rows ask them."""
    rows = await current(context, experiment.measure_keys)
    return tuple(await asyncio.gather(*(_as_asked(context, experiment, measure) for measure in rows)))


async def still_asked(context: Context, rows: Iterable[Measure]) -> tuple[Measure, ...]:
    """A monitor that is switched off, or that now asks something else, gives a row no more verdicts."""
    known = await monitors.current(context)

    def is_asked(monitor: Monitor) -> bool:
        return monitor.enabled and Definition.of(monitor) == Definition.of(known[monitor.id])

    return tuple(
        measure for measure in rows if measure.is_verdict and (not measure.monitor or is_asked(measure.monitor))
    )


def recorded(experiment: Experiment, rows: Sequence[Measure]) -> Experiment:
    """With the definitions of these rows. One that the experiment has recorded already stays."""
    return replace(
        experiment,
        definitions=tuple(experiment.definition_of(row.monitor) for row in rows if row.monitor),
        declarations=tuple(experiment.declaration_of(row.outcome.declared) for row in rows if row.outcome),
    )


def change(experiment: Experiment, measure: Measure) -> str:
    """How the measure now differs from the one that the experiment recorded. It is empty if it does not."""
    if measure.outcome and experiment.declaration_of(measure.outcome.declared) != measure.outcome.declared:
        return f"What “{measure.name}” means was declared anew"
    if not (monitor := measure.monitor):
        return ""
    was = experiment.definition_of(monitor)
    if was.revision != monitor.revision:
        return f"“{monitor.name}” changed from revision {was.revision} to {monitor.revision}"
    if was.agent_ids != monitor.agent_ids:
        before, after = (", ".join(ids) or "every agent" for ids in (was.agent_ids, monitor.agent_ids))
        return f"“{monitor.name}” changed from checking {before} to checking {after}"
    return ""


async def _as_asked(context: Context, experiment: Experiment, measure: Measure) -> Measure:
    if measure.metric:
        measure = await call_metrics.fitted(context, measure.metric, experiment.calls())
    elif experiment.ends_at and measure.monitor:
        measure = Measure.of_monitor(await _as_concluded(context, experiment, measure.monitor))
    elif experiment.ends_at and (outcome := measure.outcome):
        measure = Measure.of_outcome(replace(outcome, declared=experiment.declaration_of(outcome.declared)))
    return replace(measure, as_of=experiment.ends_at)


async def _as_concluded(context: Context, experiment: Experiment, monitor: Monitor) -> Monitor:
    kept = experiment.definition_of(monitor)
    if kept.revision != monitor.revision:
        old = next(one for one in await monitors.revisions(context, monitor.id) or () if one.revision == kept.revision)
        monitor = replace(old, enabled=monitor.enabled, archived=monitor.archived)
    return replace(monitor, agent_ids=kept.agent_ids)
