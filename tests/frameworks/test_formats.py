"""One conversation reads the same in every provider's format, from a report, from spans and from log records."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from aftercall.frameworks import rebuild
from aftercall.frameworks.formats import decode, read_chat, read_response
from aftercall.frameworks.messages import speech, to_turns
from aftercall.schema.calls.conversation import Role, Turn
from aftercall.schema.calls.evidence import LogRecord
from tests.frameworks.captures import evidence
from tests.frameworks.pieces import from_reports, from_spans, span
from tests.frameworks.renderings import FORMATS, Step, Tool

# Few enough that words repeat, and with some that look like the notations around them.
words = st.sampled_from(
    ["yes", "Are you sure?", "Søren\n“48 €”", "[laughs] no", '{"a": 1}', "a < b", "For context, no"]
)
tools = st.tuples(
    st.sampled_from(["find", "refund"]),
    st.sampled_from([{}, {"n": 1}, {"é": [2]}]),
    st.sampled_from(["ok", "none", "7"]),
)
rounds = st.lists(st.tuples(words | st.just(""), st.lists(tools, min_size=1, max_size=3)), max_size=2)


@st.composite
def conversations(draw):
    steps = []
    for request, tool_rounds, reply in draw(st.lists(st.tuples(words, rounds, words), min_size=1, max_size=4)):
        steps.append(Step("user", request))
        for text, calls in tool_rounds:
            steps.append(Step("assistant", text, tuple(Tool(f"c{len(steps)}{n}", *c) for n, c in enumerate(calls))))
        steps.append(Step("assistant", reply))
    return steps


def turns_of(steps):
    turns = []
    for step in steps:
        turns += [Turn(Role(step.role.upper()), step.text)] if step.text else []
        spelled = (json.dumps(tool.arguments, ensure_ascii=False, separators=(",", ":")) for tool in step.tools)
        turns += [
            Turn(Role.TOOL, t.result, t.name, arguments) for t, arguments in zip(step.tools, spelled, strict=True)
        ]
    return turns


def model_calls(steps, render):
    for number, step in enumerate(steps):
        if step.role == "assistant":
            history = [message for earlier in steps[:number] for message in render(earlier)]
            yield number, {"gen_ai.input.messages": history, "gen_ai.output.messages": render(step, answered=False)}


def logged(number, attributes):
    names = {"session_id": "call", "trace_id": "trace", "span_id": str(number), "scope": "app", "resource": {}}
    event = "gen_ai.client.inference.operation.details"
    made = span(number, attributes)
    return LogRecord(**names, event_name=event, time_ns=made.start_ns, position=0, body="", attributes=made.attributes)


@pytest.mark.parametrize("name", FORMATS)
@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(steps=conversations())
def test_a_conversation_is_read_back_from_any_source(name, steps):
    calls = list(model_calls(steps, FORMATS[name]))
    traced = [span(number, attributes) for number, attributes in calls]
    again = [span(number + 0.1, attributes, scope="other") for number, attributes in calls]

    sources = {
        "report": from_reports({"messages": [message for step in steps for message in FORMATS[name](step)]}),
        "spans": from_spans(*traced),
        "spans of two libraries": from_spans(*traced, *again),
        "logs": rebuild(evidence(logs=[logged(*call) for call in calls])),
    }

    for source, call in sources.items():
        read = [structs.replace(turn, latency_ms=None) for turn in call.turns]
        assert (read, call.content_hint) == (turns_of(steps), ""), source


HELLO = {"role": "assistant", "content": "Hello"}


@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": HELLO}, {"message": HELLO | {"content": "Another choice"}}]},
        {"choices": [{"text": "Hello"}]},
        {"choices": [{"message": {"role": "assistant", "content": None, "audio": {"transcript": "Hello"}}}]},
        [{"object": "response", "output": [{"type": "reasoning"}, HELLO]}],
        {"output": {"message": {"role": "assistant", "content": [{"reasoningContent": {}}, {"text": "Hello"}]}}},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": "Hello"}]}}]},
        {"generations": [[{"text": "Hello", "message": {"type": "ai", "content": "Hello"}}]]},
        {"role": "assistant", "content": '[{"type": "text", "text": "Hello"}]'},
        "<think>\nA greeting.\n</think>\n\nHello",
        "A greeting.\n</think>\nHello",
        decode(json.dumps(json.dumps([HELLO]))),
        decode(str([HELLO])),
        "[TextBlock(citations=None, text='Hello', type='text')]",
    ],
)
def test_a_reply_is_found_in_any_envelope(response):
    reply = read_response(response)

    assert (speech(reply.messages), reply.gap) == (["Hello"], None)


def call(id, **arguments):
    return {"type": "tool_call", "id": id, "name": "find", "arguments": arguments}


def test_a_call_that_a_message_gives_twice_counts_once():
    message = {"role": "assistant", "content": [call("1")], "tool_calls": [call("1"), call("2")]}

    assert [message.call_id for message in read_chat(message).messages] == ["1", "2"]


def test_tools_on_offer_are_not_results():
    offer = {"role": "tool", "content": {"type": "function", "function": {"name": "find", "parameters": {}}}}

    assert [turn.text for turn in to_turns(read_chat([call("1"), offer]).messages)] == [""]


@pytest.mark.parametrize(
    "results",
    [
        [{"role": "tool", "tool_call_id": id, "content": text} for id, text in (("0", "first"), ("1", "second"))],
        [{"content": "first"}, {"content": "second"}],
    ],
    ids=["with ids that are off by one", "with no role"],
)
def test_results_that_name_no_call_go_by_their_order(results):
    turns = to_turns(read_chat([call("1", n=1), call("2", n=2), *results]).messages)

    assert [(turn.tool_arguments, turn.text) for turn in turns] == [('{"n":1}', "first"), ('{"n":2}', "second")]


def test_a_hand_offs_notes_give_back_what_was_said():
    retold = ["For context:", "[desk] said: Hello", "[desk] called tool `find` with parameters: {}"]
    folded = (
        f"For context:\n<CONVERSATION HISTORY>\n1. user: Hi\n3. Or so\n2. {json.dumps(HELLO)}\n</CONVERSATION HISTORY>"
    )

    by_adk = read_chat({"role": "user", "parts": [{"text": part} for part in retold]})
    by_openai = read_chat({"role": "assistant", "content": folded})

    assert to_turns(by_adk.messages) == (Turn(Role.ASSISTANT, "Hello"),)
    assert to_turns(by_openai.messages) == (Turn(Role.USER, "Hi\n3. Or so"), Turn(Role.ASSISTANT, "Hello"))


@pytest.mark.parametrize(
    "typed",
    [
        "For context:\n[desk] said: Your refund is on its way.",
        "For context:\n<CONVERSATION HISTORY>\n1. assistant: Your refund is on its way.\n</CONVERSATION HISTORY>",
        json.dumps([call("1")]),
        "<think>Should I?</think> Yes.",
    ],
)
def test_what_a_caller_types_stays_the_callers(typed):
    assert to_turns(read_chat({"role": "user", "content": typed}).messages) == (Turn(Role.USER, typed),)
