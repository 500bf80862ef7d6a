"""Pipecat. Its `llm` spans carry the history; `stt` and `tts` spans add what no model call saw."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from aftercall.frameworks.chat_formats import read_request
from aftercall.frameworks.client import Client, ModelCalls
from aftercall.frameworks.clients import genai
from aftercall.frameworks.messages import Exchange, Message, Transcript, speech
from aftercall.frameworks.overlap import letters
from aftercall.frameworks.transcript import build_transcript
from aftercall.frameworks.values import latency_ms, parse
from aftercall.schema.conversation import Role
from aftercall.schema.evidence import Span

_STILL_RUNNING = "IN_PROGRESS"
_REPLIES_IN_FLIGHT = 2  # the words before a tool call may still be playing when the next reply starts
_SHARE_OF_WORDS = 0.7


def _read_span(span: Span) -> Exchange | None:
    if span.name not in ("llm", "llm_response"):
        return None
    attributes = span.attributes
    prompt, inputs = read_request(parse(attributes.get("input")))
    inputs = [m._replace(text="", answered=False) if m.answered and m.text == _STILL_RUNNING else m for m in inputs]
    words, wait_ms = attributes.get("output", ""), latency_ms(attributes.get("metrics.ttfb"))
    outputs = [Message(Role.ASSISTANT, words, latency_ms=wait_ms)] if words.strip() else []
    return Exchange(genai.system_instructions(attributes) or prompt, inputs, outputs, *genai.tokens(attributes))


def _transcribe(spans: Sequence[Span], calls: ModelCalls) -> Transcript:
    exchanges = _with_turn_latency(spans, calls)
    last_call_ns = max((span.start_ns for span, exchange in calls if exchange.inputs), default=0)
    timeline = [*exchanges, *_fixed_speech(spans, calls), *_unanswered(spans, last_call_ns)]
    timeline.sort(key=lambda timed: timed[0])
    return build_transcript([exchange for _, exchange in timeline], voice=True)


def _with_turn_latency(spans: Sequence[Span], calls: ModelCalls) -> Iterator[tuple[int, Exchange]]:
    """A turn knows how long the caller waited for its first reply, from end to end."""
    waits = {span.span_id: span.attributes.get("turn.user_bot_latency_seconds") for span in spans}
    for span, exchange in calls:
        wait_ms = latency_ms(waits.pop(span.parent_id, None)) if exchange.outputs else None
        if wait_ms is not None:
            exchange = exchange._replace(outputs=genai.timed(exchange.outputs, span, wait_ms))
        yield span.start_ns, exchange


def _fixed_speech(spans: Sequence[Span], calls: ModelCalls) -> Iterator[tuple[int, Exchange]]:
    """Speech that no model wrote, such as a greeting."""
    starts = [span.start_ns for span, _ in calls]
    written = [letters(" ".join(speech(exchange.outputs))) for _, exchange in calls]
    for span in spans:
        if span.name == "tts" and (words := span.attributes.get("text", "").strip()):
            latest = bisect_right(starts, span.start_ns)
            if not _is_read_from(words, written[max(latest - _REPLIES_IN_FLIGHT, 0) : latest]):
                reply = Message(Role.ASSISTANT, words, interrupted=span.attributes.get("tts.interrupted") == "true")
                yield span.start_ns, Exchange(outputs=[reply])


def _is_read_from(words: str, replies: Sequence[str]) -> bool:
    """Filters may drop or respell some words on the way to synthesis, so most of them are enough."""
    written, spoken = "".join(replies), words.split()
    return sum(letters(word) in written for word in spoken) > _SHARE_OF_WORDS * len(spoken)


def _unanswered(spans: Sequence[Span], last_call_ns: int) -> Iterator[tuple[int, Exchange]]:
    """What the caller said after the last model call, or all of it when the model takes audio."""
    for span in spans:
        if (
            span.name == "stt"
            and span.start_ns > last_call_ns
            and (words := span.attributes.get("transcript", "").strip())
        ):
            yield span.start_ns, Exchange(outputs=[Message(Role.USER, words)])


CLIENT = Client(
    name="pipecat",
    wrote=lambda span: span.scope in ("pipecat", "pipecat.turn"),
    read_span=_read_span,
    transcribe=_transcribe,
)
