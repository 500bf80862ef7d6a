"""Which source of a call is believed, and when its sources do not make one call."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations_with_replacement

import pytest

from aftercall.frameworks import rebuild
from aftercall.frameworks.reports import to_report
from aftercall.schema.calls.evidence import LogRecord, Report, ReportKind
from tests.frameworks.captures import evidence
from tests.frameworks.pieces import START_NS, chat, from_reports, span, stored, texts

NINE, TEN = (datetime(2027, 1, 2, hour, tzinfo=UTC) for hour in (9, 10))
TAGS = ["agent_id:support", "prompt_version:v2", "goal:refund:The refund is issued"]


def said(words):
    return {"messages": [{"role": "user", "content": words}]}


def logged(attributes=(), resource=(), scope="app", body=""):
    place = {"session_id": "call", "trace_id": "", "span_id": "", "time_ns": START_NS, "position": 0}
    return LogRecord(
        **place, scope=scope, event_name="", body=body, attributes={**dict(attributes)}, resource=dict(resource)
    )


def uploaded(summary, words=None):
    items = [{"id": words, "type": "message", "role": "user", "content": [words]}] if words else []
    body = json.dumps({"summary": summary, "chat_history": {"items": items}})
    return Report(session_id="call", kind=ReportKind.LIVEKIT, body=body)


def from_pieces(*pieces):
    logs, reports = ([piece for piece in pieces if isinstance(piece, kind)] for kind in (LogRecord, Report))
    spans = [piece for piece in pieces if not isinstance(piece, LogRecord | Report)]
    return rebuild(replace(evidence(spans, reports=reports), logs=logs))


NAMING_AN_ACCOUNT = {
    "span tag": lambda n, name: span(n, chat(name, "Noted.", **{"session.tags": [f"Account_ID: {name}"]})),
    "span attribute": lambda n, name: span(n, chat(name, "Noted.", account_id=name)),
    "span metadata": lambda n, name: span(n, chat(name, "Noted.", metadata={"accountId": name})),
    "span resource": lambda n, name: span(n, chat(name, "Noted."), resource={"account_id": name}),
    "log attribute": lambda _, name: logged({"account_id": name}),
    "log resource": lambda _, name: logged(resource={"session.tags": json.dumps([f"account_id:{name}"])}),
    "tagger": lambda _, name: logged({"tag": json.dumps({"name": f"account_id:{name}"})}, (), "evaluations", "tag"),
    "upload": lambda _, name: uploaded({"tags": [f"account_id:{name}"]}, name),
    "report field": lambda _, name: stored(said(name) | {"account_id": name}),
    "report tag": lambda _, name: stored(said(name) | {"tags": [f"account_id:{name}"]}),
    "note": lambda _, name: stored({"account_id": name}),
}


@pytest.mark.parametrize(("one", "other"), [*combinations_with_replacement(NAMING_AN_ACCOUNT, 2)])
def test_two_accounts_make_a_failed_call_of_neither_even_after_an_import(one, other):
    first, second = NAMING_AN_ACCOUNT[one], NAMING_AN_ACCOUNT[other]

    shared = from_pieces(first(1, "acme"), second(2, "acme"))
    mixed = from_pieces(first(1, "acme"), second(2, "globex"))

    assert (shared.account_id, shared.fault) == ("acme", "")
    for call in (mixed, from_reports(to_report(mixed))):
        assert "different accounts: acme and globex" in call.fault
        assert "acme" not in repr(replace(call, fault=""))
        assert "globex" not in repr(replace(call, fault=""))


def test_a_hand_off_between_agents_of_one_account_is_one_call():
    call = from_pieces(
        span(1, chat("My bill", "One moment.", **{"session.tags": ["agent_id:triage", "account_id:acme"]})),
        span(2, chat("It is wrong", "Fixed.", **{"session.tags": ["agent_id:billing", "account_id:acme"]})),
        stored({"agent_id": "billing", "account_id": "acme"}),
    )

    assert (call.agent_id, call.account_id, call.fault) == ("triage", "acme", "")
    assert texts(call) == ["My bill", "One moment.", "It is wrong", "Fixed."]


WITH_A_TRANSCRIPT = {
    "report": stored(said("Hi") | {"tags": TAGS, "started_at": NINE, "ended_at": TEN}),
    "spans": span(1, chat("Hi", "Hello.", **{"session.tags": TAGS})),
    "upload": uploaded(
        {"agent_name": "support", "tags": TAGS[1:], "timestamp": TEN.timestamp(), "duration_ms": 9}, "Hi"
    ),
}


@pytest.mark.parametrize("source", WITH_A_TRANSCRIPT)
@pytest.mark.parametrize(
    "note",
    [
        {},
        {"agent_name": "The CRM", "framework": "crm"},
        {"prompt_version": "v9", "versions_mixed": True},
        {"started_at": "2026-01-01T00:00:00Z", "ended_at": "2027-01-02T11:00:00Z"},
        {"goals": [{"name": "refund", "description": "Something else"}]},
        {"fault": "It broke."},
    ],
)
def test_a_note_with_no_transcript_overrules_nothing(source, note):
    piece = WITH_A_TRANSCRIPT[source]

    assert from_pieces(piece, stored({"agent_id": "crm"} | note)) == from_pieces(piece)


def test_a_note_fills_in_what_the_transcripts_source_lacks():
    note = {
        "agent_name": "Desk",
        "account_id": "acme",
        "prompt_version": "v1",
        "tags": ["goal:a"],
        "close_reason": "bye",
    }

    call = from_pieces(span(1, chat("Hi", "Hello."), resource={"service.name": "worker"}), stored(note))

    assert (call.agent_id, call.agent_name, call.account_id, call.prompt_version) == ("desk", "Desk", "acme", "v1")
    assert (call.goals[0].name, call.close_reason) == ("a", "bye")


def test_an_end_marker_leaves_the_framework_of_a_call_with_no_content():
    silent = span(1, {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"})

    assert from_pieces(silent, stored({})).framework == from_pieces(silent).framework != "report"
