"""Reads when each turn was spoken, and how long each stage of a reply took."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise

from aftercall.frameworks.messages import Message, Timing
from aftercall.frameworks.values import Fields, fields, latency_ms, moment, number
from aftercall.schema.calls.conversation import Role, Turn
from aftercall.schema.calls.evidence import Span
from aftercall.schema.calls.report import MAX_LATENCY_MS, MAX_OFFSET_MS
from aftercall.schema.calls.timing import Latency, Stage, TurnTime
from aftercall.schema.times import from_nanoseconds

_LIVEKIT_STAGES = {
    "end_of_turn_delay": Stage.END_OF_TURN,
    "transcription_delay": Stage.TRANSCRIPTION,
    "llm_node_ttft": Stage.MODEL,
    "tts_node_ttfb": Stage.SPEECH,
}
_REPORT_STAGES = {stage.lower(): stage for stage in Stage if stage is not Stage.REPLY}
TIMING_KEYS = ("metrics", "start_ms", "stages_ms")
"""A message with none of these has no timing."""


def read_timing(message: Fields) -> Timing | None:
    """Of a message in LiveKit's history, or in a report."""
    if metrics := fields(message.get("metrics")):
        waits = [(stage, latency_ms(metrics[key])) for key, stage in _LIVEKIT_STAGES.items() if key in metrics]
        start, end = metrics.get("started_speaking_at"), metrics.get("stopped_speaking_at")
        return Timing(start and moment(start), end and moment(end), _known(waits))
    if "start_ms" in message or "stages_ms" in message:
        stages = fields(message.get("stages_ms"))
        waits = [(stage, number(stages.get(key), MAX_LATENCY_MS)) for key, stage in _REPORT_STAGES.items()]
        start, end = (number(message.get(key), MAX_OFFSET_MS) for key in ("start_ms", "end_ms"))
        return Timing(start, end, _known(waits))
    return None


def _known(waits: Iterable[tuple[Stage, float | None]]) -> tuple[tuple[Stage, float], ...]:
    return tuple((stage, ms) for stage, ms in waits if ms is not None)


def with_speaking_times(
    timeline: Sequence[tuple[int, Message]], caller: Sequence[Span], agent: Sequence[Span]
) -> list[Message]:
    """Each message comes with the nanosecond at which it was written down, and the spans cover each side's speech.

    A caller's words are written down after they are spoken, and an agent's before.
    """
    messages = [message for _, message in timeline]
    for role, spans in ((Role.USER, caller), (Role.ASSISTANT, agent)):
        if starts := [span.start_ns for span in spans]:
            places = [place for place, message in enumerate(messages) if message.role is role]
            cuts = [bisect_left(starts, timeline[place][0]) for place in places]
            cuts = [0, *cuts] if role is Role.USER else [*cuts, len(spans)]
            for place, (first, after) in zip(places, pairwise(cuts), strict=True):
                if first < after:
                    timing = Timing(from_nanoseconds(starts[first]), from_nanoseconds(spans[after - 1].end_ns))
                    messages[place] = messages[place]._replace(timing=timing)
    return messages


def span_latencies(spans: Iterable[Span], stages: Mapping[str, Mapping[str, Stage]]) -> list[Latency]:
    """`stages` names each kind of span, and its attributes that hold seconds."""
    return [
        Latency(stage, ms)
        for span in spans
        if span.name in stages
        for key, stage in stages[span.name].items()
        if (ms := latency_ms(span.attributes.get(key))) is not None
    ]


def latencies(messages: Sequence[Message], others: Iterable[Sequence[Latency]]) -> tuple[Latency, ...]:
    """Sources repeat each other, so a stage comes from the first that has it. A turn holds its own whole wait."""
    found = [
        Latency(stage, ms, turn)
        for turn, message in enumerate(messages, 1)
        if message.timing
        for stage, ms in message.timing.stages
    ]
    for source in filter(None, others):
        known = {latency.stage for latency in found}
        if any(message.latency_ms is not None for message in messages):
            known.add(Stage.REPLY)
        found += (latency for latency in source if latency.stage not in known)
    return tuple(sorted(found, key=lambda each: (not each.turn, each.turn, each.stage)))


def turn_times(messages: Sequence[Message], call_start: datetime) -> Iterator[TurnTime]:
    for turn, message in enumerate(messages, 1):
        if message.timing and (start := since(call_start, message.timing.start)) is not None:
            end = since(call_start, message.timing.end)
            yield TurnTime(turn, start, None if end is None or end < start else end)


def since(call_start: datetime, time: datetime | float | None) -> int | None:
    """In milliseconds."""
    ms = number((time - call_start).total_seconds() * 1000 if isinstance(time, datetime) else time, MAX_OFFSET_MS)
    return None if ms is None else round(ms)


def longest_silence_ms(turns: Sequence[Turn], times: Sequence[TurnTime]) -> int | None:
    """Between two spoken turns. A turn whose end is unknown may have filled the gap after it, so that gap is too."""
    if not times:
        return None
    by_turn = {time.turn: time for time in times}
    gaps = []
    quiet_from = None
    for time in (by_turn.get(place) for place, turn in enumerate(turns, 1) if turn.role is not Role.TOOL):
        if time and quiet_from is not None:
            gaps.append(max(time.start_ms - quiet_from, 0))
        quiet_from = max(time.end_ms, quiet_from or 0) if time and time.end_ms is not None else None
    return max(gaps, default=None)
