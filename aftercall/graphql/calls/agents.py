"""Agents."""

import asyncio
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self

import strawberry

from aftercall.graphql.calls import sessions, verdicts, versions
from aftercall.graphql.calls.totals import GoalRate, GoalSummary, StatusCounts
from aftercall.graphql.fields import EditVersion, Info, Mirror, described, given, may_ask_for
from aftercall.graphql.filters import SessionFilter, selection
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs
from aftercall.schema import totals as domain
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.schema.team import Right
from aftercall.service.calls import agent_goals
from aftercall.service.calls import agents as service
from aftercall.service.calls import versions as version_service
from aftercall.service.edits import version_of

if TYPE_CHECKING:
    from aftercall.graphql.calls.sessions import Session
    from aftercall.graphql.calls.verdicts import Goal
    from aftercall.graphql.calls.versions import PromptVersion

LazySession = Annotated["Session", strawberry.lazy(".sessions")]


@strawberry.type
class AgentActivity(Mirror):
    mean_duration_ms: float | None
    input_tokens: float | None
    output_tokens: float | None


@strawberry.type
class TranscriptGap(Mirror):
    hint: str = strawberry.field(description="What is missing, and which setting to change.")
    calls: int


@strawberry.type
class Agent:
    id: strawberry.ID = strawberry.field(description="The id that the agent sent.")
    loaded: strawberry.Private[domain.Agent | None] = None

    @classmethod
    def of(cls, agent: domain.Agent) -> Self:
        return cls(id=strawberry.ID(agent.agent_id), loaded=agent)

    async def _totals(self, info: Info, calls: Selection) -> domain.Totals:
        return await service.counts(info.context, self.id, calls) or domain.Totals()

    async def _facts(self, info: Info) -> domain.Agent:
        return self.loaded or await service.load(info.context, self.id) or domain.Agent(self.id)

    @described
    async def name(self, info: Info) -> str | None:
        """The latest name that it sent."""
        return (await self._facts(info)).name or None

    @described
    async def session_count(self, info: Info, filter: SessionFilter | None = None) -> int:
        """Ended calls."""
        return (await self._totals(info, selection(filter))).ended

    @strawberry.field
    async def last_call_at(self, info: Info) -> datetime | None:
        return (await self._facts(info)).last_call_at

    @strawberry.field
    async def status_counts(self, info: Info, filter: SessionFilter | None = None) -> StatusCounts:
        return StatusCounts.of(await self._totals(info, selection(filter)))

    @described
    async def transcript_gaps(self, info: Info, filter: SessionFilter | None = None) -> list[TranscriptGap]:
        """Why calls were not judged for lack of words: the ten commonest reasons, commonest first."""
        calls = selection(filter)
        if not (await self._totals(info, calls)).no_transcript:
            return []  # The totals come from stored days, so most agents are spared a read of their calls.
        return TranscriptGap.each(await service.transcript_gaps(info.context, self.id, calls))

    @described
    async def activity(self, info: Info, filter: SessionFilter | None = None) -> AgentActivity:
        """How long its calls take, and what its own model uses."""
        found = await service.activity(info.context, self.id, selection(filter).for_figures())
        return AgentActivity.of(found or domain.Activity())

    @strawberry.field
    async def goal_summary(self, info: Info, filter: SessionFilter | None = None) -> GoalSummary:
        calls = selection(filter).for_figures()
        # Its `goals` would otherwise be read only once the totals are back.
        ahead = [service.goal_trends(info.context, self.id, calls)] if may_ask_for(info, {"goals"}) else []
        totals, *_ = await asyncio.gather(self._totals(info, calls), *ahead)
        return GoalSummary.of(totals, agent_id=self.id, calls=calls)

    @described
    async def goal_rate(self, info: Info, name: str, filter: SessionFilter | None = None) -> GoalRate | None:
        """One row of `goalSummary.goals`. Null when these calls have no verdict on that goal."""
        found = await service.goal_trends(info.context, self.id, selection(filter).for_figures(), Measure.of_goal(name))
        return GoalRate.of(found[0]) if found else None

    @described
    async def goal_names(self, info: Info) -> list[str]:
        """Every goal that its calls declare, judged or not."""
        return await service.goal_names(info.context, self.id, Selection()) or []

    @described
    async def goals(self, info: Info) -> list[Annotated["Goal", strawberry.lazy(".verdicts")]]:
        """Goals set on the agent, which its calls get when they end."""
        return verdicts.Goal.each(await agent_goals.of_agent(info.context, self.id))

    @described
    async def goals_version(self, info: Info) -> str:
        """Changes with `goals`. Send it with yours."""
        return version_of(await agent_goals.of_agent(info.context, self.id))

    @described
    async def sessions(
        self, info: Info, filter: SessionFilter | None = None, first: int = 50, after: str | None = None
    ) -> Connection[LazySession]:
        """Newest first."""
        return await sessions.sessions_page(info, selection(filter), first, after, self.id)

    @described
    async def goal_results(
        self, info: Info, filter: SessionFilter | None = None, first: int = 50, after: str | None = None
    ) -> Connection[LazySession]:
        """Calls that have goal verdicts, newest first."""
        calls = replace(selection(filter), has_goal_verdicts=True)
        return await sessions.sessions_page(info, calls, first, after, self.id)

    @described
    async def prompt_versions(
        self, info: Info, deployed: bool | None = None, first: int = 50, after: str | None = None
    ) -> Connection[Annotated["PromptVersion", strawberry.lazy(".versions")]]:
        """Named versions first, then fingerprints, each newest first."""
        return await versions.versions_page(info, self.id, deployed, first, after)

    @described
    async def prompt_version_hint(self, info: Info) -> str | None:
        """Advice for an agent whose system prompt is different on most calls or days."""
        return await version_service.hint(info.context, self.id)


@strawberry.type
class AgentQueries:
    @needs(Right.READ)
    async def agents(self, info: Info, first: int = 50, after: str | None = None) -> Connection[Agent]:
        """By id."""
        page = Page(info, first, after, str)
        rows = await service.page(info.context, page.limit, page.after or "")
        return page.of(rows, Agent.of, lambda agent: agent.agent_id)

    @needs(Right.READ)
    async def agent(self, info: Info, id: strawberry.ID) -> Agent | None:
        exists = await service.exists(info.context, id)
        return Agent(id=id) if id and exists else None


@strawberry.input
class GoalInput:
    name: str
    description: str
    when: str | None = strawberry.field(default=None, description="A condition, which the judge decides first.")


@strawberry.input
class AgentGoalsSetInput:
    agent_id: strawberry.ID
    goals: list[GoalInput]


@strawberry.type
class AgentPayload(Payload):
    agent: Agent | None


@strawberry.type
class AgentMutations:
    @needs(Right.EDIT)
    async def agent_goals_set(self, info: Info, input: AgentGoalsSetInput, version: EditVersion = None) -> AgentPayload:
        """Replaces the goals of calls that end from now on. A tag of the same name wins."""
        id = await agent_goals.set_all(info.context, version=version, **given(input))
        return AgentPayload(agent=Agent(id=strawberry.ID(id)))
