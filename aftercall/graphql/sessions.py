"""Calls."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self

import strawberry
from pydantic import AwareDatetime
from yarl import URL

from aftercall.clickhouse.calls import listing, totals
from aftercall.clickhouse.calls import sessions as stored_sessions
from aftercall.clickhouse.calls.conditions import CallFilter
from aftercall.clickhouse.calls.sessions import Detail
from aftercall.graphql import agents
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described, names_below
from aftercall.graphql.filters import SessionFilter, call_filter
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.spans import Span, spans_page
from aftercall.graphql.totals import StatusCounts
from aftercall.graphql.verdicts import Evaluation, Goal, MonitorVerdict
from aftercall.graphql.versions import PromptVersion
from aftercall.schema import conversation, session
from aftercall.schema.conversation import PLACEHOLDER, Role
from aftercall.schema.experiments import VersionKey
from aftercall.schema.session import SessionStatus

if TYPE_CHECKING:
    from aftercall.graphql.agents import Agent

strawberry.enum(Role)

RECORDING_PATH = "/api/recording"
_READ_THE_TEXT = {"transcript", "masked", "systemPrompt"}


@strawberry.type(description="One message, or one tool call: then `text` is its result and `toolArguments` is JSON.")
class Turn:
    number: int
    role: Role
    text: str
    tool_name: str | None
    tool_arguments: str | None
    tool_failed: bool
    interrupted: bool
    latency_ms: float | None = strawberry.field(description="How long the caller waited for this reply.")

    @classmethod
    def of(cls, number: int, turn: conversation.Turn) -> Self:
        return cls(
            number=number,
            role=turn.role,
            text=turn.text,
            tool_name=turn.tool_name or None,
            tool_arguments=turn.tool_arguments or None,
            tool_failed=turn.tool_failed,
            interrupted=turn.interrupted,
            latency_ms=turn.latency_ms,
        )


@strawberry.type(description="Counts are floats, since their sums outgrow GraphQL's 32-bit integers.")
class TokenUsage:
    input_tokens: float | None
    output_tokens: float | None


@strawberry.type
class Judging:
    attempts: int = strawberry.field(description="Spent on the latest request.")
    last_error: str | None
    usage: TokenUsage = strawberry.field(description="Of every request made for this call.")


@strawberry.type(description="One call or conversation.")
class Session:
    stored: strawberry.Private[session.Session]
    id: strawberry.ID = strawberry.field(description="The id that the client sent.")
    status: SessionStatus
    failure: str | None = strawberry.field(description="Why the status is FAILED.")
    started_at: datetime | None
    ended_at: datetime | None
    duration_ms: float | None
    account_id: str | None
    framework: str | None
    span_count: int = strawberry.field(description="Distinct spans stored for this call.")
    system_prompt: str | None
    tags: list[str]
    close_reason: str | None
    simulated: bool
    provisional: bool = strawberry.field(description="A model trace that names no call. Its id is the trace's.")
    content_hint: str | None = strawberry.field(description="How to make the client send message content.")

    @classmethod
    def of(cls, call: session.Session) -> Self:
        return cls(
            stored=call,
            id=strawberry.ID(call.id),
            status=call.status,
            failure=call.failure,
            started_at=call.started_at,
            ended_at=call.ended_at if call.ended else None,
            duration_ms=call.duration_ms if call.ended else None,
            account_id=call.account_id or None,
            framework=call.framework or None,
            span_count=call.span_count,
            system_prompt=call.system_prompt or None,
            tags=list(call.tags),
            close_reason=call.close_reason or None,
            simulated=call.simulated,
            provisional=call.provisional,
            content_hint=call.content_hint or None,
        )

    @strawberry.field
    def agent(self) -> Annotated["Agent", strawberry.lazy(".agents")] | None:
        return agents.Agent(id=strawberry.ID(self.stored.agent_id)) if self.stored.agent_id else None

    @described
    def prompt_version(self) -> PromptVersion | None:
        """Null when the call names two versions, or has no version and no system prompt."""
        call = self.stored
        key = VersionKey(call.agent_id, call.prompt_version)
        return PromptVersion.of(key, fingerprint=call.version_derived) if key.label else None

    @strawberry.field
    def transcript(self) -> list[Turn]:
        return [Turn.of(number, turn) for number, turn in enumerate(self.stored.turns, 1)]

    @described
    def recording_url(self) -> str | None:
        """A path on this server, which needs the API token like any other."""
        return str(URL(RECORDING_PATH).with_query(session_id=self.id)) if self.stored.has_recording else None

    @described
    def masked(self) -> bool:
        """Masking replaced something in the transcript."""
        return any(PLACEHOLDER.search(turn.text + turn.tool_arguments) for turn in self.stored.turns)

    @strawberry.field
    def turn_count(self) -> int:
        return len(self.stored.turns)

    @strawberry.field
    def goals(self) -> list[Goal]:
        verdicts = {verdict.name: verdict for verdict in self.stored.goal_verdicts}
        return [Goal.of(goal, verdicts.get(goal.name), self.stored) for goal in self.stored.goals]

    @strawberry.field
    def monitor_verdicts(self) -> list[MonitorVerdict]:
        return [MonitorVerdict.of(verdict, self.stored) for verdict in self.stored.monitor_verdicts]

    @strawberry.field
    def evaluations(self) -> list[Evaluation]:
        return [*map(Evaluation.of, self.stored.evaluations)]

    @described
    def usage(self) -> TokenUsage:
        """What the agent's own model used."""
        return TokenUsage(input_tokens=self.stored.input_tokens, output_tokens=self.stored.output_tokens)

    @strawberry.field
    def judging(self) -> Judging:
        call = self.stored
        usage = TokenUsage(input_tokens=call.judge_input_tokens, output_tokens=call.judge_output_tokens)
        return Judging(attempts=call.attempts, last_error=call.judge_error or None, usage=usage)

    @described
    async def spans(self, info: Info, first: int = 100, after: str | None = None) -> Connection[Span]:
        """By start time, up to 2,000 a page."""
        return await spans_page(info, self.id, first, after)


async def sessions_page(
    info: Info, calls: CallFilter, first: int, after: str | None, agent_id: str | None = None
) -> Connection[Session]:
    page = Page(info, first, after, tuple[AwareDatetime, str])
    detail = Detail.WHOLE if _READ_THE_TEXT & names_below(info) else Detail.VERDICTS
    if agent_id is None:
        rows = await info.context.once(listing.page, calls, page.limit, page.after, detail)
    else:
        rows = await info.context.load(listing.page_by_agent, agent_id, calls, page.limit, page.after, detail) or []
    return page.of(rows, Session.of, lambda call: (call.started_at, call.id))


@strawberry.type
class SessionQueries:
    @strawberry.field
    async def session(self, info: Info, id: strawberry.ID) -> Session | None:
        call = await info.context.load(stored_sessions.load, str(id))
        return Session.of(call) if call else None

    @described
    async def sessions(
        self, info: Info, filter: SessionFilter | None = None, first: int = 50, after: str | None = None
    ) -> Connection[Session]:
        """The calls of every agent, newest first."""
        return await sessions_page(info, call_filter(filter), first, after)

    @described
    async def status_counts(self, info: Info, filter: SessionFilter | None = None) -> StatusCounts:
        """Every call received, by status."""
        return StatusCounts.of(await info.context.once(totals.overall, call_filter(filter)))
