"""Which call a piece belongs to, when the pieces of its trace do not all name the same one."""

from collections.abc import Mapping

from aftercall.clickhouse.telemetry.marks import MixedTrace, TraceTouch
from aftercall.schema.calls.evidence import Span


def owners(trace: MixedTrace) -> set[str]:
    """The calls named by the best kind of id. A model trace that names none is a provisional call of its own."""
    named = [claim for claim in trace.claims if claim.session_id]
    if not named:
        return {trace.trace_id}
    best = min(claim.rank for claim in named)
    return {claim.session_id for claim in named if claim.rank == best}


def outranked(trace: MixedTrace) -> set[str]:
    """Calls that this trace may have been filed under before a better id arrived."""
    filed = {claim.session_id or trace.trace_id for claim in trace.claims if claim.session_id or claim.is_model}
    return filed - owners(trace)


def affected_owners(trace: MixedTrace, touches: list[TraceTouch]) -> set[str]:
    """The owners whose pieces may have changed. A worker's long trace can hold thousands that have not."""
    found = owners(trace)
    # A second owner takes pieces from the first, which had them all.
    if len(found) - sum(touch.session_id in found for touch in touches) <= 1:
        return found
    loose = [touch for touch in touches if touch.session_id not in found]
    return (found & {touch.session_id for touch in touches}) | {
        claim.session_id
        for claim in trace.claims
        if claim.session_id in found and any(t.start_ns <= claim.end_ns and t.end_ns >= claim.start_ns for t in loose)
    }


def owner_of(named: str, span_id: str, trace_owners: set[str], spans: Mapping[str, Span]) -> str | None:
    """In a trace that several calls share, a piece goes to the nearest span above it that names one of them."""
    if named in trace_owners:
        return named
    if len(trace_owners) == 1:
        return next(iter(trace_owners))
    climbed = set()
    while span_id in spans and span_id not in climbed:
        if spans[span_id].session_id in trace_owners:
            return spans[span_id].session_id
        climbed.add(span_id)
        span_id = spans[span_id].parent_id
    return None
