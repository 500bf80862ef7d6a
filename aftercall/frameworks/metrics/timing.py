"""Reads when each turn was spoken, and how long each stage of a reply took."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from operator import attrgetter

from msgspec.structs import replace

from aftercall.frameworks.messages import ASSISTANT, TOOL, USER, Message, Timing
from aftercall.frameworks.values import Fields, epoch_ms, fields, latency_ms, number
from aftercall.schema.calls.conversation import Turn
from aftercall.schema.calls.evidence import Span
from aftercall.schema.calls.report import MAX_LATENCY_MS, MAX_OFFSET_MS
from aftercall.schema.calls.timing import Latency, Stage, TurnTime

# Both are in the order of their stages' names, which is the order of a turn's latencies.
_LIVEKIT_STAGES = (
    ("end_of_turn_delay", Stage.END_OF_TURN),
    ("llm_node_ttft", Stage.MODEL),
    ("tts_node_ttfb", Stage.SPEECH),
    ("transcription_delay", Stage.TRANSCRIPTION),
)
_REPORT_STAGES = [(stage.lower(), stage) for stage in sorted(Stage) if stage is not Stage.REPLY]


def livekit_timing(metrics: Fields) -> Timing:
    waits = []
    for key, stage in _LIVEKIT_STAGES:
        if key in metrics and (ms := latency_ms(metrics[key])) is not None:
            waits.append((stage, ms))
    if not (start := metrics.get("started_speaking_at")):
        return Timing(None, None, True, waits)
    return Timing(epoch_ms(start), epoch_ms(metrics.get("stopped_speaking_at")), True, waits)


def reported_timing(message: Fields) -> Timing | None:
    if "start_ms" not in message and "stages_ms" not in message:
        return None
    stages = fields(message.get("stages_ms"))
    waits = [
        (stage, ms) for key, stage in _REPORT_STAGES if (ms := number(stages.get(key), MAX_LATENCY_MS)) is not None
    ]
    start, end = number(message.get("start_ms"), MAX_OFFSET_MS), number(message.get("end_ms"), MAX_OFFSET_MS)
    return Timing(start, end, False, waits)


def with_speaking_times(
    timeline: Sequence[tuple[int, Message]], caller: Sequence[Span], agent: Sequence[Span]
) -> list[Message]:
    """Each message comes with the nanosecond at which it was written down, and the spans cover each side's speech.

    A caller's words are written down after they are spoken, and an agent's before.
    """
    messages = [message for _, message in timeline]
    for role, spans in ((USER, caller), (ASSISTANT, agent)):
        if starts := [span.start_ns for span in spans]:
            places = [place for place, message in enumerate(messages) if message.role is role]
            cuts = [bisect_left(starts, timeline[place][0]) for place in places]
            cuts = [0, *cuts] if role is USER else [*cuts, len(spans)]
            for place, (first, after) in zip(places, pairwise(cuts), strict=True):
                if first < after:
                    timing = Timing(starts[first] / 1e6, spans[after - 1].end_ns / 1e6, since_epoch=True)
                    messages[place] = replace(messages[place], timing=timing)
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
    of_turns = [
        Latency(stage, ms, turn)
        for turn, message in enumerate(messages, 1)
        if message.timing
        for stage, ms in message.timing.stages
    ]
    of_call: list[Latency] = []
    for source in filter(None, others):
        known = {latency.stage for latency in of_turns + of_call}
        if any(message.latency_ms is not None for message in messages):
            known.add(Stage.REPLY)
        of_call += [latency for latency in source if latency.stage not in known]
        of_call.sort(key=attrgetter("stage"))
    return (*of_turns, *of_call)


def turn_times(messages: Sequence[Message], call_start: datetime) -> tuple[TurnTime, ...]:
    times = []
    start_since_epoch = call_start.timestamp() * 1000
    for turn, message in enumerate(messages, 1):
        if (timing := message.timing) and timing.start_ms is not None:
            origin = start_since_epoch if timing.since_epoch else 0.0
            start, end = timing.start_ms - origin, -1.0 if timing.end_ms is None else timing.end_ms - origin
            if 0.0 <= start <= MAX_OFFSET_MS:
                times.append(TurnTime(turn, round(start), round(end) if start <= end <= MAX_OFFSET_MS else None))
    return tuple(times)


def since(call_start: datetime, time: datetime | float | None) -> int | None:
    """The milliseconds from the call's start to that time. A number is taken to be such an offset already."""
    ms = number((time - call_start).total_seconds() * 1000 if isinstance(time, datetime) else time, MAX_OFFSET_MS)
    return None if ms is None else round(ms)


def longest_silence_ms(turns: Sequence[Turn], times: Sequence[TurnTime]) -> int | None:
    """Between two spoken turns. A turn whose end is unknown may have filled the gap after it, so that gap is too."""
    longest = None
    last_turn = quiet_from = 0
    for time in times:
        if last_turn and _only_tools(turns[last_turn : time.turn - 1]):
            longest = max(time.start_ms - quiet_from, longest or 0)
        else:
            quiet_from = 0
        if time.end_ms is None:
            last_turn = 0
        else:
            last_turn, quiet_from = time.turn, time.end_ms if time.end_ms > quiet_from else quiet_from
    return longest


def _only_tools(turns: Sequence[Turn]) -> bool:
    return not turns or (turns[0].role is TOOL and all(turn.role is TOOL for turn in turns))
