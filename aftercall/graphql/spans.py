"""The spans of a call."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

import strawberry

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.telemetry import evidence as stored
from aftercall.graphql.context import Info
from aftercall.graphql.pages import Connection, Page
from aftercall.schema import evidence
from aftercall.schema.errors import Rejected
from aftercall.schema.times import from_nanoseconds

MAX_SPANS_PAGE = 2_000


@strawberry.type
class Attribute:
    key: str
    value: str


def _attributes(values: evidence.Attributes) -> list[Attribute]:
    return [Attribute(key=key, value=value) for key, value in values.items()]


@strawberry.type
class SpanEvent:
    name: str
    at: datetime
    attributes: list[Attribute]


@strawberry.type
class Span:
    stored: strawberry.Private[evidence.Span]
    trace_id: str
    span_id: str
    parent_span_id: str | None
    name: str
    scope: str
    started_at: datetime
    duration_ms: float
    failed: bool
    status_message: str | None

    @classmethod
    def of(cls, span: evidence.Span) -> Self:
        return cls(
            stored=span,
            trace_id=span.trace_id,
            span_id=span.span_id,
            parent_span_id=span.parent_id or None,
            name=span.name,
            scope=span.scope,
            started_at=from_nanoseconds(span.start_ns),
            duration_ms=(span.end_ns - span.start_ns) / 1e6,
            failed=span.failed,
            status_message=span.status_message or None,
        )

    @strawberry.field
    def attributes(self) -> list[Attribute]:
        return _attributes(self.stored.attributes)

    @strawberry.field
    def resource_attributes(self) -> list[Attribute]:
        return _attributes(self.stored.resource)

    @strawberry.field
    def events(self) -> list[SpanEvent]:
        return [
            SpanEvent(name=event.name, at=from_nanoseconds(event.time_ns), attributes=_attributes(event.attributes))
            for event in self.stored.events
        ]


async def spans_page(info: Info, session_id: str, first: int, after: str | None) -> Connection[Span]:
    page = Page(info, first, after, tuple[int, int, str, str], most=MAX_SPANS_PAGE)
    spans = await info.context.load(_spans_of, session_id) or []
    return page.of([span for span in spans if not page.after or _position(span) > page.after], Span.of, _position)


async def _spans_of(db: Database, session_ids: Sequence[str]) -> dict[str, list[evidence.Span]]:
    locations = await stored.locate(db, session_ids)
    if sum(location.size for location in locations) > stored.MAX_CALL_BYTES:
        raise Rejected(f"These calls hold over {stored.MAX_CALL_BYTES >> 20} MiB of spans. Ask for fewer at once.")
    for batch in stored.batches(locations):
        await stored.refuse_if_too_large(db, batch)
    return {call.session_id: call.spans for call in await stored.gather(db, locations)} if locations else {}


def _position(span: evidence.Span) -> tuple[int, int, str, str]:
    return span.start_ns, span.end_ns, span.span_id, span.trace_id
