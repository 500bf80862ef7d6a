"""Agents."""

from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self

import strawberry

from aftercall.clickhouse.calls import agent_goals, totals
from aftercall.clickhouse.calls import agents as stored_agents
from aftercall.clickhouse.calls import versions as stored_versions
from aftercall.clickhouse.calls.conditions import CallFilter
from aftercall.clickhouse.calls.totals import Totals
from aftercall.graphql import sessions, verdicts, versions
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.filters import SessionFilter, call_filter
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.totals import GoalRate, GoalSummary, StatusCounts
from aftercall.graphql.user_errors import LONGEST_GOAL, UserError, attempt, checked_text
from aftercall.schema import conversation
from aftercall.schema.conversation import MAX_ID_BYTES, GoalSource
from aftercall.schema.errors import Invalid
from aftercall.schema.tags import MAX_GOALS

if TYPE_CHECKING:
    from aftercall.graphql.sessions import Session
    from aftercall.graphql.verdicts import Goal
    from aftercall.graphql.versions import PromptVersion

LazySession = Annotated["Session", strawberry.lazy(".sessions")]


@strawberry.type
class AgentActivity:
    mean_duration_ms: float | None
    input_tokens: float | None
    output_tokens: float | None


@strawberry.type
class Agent:
    id: strawberry.ID = strawberry.field(description="The id that the agent sent.")
    loaded: strawberry.Private[stored_agents.Agent | None] = None

    @classmethod
    def of(cls, agent: stored_agents.Agent) -> Self:
        return cls(id=strawberry.ID(agent.agent_id), loaded=agent)

    async def _totals(self, info: Info, calls: CallFilter) -> Totals:
        return await info.context.load(totals.by_agent, str(self.id), calls) or Totals()

    async def _facts(self, info: Info) -> stored_agents.Agent:
        return self.loaded or await info.context.load(stored_agents.load, str(self.id)) or stored_agents.Agent(self.id)

    @described
    async def name(self, info: Info) -> str | None:
        """The latest name that it sent."""
        return (await self._facts(info)).name or None

    @described
    async def session_count(self, info: Info, filter: SessionFilter | None = None) -> int:
        """Ended calls."""
        return (await self._totals(info, call_filter(filter))).ended

    @strawberry.field
    async def last_call_at(self, info: Info) -> datetime | None:
        return (await self._facts(info)).last_call_at

    @strawberry.field
    async def status_counts(self, info: Info, filter: SessionFilter | None = None) -> StatusCounts:
        return StatusCounts.of(await self._totals(info, call_filter(filter)))

    @described
    async def activity(self, info: Info, filter: SessionFilter | None = None) -> AgentActivity:
        """How long its calls take, and what its own model uses."""
        activity = await info.context.load(totals.activity, str(self.id), call_filter(filter))
        names = ("mean_duration_ms", "input_tokens", "output_tokens")
        return AgentActivity(**{name: getattr(activity, name, None) for name in names})

    @strawberry.field
    async def goal_summary(self, info: Info, filter: SessionFilter | None = None) -> GoalSummary:
        calls = call_filter(filter)
        return GoalSummary.of(self.id, calls, await self._totals(info, calls))

    @described
    async def goal_rate(self, info: Info, name: str, filter: SessionFilter | None = None) -> GoalRate | None:
        """One row of `goalSummary.goals`. Null when these calls have no verdict on that goal."""
        found = await info.context.load(totals.by_goal, str(self.id), call_filter(filter), name)
        return GoalRate.of(found[0]) if found else None

    @described
    async def goal_names(self, info: Info) -> list[str]:
        """Every goal that its calls declare, judged or not."""
        return await info.context.load(totals.goal_names, str(self.id), CallFilter()) or []

    @described
    async def goals(self, info: Info) -> list[Annotated["Goal", strawberry.lazy(".verdicts")]]:
        """Goals set on the agent, which its calls get when they end."""
        return [*map(verdicts.Goal.of, await info.context.load(agent_goals.load, str(self.id)) or ())]

    @described
    async def sessions(
        self, info: Info, filter: SessionFilter | None = None, first: int = 50, after: str | None = None
    ) -> Connection[LazySession]:
        """Newest first."""
        return await sessions.sessions_page(info, call_filter(filter), first, after, self.id)

    @described
    async def goal_results(
        self, info: Info, filter: SessionFilter | None = None, first: int = 50, after: str | None = None
    ) -> Connection[LazySession]:
        """Calls that have goal verdicts, newest first."""
        calls = replace(call_filter(filter), has_goal_verdicts=True)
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
        if not (count := await info.context.load(stored_versions.churning, str(self.id))):
            return None
        return (
            f"This agent has about {count:,} different system prompts, so they probably hold per-call text such as a "
            "name or a date. Tag each call with prompt_version:<label> to group them."
        )


@strawberry.type
class AgentQueries:
    @described
    async def agents(self, info: Info, first: int = 50, after: str | None = None) -> Connection[Agent]:
        """By id."""
        page = Page(info, first, after, str)
        rows = await info.context.once(stored_agents.page, page.limit, page.after or "")
        return page.of(rows, Agent.of, lambda agent: agent.agent_id)

    @strawberry.field
    async def agent(self, info: Info, id: strawberry.ID) -> Agent | None:
        exists = await info.context.load(stored_agents.existing, str(id))
        return Agent(id=id) if id and exists else None


@strawberry.input
class GoalInput:
    name: str
    description: str


@strawberry.input
class AgentGoalsSetInput:
    agent_id: strawberry.ID
    goals: list[GoalInput]


@strawberry.type
class AgentPayload:
    agent: Agent | None
    user_errors: list[UserError]


@strawberry.type
class AgentMutations:
    @described
    async def agent_goals_set(self, info: Info, input: AgentGoalsSetInput) -> AgentPayload:
        """Replaces the goals of calls that end from now on. A tag of the same name wins."""
        agent, errors = await attempt(info, _set_goals(info, input))
        return AgentPayload(agent=agent, user_errors=errors)


async def _set_goals(info: Info, input: AgentGoalsSetInput) -> Agent:
    agent_id = checked_text(input.agent_id, MAX_ID_BYTES, "input", "agentId")
    if len(input.goals) > MAX_GOALS:
        raise Invalid(f"An agent can have at most {MAX_GOALS} goals.", "input", "goals")
    goals: dict[str, conversation.Goal] = {}
    for index, goal in enumerate(input.goals):
        field = ("input", "goals", str(index))
        name = checked_text(goal.name, MAX_ID_BYTES, *field, "name")
        if ":" in name:
            raise Invalid("A goal's name cannot hold a colon.", *field, "name")
        if name in goals:
            raise Invalid(f"Two goals are named “{name}”.", *field, "name")
        description = checked_text(goal.description, LONGEST_GOAL, *field, "description")
        goals[name] = conversation.Goal(name, description, GoalSource.AGENT)
    await agent_goals.save(info.context.db, agent_id, list(goals.values()))
    return Agent(id=strawberry.ID(agent_id))
