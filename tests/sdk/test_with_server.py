"""Each SDK's calls reach a running server through the real client libraries, and are judged."""

import json
from contextlib import suppress

import pytest

from tests.cli.commands import exported
from tests.support.samples import report
from tests.support.waiting import until

CALL = """query($id: ID!) { session(id: $id) {
  status agent { id } promptVersion { label } transcript { text } goals { name description }
} }"""
LIVEKIT_KEYS = {"LIVEKIT_API_KEY": "test-key", "LIVEKIT_API_SECRET": "test-secret-" * 3}


def each_sdk(python, node):
    return pytest.mark.parametrize(
        ("sdk", "program"), [("python", python), pytest.param("node", node, marks=pytest.mark.system)]
    )


def assert_judged(server, id, *, agent, goal, texts):
    expected = {
        "status": "JUDGED",
        "agent": {"id": agent},
        "promptVersion": {"label": "v2"},
        "transcript": [{"text": text} for text in texts],
        "goals": [{"name": goal, "description": f"Confirmed: the {goal} is made"}],
    }
    with suppress(AssertionError):  # the assertion below shows what differs
        until(lambda: server.gql(CALL, id=id) == expected)
    assert server.gql(CALL, id=id) == expected


@each_sdk(python="livekit_job.py", node="livekit-job.js")
def test_livekit_upload(serve, judge, request, sdk, program):
    server = serve(judge=judge, AFTERCALL_API_TOKEN="test-token-" * 3, **LIVEKIT_KEYS)

    request.getfixturevalue(sdk)(program, LIVEKIT_OBSERVABILITY_URL=server.url, **LIVEKIT_KEYS)

    assert_judged(server, "RM_1", agent="support", goal="refund", texts=["Refund me.", "Done."])
    assert len(judge.requests) == 1


def test_a_livekit_simulation_comes_back_as_a_test_call_of_its_scenario(serve, python):
    server = serve()
    dispatch = '{"simulationRunId": "SR_1", "scenario": {"label": "refund-bcdfghjk"}}'

    python("livekit_job.py", LIVEKIT_OBSERVABILITY_URL=server.url, SIMULATION_DISPATCH=dispatch, **LIVEKIT_KEYS)

    server.await_session("RM_1", "PENDING", simulated=True)
    assert exported(server)[0]["metadata"]["scenario"] == "refund-bcdfghjk"


@each_sdk(python="livekit_job.py", node="livekit-job.js")
def test_livekit_with_an_exporter_of_its_own(serve, judge, request, sdk, program):
    server = serve(judge=judge)

    request.getfixturevalue(sdk)(program, OTEL_EXPORTER_OTLP_ENDPOINT=server.url)

    assert_judged(server, "RM_1", agent="support", goal="refund", texts=["Refund me.", "Done."])


@each_sdk(python="concurrent_calls.py", node="concurrent-calls.js")
def test_concurrent_calls_stay_apart(serve, judge, request, sdk, program):
    server = serve(judge=judge, AFTERCALL_IDLE_SECONDS=1)

    request.getfixturevalue(sdk)(program, OTEL_EXPORTER_OTLP_ENDPOINT=server.url)

    for name in ("refund", "booking"):
        texts = [f"A {name}, please.", f"Noted: A {name}, please.", "Thanks.", "Noted: Thanks."]
        assert_judged(server, f"call-{name}", agent=f"{name}-desk", goal=name, texts=texts)


@each_sdk(python="outcomes.py", node="outcomes.js")
def test_conditions_and_outcomes(serve, judge, request, sdk, program):
    server = serve(judge=judge, AFTERCALL_API_TOKEN="test-token-" * 3, AFTERCALL_INGEST_TOKEN="ingest-" * 5)

    printed = request.getfixturevalue(sdk)(
        program, AFTERCALL_URL=f"{server.url}/", AFTERCALL_INGEST_TOKEN="ingest-" * 5
    )

    tags, refusal = json.loads(printed)
    assert "name: Should be 1 to 200 bytes" in refusal
    server.send(report("call-1", tags=tags))
    expected = {"goals": [{"when": "Asked for"}], "outcomes": [{"name": "booked", "value": 1}]}
    until(lambda: server.gql('{ session(id: "call-1") { goals { when } outcomes { name value } } }') == expected)
