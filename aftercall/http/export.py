"""`GET /api/export`: ended calls with their verdicts, streamed."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Literal, Self

from aiohttp import web
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from aftercall.http.export_formats import FORMATS, Format
from aftercall.http.responses import attachment, parameters, send
from aftercall.schema.calls.dimensions import read_typed_filters
from aftercall.schema.calls.endings import EndReason, parse_end_reason
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.selection import ENDED, MAX_SEARCH_LENGTH, Selection, VersionKey
from aftercall.schema.times import read_typed_time
from aftercall.service.calls import sessions
from aftercall.service.context import Context
from aftercall.service.features import monitors

_REPEATABLE = ("agent", "version", "status", "end_reason", "dimension")


def _read_status(text: str) -> str:
    if (name := text.strip().upper().replace("-", "_")) not in ENDED:
        raise ValueError(f"{text!r} is not one of {', '.join(ENDED).lower()}")
    return name


_Time = Annotated[datetime, BeforeValidator(read_typed_time)]
_AnyCase = BeforeValidator(str.lower)


class _Parameters(BaseModel):
    # A misspelt filter must not export everything.
    model_config = ConfigDict(extra="forbid", str_min_length=1)

    format: Annotated[Literal["jsonl", "csv"], _AnyCase] = "jsonl"
    agent: tuple[str, ...] | None = None
    version: tuple[str, ...] | None = None
    # An open call is not final, and importing it would end it.
    status: tuple[Annotated[SessionStatus, BeforeValidator(_read_status)], ...] = ENDED
    end_reason: tuple[Annotated[EndReason, BeforeValidator(parse_end_reason)], ...] | None = None
    account: str | None = None
    dimension: tuple[str, ...] = ()
    since: _Time | None = None
    before: _Time | None = None
    goal: str | None = None
    verdict: Annotated[Literal["met", "unmet"], _AnyCase] | None = None
    search: Annotated[str, Field(max_length=MAX_SEARCH_LENGTH), AfterValidator(str.strip)] | None = None
    simulated: bool | None = None
    newest: Annotated[int, Field(ge=1, le=sessions.MAX_NEWEST)] | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.version and not self.agent:
            raise ValueError("version: a version belongs to an agent, so name the agent too")
        if self.since and self.before and self.since >= self.before:
            raise ValueError("since: must be earlier than before")
        return self

    @property
    def calls(self) -> Selection:
        versions = tuple(VersionKey(agent, label) for agent in self.agent or () for label in self.version or ())
        return Selection(
            agent_ids=self.agent,
            versions=versions or None,
            statuses=self.status,
            end_reasons=self.end_reason,
            account_id=self.account,
            dimensions=read_typed_filters(self.dimension),
            started_from=self.since,
            started_before=self.before,
            goal_name=self.goal,
            goal_met=None if self.verdict is None else self.verdict == "met",
            search=self.search,
            simulated=self.simulated,
        )


async def respond(context: Context, request: web.Request) -> web.StreamResponse:
    query = request.query
    given = parameters(_Parameters, {n: query.getall(n) if n in _REPEATABLE else query[n] for n in query})
    format = FORMATS[given.format]
    calls = await sessions.only_newest(context, given.calls, given.newest) if given.newest else given.calls
    return await send(request, attachment(f"calls.{given.format}", format.content_type), _file(context, calls, format))


async def _file(context: Context, calls: Selection, format: Format) -> AsyncIterator[bytes]:
    names = {id: monitor.name for id, monitor in (await monitors.current(context)).items()}
    yield format.head
    async for page in sessions.exported(context, calls):
        yield await asyncio.to_thread(format.write, page, names)
