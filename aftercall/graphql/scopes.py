"""A goal or a monitor over some calls: what reasons, reviews and re-judging are about."""

import hashlib
from dataclasses import dataclass, replace
from enum import Enum

import orjson
import strawberry

from aftercall.clickhouse.calls.conditions import CallFilter
from aftercall.clickhouse.features import experiments, monitors
from aftercall.graphql.context import Info
from aftercall.graphql.filters import SessionFilter, call_filter
from aftercall.graphql.user_errors import found
from aftercall.schema.errors import Invalid
from aftercall.schema.experiments import Experiment
from aftercall.schema.monitors import Monitor
from aftercall.schema.subjects import Subject


@strawberry.enum
class ArmSide(Enum):
    A = "A"
    B = "B"


@strawberry.input(description="A goal or a monitor, over the calls of every agent, of one, or of an experiment.")
class ScopeInput:
    goal_name: str | None = None
    monitor_id: strawberry.ID | None = None
    agent_id: strawberry.ID | None = None
    experiment_id: strawberry.ID | None = strawberry.field(default=None, description="Its window and both its arms.")
    arm: ArmSide | None = strawberry.field(default=None, description="Only this arm of the experiment.")


@dataclass(frozen=True, slots=True)
class Scope:
    chosen: Subject | None
    calls: CallFilter
    experiment: Experiment | None

    @property
    def subject(self) -> Subject:
        if self.chosen is None:
            raise Invalid("Give a goalName or a monitorId.", "scope")
        return self.chosen

    @property
    def topic(self) -> str:
        """Leaves out the dates, since "the last week" is other dates each time."""
        calls = replace(self.calls, started_from=None, started_before=None)
        experiment_id = self.experiment.id if self.experiment else ""
        subject = (self.chosen.id, self.chosen.revision) if isinstance(self.chosen, Monitor) else self.chosen
        return digest(subject, calls, experiment_id)


def digest(*parts: object) -> str:
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()[:32]


async def subject_of(info: Info, goal_name: str | None, monitor_id: str | None, field: str) -> Subject | None:
    if monitor_id is None:
        return (goal_name or "").strip() or None
    if goal_name is not None:
        raise Invalid("Give a goalName or a monitorId, not both.", field, "monitorId")
    return found((await info.context.once(monitors.current)).get(monitor_id), "monitor", field, "monitorId")


async def resolve(info: Info, given: ScopeInput, filter: SessionFilter | None = None) -> Scope:
    subject = await subject_of(info, given.goal_name, given.monitor_id, "scope")
    calls = replace(call_filter(filter), agent_ids=None if given.agent_id is None else (given.agent_id,))
    if given.experiment_id is None:
        if given.arm:
            raise Invalid("An arm needs an experimentId.", "scope", "arm")
        return Scope(subject, calls, None)
    if calls != CallFilter():
        raise Invalid("An experiment chooses its own calls, so it takes no agentId or filter.", "scope", "experimentId")
    loaded = await info.context.once(experiments.load, given.experiment_id)
    experiment = found(loaded, "experiment", "scope", "experimentId")
    arm = {None: None, ArmSide.A: experiment.arm_a, ArmSide.B: experiment.arm_b}[given.arm]
    return Scope(subject, experiments.calls_in(experiment, arm), experiment)
