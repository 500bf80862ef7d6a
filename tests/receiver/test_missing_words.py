"""A running server judges no call whose words are missing, and refuses a report whose words it would lose."""

import json

import pytest

from aftercall.receiver.otlp.otlp_json import to_protobuf
from aftercall.receiver.otlp.signals import TRACES
from tests.support.samples import report

GAPS = "query($id: ID!) { agent(id: $id) { transcriptGaps { hint calls } } }"
REPLY = {"role": "assistant", "content": "Which day?"}


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module()


def test_calls_that_lack_words_are_counted_by_reason(server):
    contents = [[{"type": "input_audio"}], [{"type": "input_audio"}], "[object Object]"]
    for number, content in enumerate(contents):
        server.send(report(str(number)) | {"messages": [{"role": "user", "content": content}, REPLY]})
    server.send(report("whole") | {"agent_id": "other"})

    calls = [server.await_session(str(number), "NO_TRANSCRIPT") for number in range(3)]
    server.await_session("whole", "PENDING")

    assert all(call["transcript"][-1]["text"] == "Which day?" for call in calls)
    assert server.gql(GAPS, id="support")["transcriptGaps"] == [
        {"hint": calls[0]["contentHint"], "calls": 2},
        {"hint": calls[2]["contentHint"], "calls": 1},
    ]
    assert server.gql(GAPS, id="other")["transcriptGaps"] == []


def test_a_transcript_under_another_key_is_refused(server):
    answer = server.http("/v1/sessions", {"id": "lost", "agent_id": "support", "transcript": [REPLY]})

    assert answer.status == 400
    assert "transcript: Should be named 'messages'" in answer.json()["message"]


@pytest.mark.parametrize(("sent", "id"), [('"call-1"', "call-1"), ("[Scrubbed due to 'session']", "")])
def test_an_id_loses_its_quotes_and_a_scrubbed_one_names_no_call(sent, id):
    span = {
        "traceId": "1" * 32,
        "spanId": "1" * 16,
        "attributes": [{"key": "session.id", "value": {"stringValue": sent}}],
    }
    payload, _ = to_protobuf(TRACES, json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode())

    assert TRACES.decode([payload]).rows.rows["SessionId"].to_pylist() == [id]
