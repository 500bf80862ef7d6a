"""LiveKit's spans, which tell the conversation when its history was not uploaded.

The model requests are a poor source here: their inputs may be deltas, and their outputs may never have been spoken.
Each `agent_turn` holds what the caller said and what was played back, so the turns are read and put in order of time.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from aftercall.frameworks.client import Client, Label, ModelCalls
from aftercall.frameworks.clients import genai
from aftercall.frameworks.formats import decode, read_text
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.history.transcript import build_transcript
from aftercall.frameworks.messages import ASSISTANT, USER, Exchange, Message, Transcript, speech, tool_call, tool_result
from aftercall.frameworks.metrics.timing import with_speaking_times
from aftercall.frameworks.values import Fields, fields, first, items, latency_ms, parse, text, token_count
from aftercall.schema.calls.evidence import Span
from aftercall.schema.calls.timing import Stage

Timed = tuple[int, Message]
SpansByKey = defaultdict[str, list[Span]]


def _content(span: Span, name: str) -> str:
    """Version 1.8 moved everything personal under `lk.pii.`."""
    return (span.attributes.get(f"lk.pii.{name}") or span.attributes.get(f"lk.{name}", "")).strip()


def _read_span(span: Span) -> Exchange | None:
    if span.name != "llm_request" and "gen_ai.usage.input_tokens" not in span.attributes:
        return None
    return Exchange("", (), (), *genai.tokens(span.attributes))


def _index(spans: Sequence[Span]) -> tuple[SpansByKey, SpansByKey]:
    """The spans by name, and the model's steps by their turn's id."""
    named: SpansByKey = defaultdict(list)
    steps: SpansByKey = defaultdict(list)
    for span in spans:
        named[span.name].append(span)
        if span.name == "llm_node":
            steps[span.parent_id].append(span)
    return named, steps


def _skim(spans: Sequence[Span]) -> str | None:
    named, steps = _index([span for span in spans if span.name in ("agent_turn", "llm_node", "llm_request")])
    turns = named["agent_turn"]
    has_words = any(_content(turn, "user_input") for turn in turns)
    return _system_prompt(turns, steps, named["llm_request"]) if has_words else None


def _transcribe(spans: Sequence[Span], _calls: ModelCalls, _tools: ModelCalls) -> Transcript:
    named, steps = _index(spans)
    turns = named["agent_turn"]
    if not turns:
        return build_transcript([genai.read_exchange(span) for span in named["llm_request"]])
    replies = [reply for turn in turns for reply in _replies(turn, steps[turn.span_id])]
    timeline = [
        *_fixed_speech(turns, steps, replies),
        *_requests(turns, named["user_turn"], named["function_tool"]),
        *((tool.start_ns, _tool(tool)) for tool in _in_order_called(named["function_tool"], named["llm_node"])),
        *replies,
    ]  # Node's clock ticks in milliseconds, so this order settles ties
    timeline.sort(key=lambda timed: timed[0])
    messages = with_speaking_times(timeline, named["user_speaking"], named["agent_speaking"])
    gap = Gap.CUT if _was_cut(messages, named["llm_node"]) else None
    # A speech-to-speech model may answer a caller whose words nothing writes down. Once could be noise.
    if len(named["user_speaking"]) > 1 and len(replies) > 1 and all(m.role is not USER for m in messages):
        gap = Gap.AUDIO
    return Transcript(_system_prompt(turns, steps, named["llm_request"]), messages, gap)


def _was_cut(messages: Sequence[Message], steps: Sequence[Span]) -> bool:
    """Bare text shows no sign of a cut. The last step's context does, and its length is then the limit."""
    context = _content(steps[-1], "chat_ctx") if steps else ""
    at_limit = any(len(message.text) >= len(context) - 1 for message in messages)  # Both have lost outer spaces.
    return at_limit and decode(context) is Gap.CUT


def _system_prompt(turns: Sequence[Span], steps: dict[str, list[Span]], requests: Sequence[Span]) -> str:
    """The agent's instructions at its first step. A request outside any step is the application's own."""
    turn = next((turn for turn in turns if steps[turn.span_id]), None)
    if turn is None:
        return ""
    step = steps[turn.span_id][0]
    if _is_from_node(turn) and _content(turn, "instructions"):  # Node adds one reply's instructions to the agent's
        return configured_prompt(_context(step))
    for request in requests:
        if request.parent_id == step.span_id:
            parts = items(parse(request.attributes.get("gen_ai.system_instructions")))
            return read_text(parts[:1]) or genai.read_exchange(request).system_prompt
    return configured_prompt(_context(step))


def configured_prompt(history: Sequence[Fields]) -> str:
    for item in history:
        if item.get("type") == "agent_config_update" and (prompt := read_text(item.get("instructions"))):
            return prompt
    return ""


def _is_from_node(turn: Span) -> bool:
    return "lk.generation_id" not in turn.attributes


def _context(step: Span) -> list[Fields]:
    return [fields(item) for item in items(fields(parse(_content(step, "chat_ctx"))).get("items"))]


def _requests(turns: Sequence[Span], heard: Sequence[Span], tools: Sequence[Span]) -> Iterator[Timed]:
    """What the caller said or typed. An `agent_turn` repeats the `user_turn` that it answers."""
    heard = [span for span in heard if _content(span, "user_transcript")]
    starts, used_tools = [span.start_ns for span in heard], {tool.parent_id for tool in tools}
    answered = set()
    for turn in turns:
        if not (words := _content(turn, "user_input")):
            continue
        latest = bisect_right(starts, turn.start_ns) - 1
        preemptive = latest >= 0 and turn.start_ns < heard[latest].end_ns
        if not preemptive or _content(turn, "response.text") or turn.span_id in used_tools:
            answered.add(latest)
            yield turn.start_ns, Message(USER, words)
    for index, span in enumerate(heard):
        if index not in answered:
            yield span.end_ns, Message(USER, _content(span, "user_transcript"))


def _replies(turn: Span, steps: Sequence[Span]) -> list[Timed]:
    """Python 1.8 has one turn for a whole tool round trip and keeps only its last words. The steps have the rest."""
    steps = steps[-(token_count(turn.attributes.get("lk.generation_count")) or 1) :]  # earlier ones were discarded
    spoken = [(step, words) for step in steps[:-1] if (words := _content(step, "response.text"))]
    last_step, last_words = steps[-1] if steps else turn, _content(turn, "response.text")
    left_over = spoken and spoken[-1][1] == last_words != _content(last_step, "response.text")
    if last_words and not left_over:
        spoken.append((last_step, last_words))
    replies: list[Timed] = []
    for step, words in spoken:
        end_to_end = None if replies else turn.attributes.get("lk.e2e_latency")
        wait = latency_ms(end_to_end or step.attributes.get("lk.response.ttft"))
        interrupted = step is last_step and turn.attributes.get("lk.interrupted") == "true"
        replies.append((step.start_ns, Message(ASSISTANT, words, interrupted=interrupted, latency_ms=wait)))
    return replies


def _fixed_speech(turns: Sequence[Span], steps: dict[str, list[Span]], replies: Sequence[Timed]) -> Iterator[Timed]:
    """Node makes no span for `session.say()`, so those words show only in the next step's chat context."""
    known = set(speech(message for _, message in replies))
    seen: set[str] = set()
    for turn in filter(_is_from_node, turns):
        for step in steps[turn.span_id]:
            for item in _latest_replies(step):
                words, item_id = read_text(item.get("content")).strip(), str(item.get("id"))
                if words and words not in known and item_id not in seen:
                    seen.add(item_id)
                    yield turn.start_ns, Message(ASSISTANT, words, interrupted=item.get("interrupted") is True)


def _latest_replies(step: Span) -> list[Fields]:
    """The assistant's messages in a step's context, since the caller's last message but one."""
    context = _context(step)
    requests = [index for index, item in enumerate(context) if item.get("role") == "user"]
    recent = context[requests[-2] :] if len(requests) > 1 else context
    return [item for item in recent if item.get("role") == "assistant" and not fields(item.get("extra"))]


def _in_order_called(tools: Sequence[Span], steps: Sequence[Span]) -> list[Span]:
    if len(tools) < 2:
        return list(tools)
    calls = [fields(call) for step in steps for call in items(parse(_content(step, "response.function_calls")))]
    places = {text(first(call, "call_id", "callId")): place for place, call in enumerate(calls)}
    return sorted(tools, key=lambda tool: places.get(tool.attributes.get("gen_ai.tool.call.id", ""), 0))


def _tool(span: Span) -> Message:
    call = tool_call("", _content(span, "function_tool.name"), _content(span, "function_tool.arguments"))
    failed = span.failed or _content(span, "function_tool.is_error") == "true"
    return call.with_result(tool_result("", "", _content(span, "function_tool.output"), failed=failed))


CLIENT = Client(
    name="livekit",
    wrote=lambda span: span.scope == "livekit-agents",
    read_span=_read_span,
    transcribe=_transcribe,
    skim=_skim,
    labels={
        "lk.agent_name": Label.AGENT_ID,
        "lk.agent_label": Label.AGENT_NAME,
        "lk.close_reason": Label.CLOSE_REASON,
        "lk.simulation.enabled": Label.SIMULATED,
    },
    stages={
        "user_turn": {"lk.end_of_turn_delay": Stage.END_OF_TURN, "lk.transcription_delay": Stage.TRANSCRIPTION},
        "llm_node": {"lk.response.ttft": Stage.MODEL},
        "tts_node": {"lk.response.ttfb": Stage.SPEECH},
    },
    content_setting=(
        "Start the LiveKit session with record=True, or, with your own exporter, "
        "pass allow_pii=True to set_tracer_provider and leave redaction off."
    ),
)
