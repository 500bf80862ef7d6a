"""Pipecat. Its `llm` spans carry the history; `stt` and `tts` spans add what no model call saw.

A speech-to-speech model has an `llm_response` span for each reply, with only the words that it answers.
"""

import re
from bisect import bisect_right
from collections import defaultdict, deque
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
from aftercall.frameworks.values import fields, first, latency_ms, parse, text, token_count
from aftercall.schema.calls.evidence import Attributes, Span
from aftercall.schema.calls.timing import Stage

_BOILERPLATE = "\n\nASYNC TOOL"  # what Pipecat itself adds to the prompt starts here
# With Gemini Live, Pipecat cuts these short.
_LONGEST_PROMPT, _LONGEST_ARGUMENTS, _LONGEST_RESULT = 500, 1000, 2000
_HANGS_UP = re.compile(r"(end|terminate)_?(the_)?(call|conversation|session)|hang_?up", re.IGNORECASE)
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
        failed = attributes.get("tool.result_status") == "error"
        return replace(run, failed=failed, result_cut=len(run.text) > _LONGEST_RESULT and run.text.endswith("..."))
    if span.name == "llm_tool_call":
        return Exchange(outputs=_named_calls(attributes))
    if span.name not in ("llm", "llm_response"):
        return None
    asked = _read_input(attributes)
    prompt = (genai.system_instructions(attributes) or asked.system_prompt).partition(_BOILERPLATE)[0]
    wait_ms, interrupted = latency_ms(attributes.get("metrics.ttfb")), attributes.get("llm.interrupted") == "true"
    words = without_reasoning(attributes.get("output", ""))
    cut_short = interrupted and span.name == "llm_response"
    outputs = [Message(ASSISTANT, words, interrupted=cut_short, latency_ms=wait_ms)] if words.strip() else []
    return Exchange(prompt, asked.messages, outputs + _named_calls(attributes), *genai.tokens(attributes), asked.gap)


def _read_input(attributes: Attributes) -> Transcript:
    request = attributes.get("input") if "input_modality" in attributes else decode(attributes.get("input"))
    return read_request([*map(_settle_result, request)] if isinstance(request, list) else request)


def _named_calls(attributes: Attributes) -> list[Message]:
    """Pipecat 1.15 names each tool that a speech-to-speech model calls, and gives at most the first one's arguments."""
    if not (names := first(attributes, "tool.all_function_names", "function_calls.all_names")):
        return []
    # A tool that hangs up has no later request to show its arguments, and they say nothing about the call.
    calls = [
        replace(tool_call("", name, None), arguments_lost=not _HANGS_UP.fullmatch(name)) for name in names.split(",")
    ]
    calls[0] = replace(calls[0], call_id=attributes.get("tool.call_id", ""))
    if (arguments := attributes.get("tool.arguments")) and len(arguments) <= _LONGEST_ARGUMENTS:
        calls[0] = replace(calls[0], arguments=arguments, arguments_lost=False)
    return calls


def _with_tools_from_context(calls: ModelCalls, spans: Sequence[Span]) -> ModelCalls:
    """The request that follows a tool's run has the whole context, with the arguments that the reply's span lacks."""
    if not calls or not (requests := [span for span in spans if span.name == "llm_request"]):
        return calls
    told: dict[str, Message] = {}
    preloaded: set[str] = set()
    for request in requests:
        tools = {m.call_id: m for m in _read_input(request.attributes).messages if m.called}
        told |= {id: told[id].with_result(tool) if id in told else tool for id, tool in tools.items()}
        if request.start_ns < calls[0][0].start_ns:
            preloaded.update(tools)
    by_name: defaultdict[str, deque[Message]] = defaultdict(deque)
    for id, tool in told.items():
        if id not in preloaded:
            by_name[tool.tool_name].append(tool)

    def filled(output: Message) -> Message:
        known = by_name[output.tool_name] if output.called and output.arguments is None else None
        return known.popleft() if known else output

    return [(span, replace(exchange, outputs=[*map(filled, exchange.outputs)])) for span, exchange in calls]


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
    calls = _with_tools_from_context(_without_cues(calls, heard), spans)
    calls = _with_turn_latency(_as_far_as_voiced(calls, voiced), spans)
    timeline = in_order(calls, tools, _fixed_speech(voiced, calls), _unanswered(heard, calls))
    transcript = build_transcript(timeline, voice=True)
    only_audio = not heard and any(exchange.gap is Gap.AUDIO for _, exchange in calls)
    gap = Gap.AUDIO if only_audio else _sign_of_an_unheard_caller(spans, transcript) or transcript.gap
    return Transcript(transcript.system_prompt or _prompt_at_setup(spans), transcript.messages, gap)


def _prompt_at_setup(spans: Sequence[Span]) -> str:
    """One that was cut short is left out, since its fingerprint would miss later edits."""
    prompts = (genai.system_instructions(span.attributes) for span in spans if span.name == "llm_setup")
    return next((prompt for prompt in prompts if 0 < len(prompt) < _LONGEST_PROMPT), "").partition(_BOILERPLATE)[0]


def _sign_of_an_unheard_caller(spans: Sequence[Span], transcript: Transcript) -> Gap | None:
    if any(message.role is USER for message in transcript.messages):
        return None
    replies = [span for span in spans if span.name == "llm_response"]
    # Gemini Live tells Pipecat of no turns, so all of its replies have one parent.
    if gemini := [reply.attributes for reply in replies if "turn_complete" in reply.attributes]:
        took_audio = token_count(gemini[0].get("gen_ai.usage.audio.input_tokens"))
        return Gap.UNTRACED_CALLER if len(gemini) > 1 or took_audio else None
    # Only the caller's speech starts another turn. Noise may start one, but is not answered again and again.
    return Gap.AUDIO if len({reply.parent_id for reply in replies}) > 1 else None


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
