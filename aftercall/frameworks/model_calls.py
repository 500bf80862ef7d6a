"""Decides which model calls count: each once, however many libraries traced it, and only those that can be read."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from aftercall.frameworks.client import ModelCalls
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.messages import USER, Exchange, Message, speech
from aftercall.frameworks.nesting import Nesting
from aftercall.schema.calls.evidence import Span

Wrappers = dict[str, list[str]]
"""For each model call's span, the spans that it ran inside, and the earlier traces of that same call."""

_TWINS_APART = 8  # model calls; a bound keeps the work linear
_ABSENT = (Gap.NO_REQUEST, Gap.NO_REPLY)


def find_wrappers(calls: ModelCalls, nesting: Nesting) -> Wrappers:
    """Two libraries that trace one call need not know of each other, so neither span may be the other's parent."""
    wrappers: Wrappers = {}
    running: list[tuple[Span, Exchange]] = []
    for span, exchange in calls:
        running = [call for call in running[-_TWINS_APART:] if call[0].end_ns > span.start_ns]
        outer = [each.span_id for each in nesting.around(span)] if span.parent_id else []
        for other, theirs in running:
            if span.span_id not in wrappers[other.span_id] and _is_same_call(other, theirs, span, exchange):
                outer += [other.span_id, *wrappers[other.span_id][:_TWINS_APART]]
        wrappers[span.span_id] = outer
        running.append((span, exchange))
    return wrappers


def innermost(calls: ModelCalls, wrappers: Wrappers) -> ModelCalls:
    outer = {each for span, _ in calls for each in wrappers[span.span_id]}
    return [call for call in calls if call[0].span_id not in outer] if outer else calls


def best_traces(calls: ModelCalls, wrappers: Wrappers) -> ModelCalls:
    """Each call as its best trace tells it: a whole one, else one with some words, else an empty one."""
    ranked: defaultdict[int, list[tuple[Span, Exchange]]] = defaultdict(list)
    for call in calls:
        ranked[_rank(call[1])].append(call)
    best, *worse = [ranked[rank] for rank in sorted(ranked)] or [[]]
    chosen = list(innermost(best, wrappers))
    for traces in worse:
        ids = {span.span_id for span, _ in chosen}
        outer = {each for id in ids for each in wrappers[id]}
        others = [c for c in traces if c[0].span_id not in outer and ids.isdisjoint(wrappers[c[0].span_id])]
        chosen += innermost(others, wrappers)
    # JavaScript starts spans on whole milliseconds. Of two that tie, the later has the longer history.
    return sorted(chosen, key=lambda call: (call[0].start_ns, len(call[1].inputs)))


def _rank(exchange: Exchange) -> int:
    return 2 if not (exchange.inputs or exchange.outputs) else 1 if exchange.gap else 0


def settle_gaps(calls: ModelCalls) -> tuple[ModelCalls, Gap | None]:
    """The calls to read, and the first gap in them that no later history fills."""
    if not any(exchange.gap for _, exchange in calls):
        return calls, None
    kept: list[tuple[Span, Exchange]] = []
    damaged: list[tuple[Span, Exchange]] = []
    for span, exchange in calls:
        if exchange.gap in _ABSENT and _never_answered(span, exchange):
            exchange = replace(exchange, gap=None)
        if exchange.gap:
            damaged.append((span, exchange))
            continue
        # Logfire sends a streamed call twice: as it starts, and again with its reply.
        damaged = [call for call in damaged if call[1].inputs != exchange.inputs or call[1].gap is not Gap.NO_REPLY]
        if damaged and not _fills(exchange, kept[-1][1] if kept else None):
            kept += damaged
        damaged = []
        kept.append((span, exchange))
    kept += damaged
    return kept, next((exchange.gap for _, exchange in kept if exchange.gap), None)


def _never_answered(span: Span, exchange: Exchange) -> bool:
    """A call that failed or was abandoned has no reply to lose."""
    return not exchange.outputs and (span.failed or exchange.output_tokens == 0)


def _fills(later: Exchange, before: Exchange | None) -> bool:
    """Whether a history holds both sides, and reaches back to the last call that was whole."""
    roles = {message.role for message in later.inputs}
    if USER not in roles or len(roles) < 2:
        return False
    last_known = speech([*before.inputs, *before.outputs])[-1:] if before else []
    return set(last_known) <= set(speech(later.inputs))


def _is_same_call(span: Span, exchange: Exchange, other: Span, theirs: Exchange) -> bool:
    """For two model calls that ran at the same time."""
    ids = span.attributes.get("gen_ai.response.id"), other.attributes.get("gen_ai.response.id")
    if all(ids) and ids[0] == ids[1]:
        return True
    if exchange.outputs and theirs.outputs:
        # One library's two equal answers at one time are two calls, as in a vote.
        alike = span.scope != other.scope or span.name != other.name
        return alike and _gist(exchange.outputs) == _gist(theirs.outputs)
    if span.scope == other.scope or all(ids):
        return False
    counts = exchange.output_tokens, theirs.output_tokens
    return counts[0] == counts[1] or None in counts


def _gist(outputs: Sequence[Message]) -> list[str]:
    return speech(outputs) or [message.tool_name for message in outputs]
