"""A server with credentials and a small queue: who may do what, and what a busy receiver answers."""

import base64
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import grpc
import jwt
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.support.api import look_up, unique
from tests.support.samples import EXPORT, PROTOBUF, report, span, traces
from tests.support.server import clean_environment
from tests.support.waiting import until

LIVEKIT = {"LIVEKIT_API_KEY": "livekit-key", "LIVEKIT_API_SECRET": "s" * 64}
QUERY = {"query": "{ __typename }"}
VERDICT = {"reasoning": "So it is.", "turns": [], "judge_model": "m", "judged_at": "2027-01-02T09:00:00Z"}
VERDICTS = {
    "goal_verdicts": VERDICT | {"name": "refund", "description": "It is refunded", "met": True, "what_went_wrong": ""},
    "monitor_verdicts": VERDICT | {"monitor_id": "m", "monitor_name": "Rude", "revision": 1, "value": 0},
}


@pytest.fixture(scope="module")
def server(serve_for_module, module_judge):
    tokens = {"AFTERCALL_API_TOKEN": "api-token", "AFTERCALL_INGEST_TOKEN": "ingest-token"}
    return serve_for_module(judge=module_judge, AFTERCALL_INGEST_QUEUE_MB=1, **tokens, **LIVEKIT)


def signed(secret=LIVEKIT["LIVEKIT_API_SECRET"], algorithm="HS256", **changes):
    claims = {"iss": "livekit-key", "exp": time.time() + 3600, "observability": {"write": True}} | changes
    return "Bearer " + jwt.encode({k: v for k, v in claims.items() if v is not None}, secret, algorithm)


def basic(text):
    return "Basic " + base64.b64encode(text.encode()).decode()


NOTHING, SENDING, EVERYTHING = (401, 401), (200, 403), (200, 200)
CREDENTIALS = {
    "none": ("", NOTHING),
    "wrong": ("Bearer api-token2", NOTHING),
    "no scheme": ("api-token", NOTHING),
    "broken basic": ("Basic !", NOTHING),
    "token as the user": (basic("api-token:"), NOTHING),
    "api": ("Bearer api-token", EVERYTHING),
    "api in lower case": ("bearer api-token", EVERYTHING),
    "api as a password": (basic("anyone:api-token"), EVERYTHING),
    "ingest": ("Bearer ingest-token", SENDING),
    "ingest as a password": (basic("pk-lf:ingest-token"), SENDING),
    "livekit": (signed(), SENDING),
    "livekit's secret itself": ("Bearer " + LIVEKIT["LIVEKIT_API_SECRET"], NOTHING),
    "livekit expired": (signed(exp=time.time() - 3600), NOTHING),
    "livekit not yet valid": (signed(nbf=time.time() + 3000), NOTHING),
    "livekit without expiry": (signed(exp=None), NOTHING),
    "livekit room token": (signed(observability=None, video={"roomJoin": True}), NOTHING),
    "livekit read grant": (signed(observability={"write": False}), NOTHING),
    "livekit other key": (signed(iss="other"), NOTHING),
    "livekit other secret": (signed("x" * 64), NOTHING),
    "livekit unsigned": (signed(None, "none"), NOTHING),
}


def export_over_grpc(server, authorization):
    """The error, if any."""
    with server.channel() as channel:
        metadata = [("authorization", authorization)] if authorization else []
        return channel.unary_unary(EXPORT).future(traces(span("x")), timeout=30, metadata=metadata).exception()


@pytest.mark.parametrize(("authorization", "allowed"), CREDENTIALS.values(), ids=list(CREDENTIALS))
def test_each_credential_allows_what_it_should(server, authorization, allowed):
    headers, (sending, reading) = {"Authorization": authorization}, allowed

    assert server.http("/v1/traces", b"", PROTOBUF | headers).status == sending
    assert server.http("/v1/sessions", [], headers).status == sending
    assert server.http("/graphql", QUERY, headers).status == reading
    for path in ("/metrics", "/api/agents/support/goal-results"):
        assert server.http(path, None, headers).status == reading
    error = export_over_grpc(server, authorization)
    assert (error and error.code()) == (None if sending == 200 else grpc.StatusCode.UNAUTHENTICATED)


@pytest.mark.parametrize("field", VERDICTS)
@pytest.mark.parametrize("sender", ["ingest", "livekit"])
def test_only_the_api_token_may_send_verdicts(server, sender, field):
    judged, plain = report(unique(), **{field: [VERDICTS[field]]}), report(unique(), **{field: []})

    response = server.http("/v1/sessions", [judged, plain], {"Authorization": CREDENTIALS[sender][0]})

    (rejected,) = response.json()["rejected"]
    assert (response.status, rejected["index"]) == (207, 0)
    assert "needs AFTERCALL_API_TOKEN" in rejected["message"]
    server.await_session(plain["id"])
    assert not server.session(judged["id"])
    server.send(judged)


def test_health_needs_no_credential(server):
    assert server.http("/health", None, {"Authorization": ""}).status == 200
    with server.channel() as channel:
        assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30).status == 1


@contextmanager
def overloaded(server):
    """A sender that stops halfway through a large request keeps the queue full."""
    head = (
        "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ingest-token\r\n"
        "Content-Type: application/x-protobuf\r\nContent-Length: 4000000\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", int(server.env["AFTERCALL_HTTP_PORT"]))) as slow:
        slow.sendall(head.encode() + bytes(2_000_000))
        until(lambda: b"\naftercall_ingest_bytes_held 2e+06" in server.http("/metrics").body)
        yield


def test_overload_is_answered_so_that_every_client_retries(server):
    with overloaded(server):
        response = server.http("/v1/traces", traces(span("x")), PROTOBUF)
        error = export_over_grpc(server, "Bearer ingest-token")
        assert server.http("/v1/sessions", report("refused")).status == 503
        assert server.http("/graphql", QUERY).status == 200

    assert (response.status, response.headers["Retry-After"]) == (503, "1")
    assert Status.FromString(response.body).details[0].Is(RetryInfo.DESCRIPTOR)
    assert error.code() == grpc.StatusCode.UNAVAILABLE
    assert RetryInfo.FromString(dict(error.trailing_metadata())["google.rpc.retryinfo-bin"]).retry_delay.seconds == 1
    until(lambda: server.http("/v1/sessions", report("refused")).status == 200)


def test_a_request_larger_than_the_queue_fits_when_it_is_alone(server):
    until(lambda: server.http("/v1/traces", traces(span("big", {"blob": "x" * 2_000_000})), PROTOBUF).status == 200)


def test_a_real_livekit_agent_signs_its_upload_and_is_not_refused_by_a_full_queue(server):
    command = [sys.executable, "-u", str(Path(__file__).with_name("livekit_agent.py")), "RM_real"]
    environment = clean_environment() | LIVEKIT | {"LIVEKIT_OBSERVABILITY_URL": server.url, "no_proxy": "*"}

    with overloaded(server):
        agent = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        assert any("uploading" in line for line in agent.stdout)
        time.sleep(2)
    output, _ = agent.communicate(timeout=60)

    assert agent.returncode == 0
    assert "failed" not in output
    call = server.await_session("RM_real", agent={"id": "bakery"}, promptVersion={"label": "v7", "derived": False})
    assert [turn["text"] for turn in call["transcript"]] == ["Hello, YES we are open."]
    assert [(goal["name"], goal["verdict"]["met"]) for goal in call["goals"]] == [("greeted", True)]
    assert [(found["kind"], found["reasoning"]) for found in call["evaluations"]] == [("OUTCOME", "Greeted")]
    until(lambda: look_up(server, "session", "RM_real", "spanCount")["spanCount"])
