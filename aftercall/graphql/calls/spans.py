"""The spans of a call."""

from datetime import datetime
from typing import Any, Self

import strawberry

from aftercall.graphql.fields import Info, Mirror
from aftercall.graphql.pages import Connection, Page
from aftercall.schema.calls import evidence
from aftercall.schema.times import from_nanoseconds
from aftercall.service.calls import sessions as service

MAX_SPANS_PAGE = 2_000


@strawberry.type
class Attribute:
    key: str
    value: str


def attribute_list(values: evidence.Attributes) -> list[Attribute]:
    return [Attribute(key=key, value=value) for key, value in values.items()]


@strawberry.type
class SpanEvent:
    name: str
    at: datetime
    attributes: list[Attribute]


@strawberry.type
class Span(Mirror):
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
    def of(cls, span: evidence.Span, /, **_: Any) -> Self:
        times = {"started_at": from_nanoseconds(span.start_ns), "duration_ms": (span.end_ns - span.start_ns) / 1e6}
        return super().of(span, parent_span_id=span.parent_id or None, **times)

    @strawberry.field
    def attributes(self) -> list[Attribute]:
        return attribute_list(self.stored.attributes)

    @strawberry.field
    def resource_attributes(self) -> list[Attribute]:
        return attribute_list(self.stored.resource)

    @strawberry.field
    def events(self) -> list[SpanEvent]:
        return [
            SpanEvent(name=event.name, at=from_nanoseconds(event.time_ns), attributes=attribute_list(event.attributes))
            for event in self.stored.events
        ]


async def spans_page(info: Info, session_id: str, first: int, after: str | None) -> Connection[Span]:
    page = Page(info, first, after, tuple[int, int, str, str], most=MAX_SPANS_PAGE)
    spans = await service.spans(info.context, session_id)
    return page.of([span for span in spans if not page.after or _position(span) > page.after], Span.of, _position)


def _position(span: evidence.Span) -> tuple[int, int, str, str]:
    return span.start_ns, span.end_ns, span.span_id, span.trace_id
