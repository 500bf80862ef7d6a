"""What an experiment's rows ask. A running one follows its monitors, and a concluded one keeps what they asked then."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from aftercall.schema.calls.outcomes import Declaration
from aftercall.schema.features.experiments import Definition, Experiment
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.measures import Measure
from aftercall.service.calls import call_metrics
from aftercall.service.context import Context
from aftercall.service.features import monitors, outcomes


async def measures_of(context: Context, experiment: Experiment) -> tuple[Measure, ...]:
    known = await monitors.current(context)
    attached = [known[id] for id in experiment.monitor_ids]
    if experiment.ends_at:
        attached = await asyncio.gather(*(_as_concluded(context, experiment, monitor) for monitor in attached))
    results = await outcomes.named(context, experiment.outcome_names)
    if experiment.ends_at:
        results = [replace(outcome, declared=experiment.declaration_of(outcome.declared)) for outcome in results]
    measures = (
        *map(Measure.of_monitor, attached),
        *map(Measure.of_goal, experiment.goal_names),
        *map(Measure.of_outcome, results),
        *await asyncio.gather(*(call_metrics.fitted(context, m, experiment.calls()) for m in experiment.metrics)),
    )
    return tuple(replace(measure, as_of=experiment.ends_at) for measure in measures)


async def still_asked(context: Context, measures: Iterable[Measure]) -> tuple[Measure, ...]:
    """A monitor that is switched off, or that now asks something else, gives a row no more verdicts."""
    known = await monitors.current(context)

    def is_asked(monitor: Monitor) -> bool:
        return monitor.enabled and Definition.of(monitor) == Definition.of(known[monitor.id])

    return tuple(
        measure for measure in measures if measure.is_verdict and (not measure.monitor or is_asked(measure.monitor))
    )


def monitor_change(experiment: Experiment, monitor: Monitor) -> str:
    """How the monitor now differs from the one that the experiment recorded. It is empty if it does not."""
    was = experiment.definition_of(monitor)
    if was.revision != monitor.revision:
        return f"“{monitor.name}” changed from revision {was.revision} to {monitor.revision}"
    if was.agent_ids != monitor.agent_ids:
        before, after = (", ".join(ids) or "every agent" for ids in (was.agent_ids, monitor.agent_ids))
        return f"“{monitor.name}” changed from checking {before} to checking {after}"
    return ""


def outcome_change(experiment: Experiment, declared: Declaration) -> str:
    return "" if experiment.declaration_of(declared) == declared else f"What “{declared.name}” means was declared anew"


async def _as_concluded(context: Context, experiment: Experiment, monitor: Monitor) -> Monitor:
    kept = experiment.definition_of(monitor)
    if kept.revision != monitor.revision:
        old = next(one for one in await monitors.revisions(context, monitor.id) or () if one.revision == kept.revision)
        monitor = replace(old, enabled=monitor.enabled, archived=monitor.archived)
    return replace(monitor, agent_ids=kept.agent_ids)
