"""Each platform's record gives the same call."""

import json
from copy import deepcopy
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aftercall.frameworks import rebuild
from aftercall.frameworks.platforms import PLATFORMS
from aftercall.frameworks.records import report_from
from aftercall.judge import rules
from aftercall.receiver.reports import checked_report
from aftercall.schema.calls.conversation import Role
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.evidence import Evidence
from aftercall.schema.calls.timing import Stage
from aftercall.schema.errors import Rejected
from aftercall.schema.features.monitors import Rule, RuleKind
from tests.platforms.records import CALLER, GREETING, HIDDEN, RECORDS, REPLY, REQUEST, credentials, event

START = 1_790_000_000
each_platform = pytest.mark.parametrize("platform", RECORDS)


def stored(entry):
    return checked_report(report_from(entry))


def call_of(entry):
    report, at = stored(entry), datetime.fromtimestamp(START + 60, UTC)
    times = {"first_received_at": at, "last_received_at": at}
    return rebuild(
        Evidence(session_id=report.session_id, provisional=False, spans=[], logs=[], reports=[report], **times)
    )


@pytest.mark.slow
def test_the_records_and_signatures_are_those_of_the_makers_sdks():
    from elevenlabs import ElevenLabs, GetConversationResponseModel
    from retell.types import PhoneCallResponse
    from vapi import Call, ServerMessageEndOfCallReport
    from vapi.core.serialization import convert_and_respect_annotation_metadata as with_python_names

    record = {name: make("a", START) for name, make in RECORDS.items()}
    for model, value in (
        (Call, record["vapi"]),
        (ServerMessageEndOfCallReport, event("vapi", record["vapi"])["message"]),
    ):
        valid = model.model_validate(with_python_names(object_=value, annotation=model, direction="read"))
        assert len(valid.artifact.messages) == 6
    assert len(PhoneCallResponse.model_validate(record["retell"]).transcript_with_tool_calls) == 6
    assert len(GetConversationResponseModel.model_validate(record["elevenlabs"]).transcript) == 6

    signature = credentials("elevenlabs", b'{"a": 1}')["ElevenLabs-Signature"]
    webhooks = ElevenLabs(api_key="unused", base_url="http://127.0.0.1:9").webhooks
    assert webhooks.construct_event('{"a": 1}', signature, "elevenlabs-secret") == {"a": 1}


@each_platform
def test_a_call_is_read_whole_and_the_same_from_a_webhook_and_from_the_history(platform):
    record = RECORDS[platform]("call-1", START)
    call = call_of(record)

    assert call == call_of(event(platform, record))
    assert [(t.role, t.text, t.tool_name, t.tool_arguments, t.tool_failed, t.interrupted) for t in call.turns] == [
        (Role.ASSISTANT, GREETING, "", "", False, True),
        (Role.USER, REQUEST, "", "", False, False),
        (Role.TOOL, "No result returned.", "order", '{"loaf":"rye"}', True, False),
        (Role.ASSISTANT, REPLY, "", "", False, False),
    ]
    assert (call.id, call.agent_id, call.prompt_version) == ("call-1", f"bakery-{platform}", "2")
    assert (call.started_at.timestamp(), call.ended_at.timestamp()) == (START, START + 30)
    assert (call.end_reason, call.cost_usd) == (EndReason.CALLER_HUNG_UP, 0.05)
    assert [(time.turn, time.start_ms) for time in call.turn_times] == [(1, 1000), (2, 3000), (4, 7000)]
    assert [each.ms for each in call.latencies if each.stage is Stage.MODEL] == [400]
    assert [rules.check(Rule(kind=RuleKind.LATENCY_OVER, limit=limit), call).flagged for limit in (0.8, 1)] == [
        True,
        False,
    ]
    assert call.dimensions == {"direction": "inbound", "framework": platform, "regular": "true", "shop": "north"}
    assert [(each.name, each.verdict) for each in call.evaluations][-1] == ("loaf", "rye")
    assert call.recording_url == ("" if platform == "elevenlabs" else "https://example.com/a.wav")


@each_platform
def test_no_secret_and_no_callers_number_is_stored(platform):
    body = stored(RECORDS[platform]("a", START)).body

    assert HIDDEN not in body
    assert CALLER[-4:] not in body


@pytest.mark.parametrize(
    "link", ["https://example.com/a?Signature=s", "javascript:alert(1)", "https://u:p@example.com/a", 7]
)
def test_only_a_plain_link_to_a_recording_is_kept(link):
    assert call_of(RECORDS["retell"]("a", START, recording_url=link)).recording_url == ""


def test_a_call_that_reached_nobody_has_the_time_of_its_event():
    bare = {"call_id": "a", "call_status": "not_connected", "agent_id": "x", "disconnection_reason": "dial_busy"}
    failure = {"agent_id": "x", "conversation_id": "a", "failure_reason": "unknown", "metadata": {"type": "sip"}}
    queued = {"id": "a", "orgId": "o", "assistantId": "x", "createdAt": "2026-09-21T14:13:20Z"}
    events = [
        event("retell", bare),
        {"type": "call_initiation_failure", "event_timestamp": START, "data": failure},
        {"message": {"type": "end-of-call-report", "endedReason": "customer-did-not-answer", "call": queued}},
    ]

    for call in map(call_of, events):
        assert (call.end_reason, call.turns, call.cost_usd) == (EndReason.NOT_REACHED, (), None)
        assert call.started_at == call.ended_at == datetime.fromtimestamp(START, UTC)


def test_a_retell_chat_is_a_call():
    messages = [{"role": "user", "content": "Hello"}, {"role": "agent", "content": "Hi"}]
    chat = {"chat_id": "c", "chat_status": "ended", "agent_id": "x", "version": 0, "message_with_tool_calls": messages}
    call = call_of({"event": "chat_ended", "chat": chat | {"chat_cost": {"combined_cost": 2}}})

    assert ([turn.text for turn in call.turns], call.prompt_version, call.cost_usd) == (["Hello", "Hi"], "0", 0.02)


def test_a_call_that_has_not_ended_is_not_imported():
    with pytest.raises(Rejected, match="This Retell call has not ended"):
        report_from(RECORDS["retell"]("a", START, call_status="ongoing"))


def places(value, path=()):
    yield path
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from places(inner, (*path, key))


@each_platform
@settings(max_examples=300)
@given(st.data(), st.sampled_from([None, "", "text", -1, 1e300, 10**30, True, [], [None], {}, {"a": [1]}, "x" * 3000]))
def test_an_odd_value_anywhere_but_in_the_names_costs_no_call(platform, data, odd):
    record = deepcopy(RECORDS[platform]("a", START))
    names = (
        "id",
        "call_id",
        "conversation_id",
        "agent_id",
        "assistantId",
        "assistantVersion",
        "agent_version",
        "version_id",
    )
    *parents, key = data.draw(st.sampled_from([path for path in places(record) if path and path[0] not in names]))
    holder = record
    for parent in parents:
        holder = holder[parent]
    holder[key] = odd

    assert json.loads(checked_report(PLATFORMS[platform].to_report(record)).body)["id"] == "a"
