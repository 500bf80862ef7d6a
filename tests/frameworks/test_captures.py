"""Traffic from the real clients gives the conversation that each was scripted to have."""

import json
from dataclasses import replace

import pytest
from msgspec import structs

from aftercall.frameworks import rebuild
from aftercall.frameworks.identity import END_LOGS, END_SPANS, MODEL_ATTRIBUTES
from aftercall.frameworks.reports import to_report
from aftercall.schema.calls.conversation import Evaluation, EvaluationKind, Role
from tests.frameworks.captures import CAPTURES, FIXTURES, expected, read_capture
from tests.frameworks.pieces import from_reports


def each(folders):
    return pytest.mark.parametrize("folder", list(folders), ids=lambda folder: folder.name)


def among(name):
    return [folder for folder in CAPTURES if folder.parent.name == name]


@each(CAPTURES)
def test_a_capture_gives_its_scripted_conversation(folder):
    want, call = expected(folder), rebuild(read_capture(folder))

    said = [{"role": t.role.lower(), "text": t.text.strip()} for t in call.turns if t.role is not Role.TOOL]
    tools = [{"name": t.tool_name, "arguments": json.loads(t.tool_arguments)} for t in call.turns if t.tool_name]
    assert said == want["messages"]
    assert tools == want["tool_calls"]
    assert (call.agent_id, call.system_prompt) == (want["agent_id"], want["system_prompt"])
    assert bool(call.content_hint) == (folder.parent.name == "wire-silent")
    assert {goal.name: goal.description for goal in call.goals} == {g["name"]: g["description"] for g in want["goals"]}


@each(among("wire"))
def test_tokens_count_once_and_every_reply_has_a_latency(folder):
    call = rebuild(read_capture(folder))

    assert (call.input_tokens, call.output_tokens) == (515, 65)
    assert all(0 < turn.latency_ms < 2000 for turn in call.turns if turn.role is Role.ASSISTANT)
    assert all(turn.text and not turn.text.startswith('"') for turn in call.turns if turn.role is Role.TOOL)
    assert not call.content_hint


@each(among("wire-hard"))
def test_tools_and_interruptions_keep_their_place(folder):
    turns = rebuild(read_capture(folder)).turns

    start = next(index for index, turn in enumerate(turns) if turn.text == "Let me check both sailings.")
    assert [turn.text for turn in turns[start + 1 : start + 3]] == ["4 seats left"] * 2
    assert [turn.text for turn in turns if turn.interrupted] == ["Tickets are not refundable."]
    charge = next(turn for turn in turns if turn.tool_name == "charge_card")
    assert "card declined" in charge.text
    assert charge.tool_failed == folder.name.startswith(("livekit", "pydantic-ai", "vercel-ai"))


@each(among("wire-agents"))
def test_an_agent_frameworks_tools_have_their_results(folder):
    tools = [turn for turn in rebuild(read_capture(folder)).turns if turn.role is Role.TOOL]

    results = ["4 seats left", "4 seats left", "", "card declined"]
    assert all(result in tool.text for tool, result in zip(tools, results, strict=True))


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("genai", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        ("livekit", "allow_pii"),
        ("openinference", "OPENINFERENCE_HIDE_INPUTS"),
        ("openllmetry", "TRACELOOP_TRACE_CONTENT"),
        ("pydantic-ai", "include_content"),
        ("vercel-ai", "recordInputs"),
    ],
)
def test_a_call_without_content_names_the_setting(name, setting):
    call = rebuild(read_capture(FIXTURES / "wire-silent" / f"{name}-silent"))

    assert call.framework == name
    assert setting in call.content_hint
    assert call.input_tokens


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("langfuse", "b"),
        ("livekit-python", "v3"),
        ("openinference", "7"),
        ("openllmetry", "v3"),
        ("pipecat", "7"),
        ("pydantic-ai", "2026-12-01"),
        ("vercel-ai", "2026-12-01"),
    ],
)
def test_each_client_names_its_version(name, version):
    call = rebuild(read_capture(FIXTURES / "wire" / name))

    assert (call.prompt_version, call.version_derived) == (version, False)


def test_one_prompt_has_one_fingerprint_in_any_client():
    node, genai = (rebuild(read_capture(FIXTURES / "wire" / name)) for name in ("livekit-node", "otel-genai-latest"))

    assert node.version_derived
    assert node.prompt_version == genai.prompt_version


@each(folder for folder in CAPTURES if "recordings" in (folder / "requests.json").read_text())
def test_each_part_of_a_livekit_upload_tells_the_same_conversation(folder):
    whole = read_capture(folder)

    def told(**missing):
        call = rebuild(replace(whole, **missing))
        return call.system_prompt, [structs.replace(turn, latency_ms=None) for turn in call.turns]

    assert told(logs=[], spans=[]) == told(reports=[], spans=[]) == told(reports=[], logs=[]) == told()


def test_livekit_sends_its_own_evaluations_and_times():
    call = rebuild(read_capture(FIXTURES / "wire" / "livekit-python"))

    assert call.evaluations == (
        Evaluation(EvaluationKind.JUDGE, "politeness", "pass", "The agent stayed courteous."),
        Evaluation(EvaluationKind.OUTCOME, "outcome", "success", "Caller's request handled"),
    )
    assert (call.ended_at - call.started_at).total_seconds() == 5.975
    assert call.close_reason == "user_initiated"


@pytest.mark.parametrize("source", ["reports", "logs"])
def test_two_jobs_in_one_room_follow_each_other(source):
    first, second = (read_capture(FIXTURES / "wire" / name) for name in ("livekit-python", "livekit-python-1.5-sdk"))
    reports = second.reports + (first.reports if source == "reports" else [])

    call = rebuild(replace(first, spans=[], logs=first.logs + second.logs, reports=reports))

    assert call.turns == rebuild(first).turns + rebuild(second).turns
    assert (call.agent_id, call.input_tokens) == ("bakery-orders", 1030)
    assert (call.started_at, call.ended_at) == (rebuild(first).started_at, rebuild(second).ended_at)


def test_a_recording_may_be_marked_as_simulated():
    whole = read_capture(FIXTURES / "wire" / "livekit-python")
    marked = replace(whole.reports[0], body=json.dumps(json.loads(whole.reports[0].body) | {"simulated": True}))

    assert not rebuild(whole).simulated
    assert rebuild(replace(whole, reports=[marked])).simulated


def test_a_recording_from_an_unset_clock_keeps_its_conversation():
    whole = read_capture(FIXTURES / "wire" / "livekit-python")
    unset = {"duration_ms": 5_000, "summary": {"timestamp": "0001-01-01T00:00:00Z"}}
    recording = replace(whole.reports[0], body=json.dumps(json.loads(whole.reports[0].body) | unset))

    call = rebuild(replace(whole, reports=[recording]))

    assert call.turns == rebuild(whole).turns
    assert call.ended_at.date() == rebuild(whole).ended_at.date()


@pytest.mark.parametrize("name", ["genai-events-window", "genai-event-only"])
def test_log_events_need_no_spans(name):
    whole = read_capture(FIXTURES / "wire-hard" / name)

    assert [turn.text for turn in rebuild(replace(whole, spans=[])).turns] == [t.text for t in rebuild(whole).turns]


@each(CAPTURES)
def test_every_model_span_is_in_a_trace_that_names_the_call(folder):
    whole = read_capture(folder)

    named = {span.trace_id for span in whole.spans if span.session_id}
    modelled = {span.trace_id for span in whole.spans if span.attributes.keys() & MODEL_ATTRIBUTES}
    assert modelled
    assert modelled <= named
    ends = {(s.scope, s.name) for s in whole.spans} & set(END_SPANS)
    ends |= {(log.scope, log.body) for log in whole.logs} & set(END_LOGS)
    assert bool(ends) == folder.name.startswith(("livekit", "pipecat"))


@each(CAPTURES)
def test_an_export_gives_its_call_back(folder):
    call = rebuild(read_capture(folder))

    assert from_reports(to_report(call)) == replace(call, span_count=0)
