"""Calls."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import strawberry
from strawberry.types import get_object_definition
from strawberry.utils.str_converters import to_camel_case
from yarl import URL

from aftercall.graphql.calls import agents
from aftercall.graphql.calls.spans import Attribute, Span, attribute_list, spans_page
from aftercall.graphql.calls.totals import StatusCounts
from aftercall.graphql.calls.verdicts import Evaluation, Goal, MonitorVerdict
from aftercall.graphql.calls.versions import PromptVersion
from aftercall.graphql.fields import Info, Mirror, described, may_ask_for
from aftercall.graphql.filters import SessionFilter, selection
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.payloads import DeletePayload
from aftercall.graphql.rules import needs
from aftercall.schema.calls import conversation
from aftercall.schema.calls import session as domain
from aftercall.schema.calls.conversation import PLACEHOLDER, Role
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.calls.timing import Stage
from aftercall.schema.selection import Selection, VersionKey
from aftercall.schema.team import Right
from aftercall.service.calls import sessions as service

if TYPE_CHECKING:
    from aftercall.graphql.calls.agents import Agent

strawberry.enum(Role)
strawberry.enum(Stage, description="REPLY is the caller's whole wait. The others are parts of it, and may overlap.")

RECORDING_PATH = "/api/recording"


@strawberry.type(description="One message, or one tool call: then `text` is its result and `toolArguments` is JSON.")
class Turn(Mirror):
    number: int
    role: Role
    text: str
    tool_name: str | None
    tool_arguments: str | None
    tool_failed: bool
    interrupted: bool
    latency_ms: float | None = strawberry.field(description="How long the caller waited for this reply.")
    start_ms: float | None = strawberry.field(description="When it was spoken, since the call started.")


@strawberry.type
class Latency(Mirror):
    stage: Stage
    ms: float
    turn: int | None = strawberry.field(description="The turn's number, if the client says which it measured.")


@strawberry.type(description="Counts are floats, since their sums outgrow GraphQL's 32-bit integers.")
class TokenUsage(Mirror):
    input_tokens: float | None
    output_tokens: float | None


@strawberry.type
class Judging:
    attempts: int = strawberry.field(description="Spent on the latest request.")
    last_error: str | None
    usage: TokenUsage = strawberry.field(description="Of every request made for this call.")


@strawberry.type(description="What really happened, as another system told it. Yes is 1, and no is 0.")
class Outcome(Mirror):
    name: str
    value: float
    at: datetime


@strawberry.type(description="One call or conversation.")
class Session(Mirror):
    stored: strawberry.Private[domain.Session]
    id: strawberry.ID = strawberry.field(description="The id that the client sent.")
    status: SessionStatus
    failure: str | None = strawberry.field(description="Why the status is FAILED.")
    started_at: datetime | None
    duration_ms: float | None
    account_id: str | None
    framework: str | None
    span_count: int = strawberry.field(description="Distinct spans stored for this call.")
    tags: list[str]
    close_reason: str | None = strawberry.field(description="The client's own word for `endReason`.")
    end_reason: EndReason
    cost_usd: float | None = strawberry.field(description="As the client reports it, or its tokens at list price.")
    longest_silence_ms: float | None = strawberry.field(description="Between two turns whose times are known.")
    recording_start_ms: float = strawberry.field(description="How long after `startedAt` the recording begins.")
    simulated: bool
    provisional: bool = strawberry.field(description="A model trace that names no call. Its id is the trace's.")
    content_hint: str | None = strawberry.field(description="Which words are missing, and what setting to change.")
    evaluations: list[Evaluation]
    outcomes: list[Outcome]

    async def _turns(self, info: Info) -> Iterable[conversation.Turn]:
        return whole.turns if (whole := await service.with_text(info.context, self.stored)) else ()

    @strawberry.field
    def ended_at(self) -> datetime | None:
        return self.stored.ended_at if self.stored.ended else None

    @strawberry.field
    async def system_prompt(self, info: Info) -> str | None:
        whole = await service.with_text(info.context, self.stored)
        return whole.system_prompt or None if whole else None

    @strawberry.field
    def agent(self) -> Annotated["Agent", strawberry.lazy(".agents")] | None:
        return agents.Agent(id=strawberry.ID(self.stored.agent_id)) if self.stored.agent_id else None

    @described
    def prompt_version(self) -> PromptVersion | None:
        """Null when the call names two versions, or has no version and no system prompt."""
        call = self.stored
        key = VersionKey(call.agent_id, call.prompt_version)
        return PromptVersion(key=key, fingerprint=call.version_derived) if key.label else None

    @strawberry.field
    async def transcript(self, info: Info) -> list[Turn]:
        starts = {time.turn: time.start_ms for time in self.stored.turn_times}
        turns = enumerate(await self._turns(info), 1)
        return [Turn.of(turn, number=n, start_ms=starts.get(n)) for n, turn in turns]

    @described
    def latencies(self) -> list[Latency]:
        """Those of each stage, and those of whole replies where the turns have none."""
        return [Latency.of(latency, turn=latency.turn or None) for latency in self.stored.latencies]

    @described
    def recording_url(self) -> str | None:
        """A path on this server, which needs a token like any other."""
        return str(URL(RECORDING_PATH).with_query(session_id=self.id)) if self.stored.has_recording else None

    @described
    def recording_link(self) -> str | None:
        """Where the platform that took the call keeps its recording."""
        return self.stored.recording_url or None

    @described
    async def masked(self, info: Info) -> bool:
        """Masking replaced something in the transcript."""
        return any(PLACEHOLDER.search(turn.text + turn.tool_arguments) for turn in await self._turns(info))

    @described
    def dimensions(self) -> list[Attribute]:
        """What calls can be filtered and broken down by, in the order of the keys."""
        return attribute_list(dict(self.stored.dimensions))

    @strawberry.field
    def turn_count(self) -> int:
        return len(self.stored.turns)

    @strawberry.field
    def goals(self) -> list[Goal]:
        return [Goal.of(goal, call=self.stored) for goal in self.stored.goals]

    @strawberry.field
    def monitor_verdicts(self) -> list[MonitorVerdict]:
        return [MonitorVerdict.of(verdict, session_id=self.id) for verdict in self.stored.monitor_verdicts]

    @described
    def usage(self) -> TokenUsage:
        """What the agent's own model used."""
        return TokenUsage.of(self.stored)

    @strawberry.field
    def judging(self) -> Judging:
        call = self.stored
        usage = TokenUsage(input_tokens=call.judge_input_tokens, output_tokens=call.judge_output_tokens)
        return Judging(attempts=call.attempts, last_error=call.judge_error or None, usage=usage)

    @described
    async def spans(self, info: Info, first: int = 100, after: str | None = None) -> Connection[Span]:
        """By start time, up to 2,000 a page."""
        return await spans_page(info, self.id, first, after)


_SUMMARY = {"id", "agent", "accountId", "startedAt", "endedAt", "durationMs", "promptVersion", "simulated", "status"}
_SUMMARY |= {"goals", "monitorVerdicts", "outcomes"}
_DETAILS = {to_camel_case(field.name) for field in get_object_definition(Session, strict=True).fields} - _SUMMARY


async def sessions_page(
    info: Info, calls: Selection, first: int, after: str | None, agent_id: str | None = None
) -> Connection[Session]:
    page, details = Page(info, first, after), may_ask_for(info, _DETAILS)
    if agent_id is None:
        rows = await service.page(info.context, calls, page.limit, page.after, details=details)
    else:
        rows = await service.page_of_agent(info.context, agent_id, calls, page.limit, page.after, details=details) or []
    return page.of(rows, Session.of, lambda call: (call.started_at, call.id))


@strawberry.type
class SessionQueries:
    @needs(Right.READ)
    async def session(self, info: Info, id: strawberry.ID) -> Session | None:
        return Session.or_null(await service.load(info.context, id))

    @needs(Right.READ)
    async def sessions(
        self, info: Info, filter: SessionFilter | None = None, first: int = 50, after: str | None = None
    ) -> Connection[Session]:
        """The calls of every agent, newest first."""
        return await sessions_page(info, selection(filter), first, after)

    @needs(Right.READ)
    async def status_counts(self, info: Info, filter: SessionFilter | None = None) -> StatusCounts:
        """Every call received, by status."""
        return StatusCounts.of(await service.counts(info.context, selection(filter)))


@strawberry.type
class SessionMutations:
    @needs(Right.ADMINISTER)
    async def session_erase(self, info: Info, id: strawberry.ID) -> DeletePayload:
        """Removes a call with its spans, logs and recording. Whatever arrives later under its id is dropped."""
        return DeletePayload.of(await service.erase(info.context, id))
