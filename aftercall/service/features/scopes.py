"""A measure over some calls: what reasons, reviews and re-judging are about."""

from dataclasses import dataclass, fields, replace
from enum import StrEnum

from aftercall.clickhouse.features import experiments, monitors
from aftercall.schema.errors import Invalid
from aftercall.schema.features.experiments import Experiment
from aftercall.schema.measures import Measure
from aftercall.schema.opaque import fingerprint
from aftercall.schema.selection import Selection
from aftercall.service.checks import found
from aftercall.service.context import Context, once

# Topics are stored, so this form must never change. Newer parts of a selection count only when they are set.
_EMPTY_TOPIC: dict[str, object] = {
    **dict.fromkeys(["agent_ids", "session_ids", "started_from", "started_before", "account_id", "versions"]),
    **dict.fromkeys(["statuses", "simulated", "goal_name", "goal_met"]),
    "has_goal_verdicts": False,
    "search": None,
    "counted": False,
    "subject": None,
    "states": (),
    "value_from": None,
    "value_below": None,
}


class ArmSide(StrEnum):
    A = "A"
    B = "B"


@dataclass(frozen=True, slots=True)
class Scope:
    chosen: Measure | None
    asked_for: Selection
    experiment: Experiment | None = None

    @property
    def calls(self) -> Selection:
        return self.asked_for.for_figures()

    @property
    def measure(self) -> Measure:
        if self.chosen is None:
            raise Invalid("Choose a goal or a monitor.", "scope")
        return self.chosen

    @property
    def topic(self) -> str:
        """Names the scope without its dates, since "the last week" is other dates each time."""
        calls = replace(self.asked_for, started_from=None, started_before=None)
        parts = {part.name: value for part in fields(calls) if (value := getattr(calls, part.name)) != part.default}
        monitor = self.chosen and self.chosen.monitor
        measure = (monitor.id, monitor.revision) if monitor else self.chosen and self.chosen.name
        if not self.experiment:
            parts["simulated"] = self.calls.simulated or None  # Real calls are the default, whether asked for or not.
        return fingerprint(measure, _EMPTY_TOPIC | parts, self.experiment.id if self.experiment else "")


async def measure_of(
    context: Context, field: str, goal_name: str | None = None, monitor_id: str | None = None
) -> Measure | None:
    """The measure that the input `field` names, if it names one."""
    if monitor_id is None:
        return Measure.of_goal(name) if (name := (goal_name or "").strip()) else None
    if goal_name is not None:
        raise Invalid("Choose a goal or a monitor, not both.", field, "monitorId")
    monitor = (await once(monitors.current)(context)).get(monitor_id)
    return Measure.of_monitor(found(monitor, "monitor", field, "monitorId"))


async def resolve(
    context: Context,
    calls: Selection,
    agent_id: str | None = None,
    experiment_id: str | None = None,
    arm: ArmSide | None = None,
    **measure: str,
) -> Scope:
    chosen = await measure_of(context, "scope", **measure)
    calls = calls.of_agent(agent_id)
    if experiment_id is None:
        if arm:
            raise Invalid("An arm needs an experiment.", "scope", "arm")
        return Scope(chosen, calls)
    if calls != Selection():
        raise Invalid("An experiment chooses its own calls, so it takes no agent or filter.", "scope", "experimentId")
    experiment = found(await once(experiments.load)(context, experiment_id), "experiment", "scope", "experimentId")
    arms = {None: None, ArmSide.A: experiment.arm_a, ArmSide.B: experiment.arm_b}
    return Scope(chosen, experiment.calls(arms[arm]), experiment)
