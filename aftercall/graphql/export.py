"""`GET /api/export`: ended calls with their verdicts, streamed."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

import structlog
from aiohttp import web
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from yarl import URL

from aftercall.clickhouse import export, monitors
from aftercall.clickhouse.conditions import CallFilter
from aftercall.clickhouse.database import Database
from aftercall.graphql.export_formats import FORMATS
from aftercall.graphql.routes import error_response
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.experiments import VersionKey
from aftercall.schema.session import SessionStatus

log = structlog.get_logger()

# An open call is not final, and importing it would end it.
_ENDED = tuple(status for status in SessionStatus if status is not SessionStatus.OPEN)
_REPEATABLE = ("agent", "version", "status")


def _read_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a date such as 2027-01-02 or 2027-01-02T09:00:00Z") from None


def _read_status(text: str) -> str:
    if (name := text.strip().upper().replace("-", "_")) not in _ENDED:
        raise ValueError(f"{text!r} is not one of {', '.join(_ENDED).lower()}")
    return name


_Time = Annotated[datetime, BeforeValidator(_read_time)]
_AnyCase = BeforeValidator(str.lower)


class _Parameters(BaseModel):
    # A misspelt filter must not export everything.
    model_config = ConfigDict(extra="forbid", str_min_length=1)

    format: Annotated[Literal["jsonl", "csv"], _AnyCase] = "jsonl"
    agent: tuple[str, ...] | None = None
    version: tuple[str, ...] | None = None
    status: tuple[Annotated[SessionStatus, BeforeValidator(_read_status)], ...] = _ENDED
    account: str | None = None
    since: _Time | None = None
    before: _Time | None = None
    goal: str | None = None
    verdict: Annotated[Literal["met", "unmet"], _AnyCase] | None = None
    search: Annotated[str, Field(max_length=200), AfterValidator(str.strip)] | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.version and not self.agent:
            raise ValueError("version: a version belongs to an agent, so name the agent too")
        if self.since and self.before and self.since >= self.before:
            raise ValueError("since: must be earlier than before")
        return self

    @property
    def calls(self) -> CallFilter:
        versions = tuple(VersionKey(agent, label) for agent in self.agent or () for label in self.version or ())
        return CallFilter(
            agent_ids=self.agent,
            versions=versions or None,
            statuses=self.status,
            account_id=self.account,
            started_from=self.since,
            started_before=self.before,
            goal_name=self.goal,
            goal_met=None if self.verdict is None else self.verdict == "met",
            search=self.search,
        )


def routes(db: Database) -> list[web.RouteDef]:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            given = _read(request.rel_url)
            names = {id: monitor.name for id, monitor in (await monitors.current(db)).items()}
        except Rejected as error:
            return error_response(400, str(error))
        except Unavailable as error:
            return error_response(503, str(error))
        format = FORMATS[given.format]
        headers = {
            "Content-Type": format.content_type,
            "Content-Disposition": f'attachment; filename="calls.{given.format}"',
            "Cache-Control": "no-store",
        }
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        try:
            await response.write(format.head)
            async for page in export.pages(db, given.calls):
                await response.write(await asyncio.to_thread(format.write, page, names))
        except Unavailable as error:
            log.error("an export broke off", error=str(error))
            raise  # the connection is dropped before the last chunk, so no client takes a part for the whole
        except ConnectionError:
            pass  # the reader has left
        return response

    return [web.get("/api/export", handle, allow_head=False)]


def _read(url: URL) -> _Parameters:
    query = url.query
    try:
        return _Parameters.model_validate({n: query.getall(n) if n in _REPEATABLE else query[n] for n in query})
    except ValidationError as error:
        problem = error.errors()[0]
        name = "".join(f"{name}: " for name in problem["loc"][:1])
        raise Rejected(f"{name}{problem['msg'].removeprefix('Value error, ')}.") from None
