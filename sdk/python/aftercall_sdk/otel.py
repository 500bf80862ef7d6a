"""Goals for any agent that is traced with OpenTelemetry."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import cast

from opentelemetry import context
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.trace import Span, Tracer, get_current_span
from opentelemetry.util.types import AttributeValue

from ._ending import ending_tags
from ._tags import Dimensions, Goal, call_tags, require_text

__all__ = ["CallTagger", "Goal", "note_ending", "tag_call"]

_Attributes = dict[str, AttributeValue]

_ID, _TAGS = "session.id", "session.tags"
# A context value stays in this process. Baggage would carry the goals to every host that the agent calls.
_CURRENT_CALL = context.create_key("aftercall.call")


@contextmanager
def tag_call(
    tracer: Tracer,
    session_id: str,
    *,
    agent_id: str,
    prompt_version: str | None = None,
    goals: Iterable[Goal] = (),
    account_id: str | None = None,
    agent_name: str | None = None,
    dimensions: Dimensions | None = None,
    scenario: str | None = None,
) -> Iterator[Span]:
    """Open a span that makes everything traced inside it part of one call. Blocks with one id join into one call.

    Raises `ValueError` for an empty value, or two goals with one name.
    """
    require_text("session_id", session_id)
    tags = call_tags(
        agent_id=agent_id,
        prompt_version=prompt_version,
        goals=goals,
        account_id=account_id,
        agent_name=agent_name,
        dimensions=dimensions,
        scenario=scenario,
    )
    attributes: _Attributes = {_ID: session_id, _TAGS: tags}
    token = context.attach(context.set_value(_CURRENT_CALL, attributes))
    try:
        with tracer.start_as_current_span("call", attributes=attributes) as span:
            yield span
    finally:
        context.detach(token)


def note_ending(tracer: Tracer, reason: str | None = None, *, cost_usd: float | None = None) -> None:
    """Say, from inside `tag_call`, how the call ended or what it cost. Raises `ValueError` as `ending_tags` does."""
    tags = ending_tags(reason, cost_usd=cost_usd)
    with tracer.start_as_current_span("call ending") as span:
        span.set_attribute(_TAGS, tags)  # after the start, at which `CallTagger` writes the call's own


class CallTagger(SpanProcessor):
    """Copies the call's id and tags onto each span that starts inside `tag_call`, whichever library starts it.

    Without it, a call is nameless until its block ends, and calls that share a trace cannot be told apart.
    """

    def on_start(self, span: Span, parent_context: context.Context | None = None) -> None:
        call = (
            context.get_value(_CURRENT_CALL, parent_context)
            # Work can continue one of the call's spans from a task or thread outside the block.
            or _call_of(get_current_span(parent_context))
            # A library that starts a trace of its own passes an empty context, while still inside the block.
            or context.get_value(_CURRENT_CALL)
        )
        if call:
            span.set_attributes(cast(_Attributes, call))

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        # In older SDKs the base class returns None, which stops the provider from flushing later processors.
        return True


def _call_of(span: object) -> _Attributes | None:
    attributes = span.attributes if isinstance(span, ReadableSpan) else None
    if attributes and _ID in attributes and _TAGS in attributes:
        return {_ID: attributes[_ID], _TAGS: attributes[_TAGS]}
    return None
