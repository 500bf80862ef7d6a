"""Which spans ran inside which."""

from collections.abc import Iterator, Sequence

from aftercall.schema.calls.evidence import Span

_DEEPEST = 32  # ids come from the client, so parents may form a loop


class Nesting:
    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = {span.span_id: span for span in spans if span.span_id}

    def around(self, span: Span) -> Iterator[Span]:
        """The ancestors that were still running when the span started, nearest first."""
        parent = self._spans.get(span.parent_id)
        for _ in range(_DEEPEST):
            if parent is None or parent is span:
                return
            if parent.end_ns > span.start_ns:
                yield parent
            parent = self._spans.get(parent.parent_id)
