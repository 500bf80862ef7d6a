"""Spans that the captures do not cover: plain OTLP, other providers' formats and the edges of a voice call."""

import json
from dataclasses import replace

import pytest

from aftercall.frameworks import rebuild
from aftercall.frameworks.formats import read_request
from aftercall.frameworks.messages import to_turns
from aftercall.schema.calls.conversation import MAX_ID_BYTES, Goal, Role, Turn
from tests.frameworks.captures import RECEIVED_AT, evidence
from tests.frameworks.pieces import chat, from_spans, span, texts

TOKENS = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 2}


def test_no_evidence_makes_an_empty_call():
    call = rebuild(evidence())

    assert (call.agent_id, call.turns, call.input_tokens, call.started_at) == ("", (), None, RECEIVED_AT)


def test_plain_spans_take_tags_from_themselves_and_their_resource():
    resource = {"session.tags": '["account_id:acme"]', "service.name": "ferries"}

    call = from_spans(span(0, {"session.tags": "goal:a:One tag"}, resource=resource), span(2, {}))

    assert (call.agent_id, call.account_id, call.goals) == ("ferries", "acme", (Goal("a", "One tag"),))
    assert ((call.ended_at - call.started_at).total_seconds(), call.span_count) == (2.5, 2)
    assert (call.framework, call.content_hint) == ("otlp", "")


@pytest.mark.parametrize(
    ("attributes", "agent_id"),
    [
        ([{"gen_ai.agent.name": "a"}, {"session.tags": ["agent_id:z"]}, {"session.tags": ["agent_id:b"]}], "z"),
        ([{"gen_ai.agent.name": "triage"}, {"gen_ai.agent.name": "billing"}], "triage"),
        ([{"langfuse.trace.metadata.agent_id": '"quoted"'}], "quoted"),
        ([{"gen_ai.agent.name": "a" + "é" * MAX_ID_BYTES}], "a" + "é" * 255),
        ([{}], "unknown"),
    ],
)
def test_the_agent(attributes, agent_id):
    resource = {"service.name": "unknown_service:python"}

    assert from_spans(*(span(n, each, resource=resource) for n, each in enumerate(attributes))).agent_id == agent_id


def test_an_absurd_time_is_ignored():
    sound = span(0, {})

    call = from_spans(sound, span(1, {}, start_ns=0, end_ns=2**64 - 1))

    assert call == replace(from_spans(sound), span_count=2)


def test_a_model_call_that_was_traced_twice_counts_once():
    outer = span(0, chat("Hi", "Hello", **TOKENS))

    with_content = from_spans(outer, span(0.1, chat("Hi", "Hello", **TOKENS), parent_id="0"))
    without = from_spans(outer, span(0.1, {"gen_ai.operation.name": "chat", **TOKENS}, parent_id="0"))

    assert texts(with_content) == texts(without) == ["Hi", "Hello"]
    assert with_content.input_tokens == without.input_tokens == 10


def test_a_model_inside_a_tool_is_paid_for_but_not_heard():
    call = {"type": "tool_call", "id": "1", "name": "research"}
    asks = chat("Hi", "", **TOKENS) | {"gen_ai.output.messages": [{"role": "assistant", "parts": [call]}]}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": "1"}

    result = from_spans(
        span(0, asks),
        span(1, tool, failed=True, status_message="timed out"),
        span(1.1, chat("Look it up", "Looking", **TOKENS), parent_id="1"),
    )

    assert result.turns == (Turn(Role.USER, "Hi"), Turn(Role.TOOL, "timed out", "research", "{}", tool_failed=True))
    assert result.input_tokens == 20


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "find", "input": {"a": 1}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": [{"text": "ok"}]}]},
        ),
        (
            {"role": "model", "parts": [{"function_call": {"name": "find", "args": {"a": 1}}}]},
            {"role": "user", "parts": [{"function_response": {"name": "find", "response": "ok"}}]},
        ),
        (
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "find", "input": {"a": 1}}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "ok"}]}}]},
        ),
        (
            {"type": "function_call", "id": "fc_1", "call_id": "1", "name": "find", "arguments": '{"a": 1}'},
            {"type": "function_call_output", "call_id": "1", "output": "ok"},
        ),
    ],
    ids=["Anthropic", "Gemini", "Bedrock", "OpenAI Responses"],
)
def test_other_providers_formats(call, result):
    thinking = {"role": "assistant", "content": [{"type": "reasoning", "text": "Hm"}]}

    chat = read_request({"system": "Be brief.", "messages": ["Hi", thinking, call, result]})

    assert (chat.system_prompt, to_turns(chat.messages)) == (
        "Be brief.",
        (Turn(Role.USER, "Hi"), Turn(Role.TOOL, "ok", "find", '{"a":1}')),
    )


def test_openllmetrys_numbered_messages():
    attributes = {"llm.request.type": "chat", "gen_ai.completion.0.content": "11", "gen_ai.usage.prompt_tokens": 5}
    for n in reversed(range(11)):
        attributes |= {f"gen_ai.prompt.{n}.role": ("user", "assistant")[n % 2], f"gen_ai.prompt.{n}.content": str(n)}

    call = from_spans(span(0, attributes))

    assert (texts(call), call.input_tokens) == ([str(n) for n in range(12)], 5)


@pytest.mark.parametrize("reply", ['{"content": "JSON"}', '"Quoted"', "[1, 2]", "42"])
def test_a_streamed_langfuse_reply_may_look_like_json(reply):
    attributes = {"langfuse.observation.input": "Hi", "langfuse.observation.output": reply}

    assert texts(from_spans(span(0, attributes | {"langfuse.observation.type": "generation"}))) == ["Hi", reply]


def pipecat(*steps):
    return from_spans(*(span(n, each, name=name, scope="pipecat") for n, (name, each) in enumerate(steps)))


HI = {"role": "user", "content": "Hi"}
OPENING = ("stt", {"transcript": "Hi"}), ("llm", {"input": [HI], "output": "Hello. Which day?"})
VOICED = ("tts", {"text": "Hello. Which day?"})


def test_a_realtime_tool_call_takes_its_arguments_from_the_tools_own_span():
    run = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund", "gen_ai.tool.call.id": "c1"}
    run |= {"gen_ai.tool.call.arguments": {"order": "17"}, "gen_ai.tool.call.result": "refunded"}
    asked = ("llm_response", {"function_calls.all_names": "refund"})
    tool = pipecat(("stt", {"transcript": "Order 17"}), asked, ("execute_tool", run)).turns[-1]
    assert (tool.tool_name, tool.tool_arguments, tool.text) == ("refund", '{"order":"17"}', "refunded")


def test_pipecat_keeps_what_was_said_after_the_last_model_call():
    call = pipecat(*OPENING, VOICED, ("stt", {"transcript": "Never mind"}), ("tts", {"text": "Goodbye."}))

    assert texts(call) == ["Hi", "Hello. Which day?", "Never mind", "Goodbye."]


def test_pipecat_keeps_only_as_much_of_the_last_reply_as_was_voiced():
    cut = pipecat(*OPENING, ("tts", {"text": "Hello.", "tts.interrupted": "true"}))
    unvoiced = pipecat(("tts", {"text": "Ferries."}), *OPENING)

    assert (cut.turns[-1].text, cut.turns[-1].interrupted) == ("Hello.", True)
    assert texts(unvoiced) == ["Ferries.", "Hi"]


def test_pipecats_speech_to_speech_model_has_a_span_for_each_reply_and_tool():
    refund = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.result": '"done"',
    }

    call = pipecat(
        ("llm_response", {"input": "yes", "input_modality": "AUDIO"}),
        ("llm_tool_call", refund),
        ("llm_response", {"output": "Refunded. Any", "llm.interrupted": "true"}),
        ("llm_response", {"input": "yes", "input_modality": "AUDIO", "output": "Go on."}),
        ("stt", {"transcript": "yes"}),
    )

    assert texts(call) == ["yes", "done", "Refunded. Any", "yes", "Go on."]
    assert (call.turns[1].tool_name, call.turns[2].interrupted, call.content_hint) == ("refund", True, "")


def test_an_older_pipecat_names_the_tools_of_a_speech_to_speech_model():
    call = pipecat(
        ("stt", {"transcript": "Hi"}),
        ("llm_tool_call", {"tool.all_function_names": "find,pay", "tool.call_id": "1", "tool.arguments": {"a": 1}}),
        ("llm_tool_result", {"tool.call_id": "2", "tool.function_name": "pay", "tool.result_status": "error"}),
        ("llm_tool_result", {"tool.call_id": "1", "tool.function_name": "find", "tool.result": "ok"}),
    )

    assert call.turns[1:] == (Turn(Role.TOOL, "ok", "find", '{"a":1}'), Turn(Role.TOOL, "", "pay", "{}", True))
    assert "execute_tool" in call.content_hint


def tool_messages(id, order):
    call = {"id": id, "function": {"name": "refund", "arguments": json.dumps({"order": order})}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": f'"{id} done"'},
    ]


def test_a_realtime_tool_is_read_from_the_next_request_and_never_from_a_preloaded_history():
    earlier, first, second = tool_messages("old", 3), tool_messages("a", 17), tool_messages("b", 18)
    asked = ("llm_response", {"function_calls.all_names": "refund"})
    steps = [("llm_request", {"input": earlier}), ("stt", {"transcript": "Hi"}), asked]
    steps += [("llm_request", {"input": earlier + first}), asked]

    whole, cut_off = pipecat(*steps, ("llm_request", {"input": earlier + first + second})), pipecat(*steps)

    tools = [(turn.tool_arguments, turn.text) for turn in whole.turns[1:]]
    assert (tools, whole.content_hint) == ([('{"order":17}', "a done"), ('{"order":18}', "b done")], "")
    assert "execute_tool" in cut_off.content_hint


def test_a_realtime_tool_that_hangs_up_needs_no_arguments():
    call = pipecat(("stt", {"transcript": "Bye"}), ("llm_response", {"function_calls.all_names": "end_call"}))

    assert (call.turns[-1].tool_name, call.content_hint) == ("end_call", "")


@pytest.mark.parametrize(
    ("arguments", "result"), [("x" * 1000 + "...", "ok"), ("{}", "x" * 2000 + "...")], ids=["arguments", "result"]
)
def test_a_tool_that_pipecat_cut_short_is_judged_only_with_its_own_span(arguments, result):
    asked = ("llm_tool_call", {"tool.all_function_names": "find", "tool.call_id": "1", "tool.arguments": arguments})
    answered = ("llm_tool_result", {"tool.call_id": "1", "tool.function_name": "find", "tool.result": result})
    run = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find", "gen_ai.tool.call.id": "1"}
    run |= {"gen_ai.tool.call.arguments": "{}", "gen_ai.tool.call.result": "whole"}
    heard = ("stt", {"transcript": "Hi"})

    traced = pipecat(heard, asked, ("execute_tool", run), answered)

    assert "cut short" in pipecat(heard, asked, answered).content_hint
    assert (traced.turns[1:], traced.content_hint) == ((Turn(Role.TOOL, "whole", "find", "{}"),), "")


def test_gemini_live_is_not_judged_on_its_own_words_alone():
    setup = ("llm_setup", {"gen_ai.system_instructions": "Be brief."})
    reply = {"output": "Which order?", "turn_complete": "true"}
    said, answered = ("llm_response", reply), ("llm_response", reply | {"gen_ai.usage.audio.input_tokens": 40})

    heard = pipecat(setup, ("stt", {"transcript": "Hi"}), answered)

    assert "finalized" in pipecat(setup, said, said).content_hint
    assert "finalized" in pipecat(setup, answered).content_hint
    assert (pipecat(setup, said).content_hint, heard.content_hint, heard.system_prompt) == ("", "", "Be brief.")


def test_openinference_gives_each_side_of_a_realtime_turn_a_span():
    kind = "openinference.span.kind"

    call = from_spans(
        span(0, {kind: "AUDIO", "llm.invocation_parameters": {"instructions": "Sell."}}, lasts=9),
        span(1, {kind: "USER", "input.value": "Hi"}, parent_id="0", lasts=8),
        span(2, {kind: "LLM"}, name="assistant", parent_id="0"),
        span(2.1, {kind: "TOOL", "tool.name": "find", "output.value": "ok"}, parent_id="2"),
        span(3, {kind: "LLM", "output.audio.transcript": "Found."}, name="assistant", parent_id="0"),
    )

    assert (call.system_prompt, texts(call), call.content_hint) == ("Sell.", ["Hi", "ok", "Found."], "")


def test_a_model_call_in_no_convention_is_known_by_its_shape():
    reply = {"role": "assistant", "content": "Hello", "meta": {"usage": {"prompt_tokens": 5}}}

    call = from_spans(
        span(0, {"agent.input": {"messages": [HI]}, "agent.output": {"messages": [HI, reply]}}),
        span(0.1, {"step.input": {"messages": [HI]}, "step.output": {"replies": [reply]}}, parent_id="0"),
    )

    assert (texts(call), call.input_tokens, call.framework) == (["Hi", "Hello"], 5, "otlp")


def test_a_tool_call_whose_id_changes_counts_once():
    def asks(id):
        return {"role": "assistant", "parts": [{"type": "tool_call", "id": id, "name": "refund"}]}

    def after(id):
        return [HI, asks(id), {"role": "tool", "tool_call_id": id, "content": "done"}]

    call = from_spans(
        span(0, {"gen_ai.input.messages": [HI], "gen_ai.output.messages": [asks("a")]}),
        span(1, chat("", "Done.") | {"gen_ai.input.messages": after("b")}),
        span(2, chat("", "Bye.") | {"gen_ai.input.messages": [*after("c"), {"role": "ai", "content": "Done."}, HI]}),
    )

    assert texts(call) == ["Hi", "done", "Done.", "Hi", "Bye."]


def test_a_streamed_reply_may_come_as_a_message_for_each_chunk():
    chunks = [{"role": "assistant", "parts": [{"type": "text", "content": text}]} for text in ("Su", "re,", " now")]
    chunks[-1]["finish_reason"] = "stop"

    call = from_spans(
        span(0, chat("Hi", "") | {"gen_ai.output.messages": chunks}),
        span(1, chat("", "Bye") | {"gen_ai.input.messages": [HI, *chunks, HI]}),
    )

    assert texts(call) == ["Hi", "Sure, now", "Hi", "Bye"]


def test_a_tools_run_that_no_model_call_shows_counts_once():
    run = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund", "gen_ai.tool.call.result": "done"}

    call = from_spans(
        span(0, chat("Hi", "One moment.")),
        span(1, run),
        span(1.1, run, scope="other"),
        span(2, run | {"gen_ai.tool.name": "(merged tools)"}),
    )

    assert texts(call) == ["Hi", "One moment.", "done"]


def test_langsmith_joins_its_tags_with_commas():
    tags = "vip, agent_id:desk, goal:a:Book it, then confirm, seq:step:1"

    call = from_spans(span(0, {"langsmith.span.kind": "chain", "langsmith.span.tags": tags}))

    assert call.tags == ("vip", "agent_id:desk", "goal:a:Book it, then confirm")


def test_langfuse_splits_tokens_into_kinds():
    usage = {"input": 20, "input_cache_read": 80, "output": 4, "output_reasoning": 6, "total": 110}

    call = from_spans(span(0, {"langfuse.observation.type": "generation", "langfuse.observation.usage_details": usage}))

    assert (call.input_tokens, call.output_tokens) == (100, 10)


def test_pipecats_cue_to_start_is_not_the_callers():
    cue, greeting = {"role": "user", "content": "Greet them."}, {"role": "assistant", "content": "Ferries."}

    call = pipecat(
        ("llm", {"input": [cue], "output": "Ferries."}),
        ("stt", {"transcript": "Hi"}),
        ("llm", {"input": [cue, greeting, HI], "output": "Hello."}),
    )

    assert texts(call) == ["Ferries.", "Hi", "Hello."]


@pytest.mark.parametrize("placeholder", ["IN_PROGRESS", '{"type": "async_tool", "status": "running"}'])
def test_pipecats_slow_tool_reports_later(placeholder):
    asked = [
        HI,
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "find"}}]},
        {"role": "tool", "tool_call_id": "1", "content": placeholder},
    ]
    update = '{"type": "async_tool", "status": "finished", "tool_call_id": "1", "result": "\\"found\\""}'
    later = [*asked, {"role": "assistant", "content": "Wait."}, {"role": "developer", "content": update}]

    call = pipecat(("llm", {"input": asked, "output": "Wait."}), ("llm", {"input": later, "output": "Got it."}))

    assert (texts(call), call.system_prompt) == (["Hi", "found", "Wait.", "Got it."], "")


@pytest.mark.parametrize(
    ("turn", "instructions"),
    [({"lk.pii.instructions": "Sell.\nGreet them."}, ["Sell.\nGreet them."]), ({}, ["Sell.", "The caller is Søren."])],
    ids=["for one reply", "for one call"],
)
def test_livekit_for_node_adds_instructions_that_are_not_the_agents(turn, instructions):
    context = {"items": [{"type": "agent_config_update", "instructions": "Sell."}]}
    request = {"gen_ai.system_instructions": [{"type": "text", "content": each} for each in instructions]}

    call = from_spans(
        span(0, turn | {"lk.pii.response.text": "Hello."}, name="agent_turn", scope="livekit-agents"),
        span(0.1, {"lk.pii.chat_ctx": context}, name="llm_node", scope="livekit-agents", parent_id="0"),
        span(0.2, request, name="llm_request", scope="livekit-agents", parent_id="0.1"),
    )

    assert (call.system_prompt, texts(call)) == ("Sell.", ["Hello."])
