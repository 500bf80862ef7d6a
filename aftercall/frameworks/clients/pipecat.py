"""Pipecat. Its `llm` spans carry the history; `stt` and `tts` spans add what no model call saw.

A speech-to-speech model has an `llm_response` span for each reply, with only the words that it answers.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from aftercall.frameworks.client import Client, ModelCalls, in_order
from aftercall.frameworks.clients import genai
from aftercall.frameworks.formats import decode, read_request
from aftercall.frameworks.formats.notes import without_reasoning
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.history.overlap import letters
from aftercall.frameworks.history.transcript import build_transcript
from aftercall.frameworks.messages import ASSISTANT, USER, Exchange, Message, Transcript, speech, tool_call
from aftercall.frameworks.values import fields, first, latency_ms, parse, text
from aftercall.schema.calls.evidence import Attributes, Span
from aftercall.schema.calls.timing import Stage

_BOILERPLATE = "\n\nASYNC TOOL"  # what Pipecat itself adds to the prompt starts here
_REPLIES_IN_FLIGHT = 2  # the words before a tool call may still be playing when the next reply starts
_WORDS_COMPARED = 50
_SHARE_OF_WORDS = 0.7


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    if attributes.get("gen_ai.operation.name") == "execute_tool":
        return genai.read_span(span)
    if span.name == "llm_tool_result":
        call_id, name = attributes.get("tool.call_id", ""), attributes.get("tool.function_name", "")
        run = genai.tool_run(span, call_id, name, None, attributes.get("tool.result"))
        return replace(run, failed=attributes.get("tool.result_status") == "error")
    if span.name == "llm_tool_call":
        return Exchange(outputs=_named_calls(attributes))
    if span.name not in ("llm", "llm_response"):
        return None
    request = attributes.get("input") if "input_modality" in attributes else decode(attributes.get("input"))
    asked = read_request([*map(_settle_result, request)] if isinstance(request, list) else request)
    prompt = (genai.system_instructions(attributes) or asked.system_prompt).partition(_BOILERPLATE)[0]
    wait_ms, interrupted = latency_ms(attributes.get("metrics.ttfb")), attributes.get("llm.interrupted") == "true"
    words = without_reasoning(attributes.get("output", ""))
    cut_short = interrupted and span.name == "llm_response"
    outputs = [Message(ASSISTANT, words, interrupted=cut_short, latency_ms=wait_ms)] if words.strip() else []
    return Exchange(prompt, asked.messages, outputs + _named_calls(attributes), *genai.tokens(attributes), asked.gap)


def _named_calls(attributes: Attributes) -> list[Message]:
    """Pipecat 1.15 names each tool that a speech-to-speech model calls, and gives at most the first one's arguments."""
    if not (names := first(attributes, "tool.all_function_names", "function_calls.all_names")):
        return []
    name, *others = names.split(",")
    call = tool_call(attributes.get("tool.call_id", ""), name, attributes.get("tool.arguments"))
    return [call, *(tool_call("", other, None) for other in others)]


def _settle_result(message: object) -> object:
    """A running tool has a placeholder for a result, and a slow one reports later in a developer's message."""
    if not isinstance(message, dict) or (role := message.get("role")) not in ("tool", "developer"):
        return message
    content = text(message.get("content"))
    if role == "tool" and content == "IN_PROGRESS":
        return None
    if (update := fields(parse(content))).get("type") != "async_tool":
        return message
    if update.get("status") == "running":
        return None
    return {"role": "tool", "tool_call_id": update.get("tool_call_id"), "content": update.get("result")}


def _transcribe(spans: Sequence[Span], calls: ModelCalls, tools: ModelCalls) -> Transcript:
    heard = [span for span in spans if span.name == "stt" and span.attributes.get("transcript", "").strip()]
    voiced = [span for span in spans if span.name == "tts" and span.attributes.get("text", "").strip()]
    calls = _with_turn_latency(_as_far_as_voiced(_without_cues(calls, heard), voiced), spans)
    timeline = in_order(calls, tools, _fixed_speech(voiced, calls), _unanswered(heard, calls))
    transcript = build_transcript(timeline, voice=True)
    only_audio = not heard and any(exchange.gap is Gap.AUDIO for _, exchange in calls)
    return replace(transcript, gap=Gap.AUDIO) if only_audio or _caller_is_unheard(spans, transcript) else transcript


def _caller_is_unheard(spans: Sequence[Span], transcript: Transcript) -> bool:
    """Only the caller's speech starts another turn. Noise may start one, but is not answered again and again."""
    answered_turns = {span.parent_id for span in spans if span.name == "llm_response"}
    return len(answered_turns) > 1 and all(message.role is not USER for message in transcript.messages)


def _without_cues(calls: ModelCalls, heard: Sequence[Span]) -> ModelCalls:
    """A user message from before the caller first spoke is the application's cue, such as "Say hello"."""
    if not calls or not heard or heard[0].start_ns < calls[0][0].start_ns:
        return calls
    cue = calls[0][1].inputs
    if len(cue) != 1 or cue[0].role is not USER or calls[0][0].name != "llm":
        return calls
    return [(span, replace(e, inputs=e.inputs[1:]) if e.inputs[:1] == cue else e) for span, e in calls]


def _as_far_as_voiced(calls: ModelCalls, voiced: Sequence[Span]) -> ModelCalls:
    """No later input tells how much of the last reply was spoken, so synthesis has to."""
    if not calls or not voiced or [message.role for message in calls[-1][1].outputs] != [ASSISTANT]:
        return calls
    span, last = calls[-1]
    playback = [each for each in voiced if each.start_ns >= span.start_ns]
    if not playback:
        last = replace(last, outputs=())
    elif _was_cut(playback[0]):
        last = replace(last, outputs=[replace(last.outputs[0], text=playback[0].attributes["text"], interrupted=True)])
    return [*calls[:-1], (span, last)]


def _was_cut(synthesis: Span) -> bool:
    return synthesis.attributes.get("tts.interrupted") == "true"


def _with_turn_latency(calls: ModelCalls, spans: Sequence[Span]) -> ModelCalls:
    """A turn knows how long the caller waited for its first reply, from end to end."""
    waits = {span.span_id: span.attributes.get("turn.user_bot_latency_seconds") for span in spans}
    timed = []
    for span, exchange in calls:
        if speech(exchange.outputs) and (wait_ms := latency_ms(waits.pop(span.parent_id, None))) is not None:
            reply, *rest = exchange.outputs
            exchange = replace(exchange, outputs=[replace(reply, latency_ms=wait_ms), *rest])
        timed.append((span, exchange))
    return timed


def _fixed_speech(voiced: Sequence[Span], calls: ModelCalls) -> Iterator[tuple[Span, Exchange]]:
    """Speech that no model wrote, such as a greeting."""
    starts = [span.start_ns for span, _ in calls]
    written = [letters(" ".join(speech(exchange.outputs))) for _, exchange in calls]
    for span in voiced:
        words, latest = span.attributes["text"].strip(), bisect_right(starts, span.start_ns)
        if not _is_read_from(words, "".join(written[max(latest - _REPLIES_IN_FLIGHT, 0) : latest])):
            yield span, Exchange(outputs=[Message(ASSISTANT, words, interrupted=_was_cut(span))])


def _is_read_from(words: str, written: str) -> bool:
    """Filters may drop or respell some words on the way to synthesis, so most of them are enough."""
    if letters(words) in written:
        return True
    spoken = words.split()[:_WORDS_COMPARED]
    return sum(letters(word) in written for word in spoken) > _SHARE_OF_WORDS * len(spoken)


def _unanswered(heard: Sequence[Span], calls: ModelCalls) -> Iterator[tuple[Span, Exchange]]:
    """What the caller said after the last input, or all of it when the model takes audio."""
    last_input_ns = max((span.start_ns for span, exchange in calls if exchange.inputs), default=0)
    # A speech-to-speech model may start its reply before the caller's words are written down.
    answering = {(s.parent_id, e.inputs[-1].text.strip()) for s, e in calls if e.inputs and s.name == "llm_response"}
    for span in heard:
        words = span.attributes["transcript"].strip()
        if span.start_ns > last_input_ns and (span.parent_id, words) not in answering:
            yield span, Exchange(outputs=[Message(USER, words)])


CLIENT = Client(
    name="pipecat",
    wrote=lambda span: span.scope in ("pipecat", "pipecat.turn"),
    read_span=_read_span,
    transcribe=_transcribe,
    stages={
        "stt": {"metrics.ttfb": Stage.TRANSCRIPTION},
        "llm": {"metrics.ttfb": Stage.MODEL},
        "tts": {"metrics.ttfb": Stage.SPEECH},
    },
)
