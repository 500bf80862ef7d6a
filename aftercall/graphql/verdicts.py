"""What was asked about one call, and the answers."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Self

import strawberry

from aftercall.clickhouse import monitors as stored_monitors
from aftercall.graphql import monitors
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.schema import conversation, verdicts
from aftercall.schema.conversation import EvaluationKind, GoalSource

if TYPE_CHECKING:
    from aftercall.graphql.monitors import Monitor

strawberry.enum(GoalSource, description="Whether the call's tags declared a goal, or it is set on the agent.")
strawberry.enum(EvaluationKind)


@strawberry.interface
class Verdict:
    reasoning: str
    turns: list[int] = strawberry.field(description="The numbers of the turns relied on.")
    judge_model: str = strawberry.field(description="Empty for a rule.")
    judged_at: datetime
    shortened: bool = strawberry.field(description="Tool payloads were cut to fit the model.")


def _evidence(verdict: verdicts.Verdict) -> dict[str, Any]:
    return {name: getattr(verdict, name) for name in ("reasoning", "turns", "judge_model", "judged_at", "shortened")}


@strawberry.type
class GoalVerdict(Verdict):
    met: bool
    what_went_wrong: str | None


@strawberry.type
class Goal:
    name: str
    description: str
    source: GoalSource
    verdict: GoalVerdict | None

    @classmethod
    def of(cls, goal: conversation.Goal, verdict: verdicts.GoalVerdict | None = None) -> Self:
        shown = None
        if verdict:
            shown = GoalVerdict(met=verdict.met, what_went_wrong=verdict.what_went_wrong or None, **_evidence(verdict))
        return cls(name=goal.name, description=goal.description, source=goal.source, verdict=shown)


@strawberry.type
class MonitorVerdict(Verdict):
    monitor_id: strawberry.ID
    revision: int
    value: float | None = strawberry.field(
        description="1 or 0 for a flag or a rule, or the score. Null when the call lacks what a rule measures."
    )

    @classmethod
    def of(cls, verdict: verdicts.MonitorVerdict) -> Self:
        id = strawberry.ID(verdict.monitor_id)
        return cls(monitor_id=id, revision=verdict.revision, value=verdict.value, **_evidence(verdict))

    @described
    async def monitor(self, info: Info) -> Annotated["Monitor", strawberry.lazy(".monitors")] | None:
        """Null for a trial, and for a verdict imported from another store."""
        monitor = (await info.context.once(stored_monitors.current)).get(self.monitor_id)
        return monitors.Monitor.of(monitor) if monitor else None


@strawberry.type(description="A judgement that the agent made in its own process.")
class Evaluation:
    kind: EvaluationKind
    name: str
    verdict: str
    reasoning: str | None

    @classmethod
    def of(cls, made: conversation.Evaluation) -> Self:
        return cls(kind=made.kind, name=made.name, verdict=made.verdict, reasoning=made.reasoning or None)
