"""One sender, call or id hurts only itself."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from aftercall.clickhouse.telemetry.evidence import BATCH_BYTES
from aftercall.clickhouse.telemetry.limits import LARGE_CALL_BYTES, MAX_RECORDS, MAX_REPORTS, MAX_TRACES
from tests.support.api import await_assembly, look_up, unique
from tests.support.samples import PROTOBUF, ago, exchange, report, span, traces
from tests.support.waiting import until

pytestmark = pytest.mark.slow

TAMPERED = {"PYTHONPATH": Path(__file__).with_name("tampering")}


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module(**TAMPERED)


def rebuilt(server):
    listing = server.folder / "rebuilt"
    return listing.read_text().split() if listing.exists() else []


@contextmanager
def holding(server):
    (hold := server.folder / "hold").touch()
    try:
        yield
    finally:
        hold.unlink()


def await_no_open_calls(server):
    await_assembly(server)
    until(lambda: b"\naftercall_open_calls 0.0" in server.http("/metrics").body)


def test_an_id_past_the_limit_fails_under_its_agent_and_is_never_read_again(server):
    id = unique("default")
    notes = [{"id": id, "agent_id": "careless", "close_reason": str(n)} for n in range(MAX_REPORTS + 2)]
    server.send(*notes[:MAX_REPORTS], notes[0])
    server.await_session(id, "NO_TRANSCRIPT")

    server.send(notes[-2])

    failed = server.await_session(id, "FAILED", agent={"id": "careless"})
    assert "reused: one call may hold 2,000 reports" in failed["failure"]
    readings = rebuilt(server).count(id)
    server.send(notes[-1])
    await_no_open_calls(server)
    assert (server.session(id), rebuilt(server).count(id)) == (failed, readings)


@pytest.mark.parametrize(("count", "unit"), [(MAX_TRACES, "traces"), (MAX_RECORDS, "spans and log records")])
def test_an_id_with_too_many_spans_fails_unread_without_waiting_to_be_idle(server, count, unit):
    id = unique("default")
    spans = (span(str(n), trace=f"{id}{n}" if unit == "traces" else id) for n in range(count + 1))

    assert server.http("/v1/traces", traces(*spans, resource={"session.id": id}), PROTOBUF).status == 200

    assert f"{count:,} {unit}" in server.await_session(id, "FAILED", agent={"id": "support"})["failure"]
    assert id not in rebuilt(server)


def test_calls_that_fill_several_batches_are_each_rebuilt_once(server):
    size = LARGE_CALL_BYTES * 3 // 4
    ids = [unique("heavy") for _ in range(2 * BATCH_BYTES // size)]

    server.send(*(report(id, "word " * (size // 5), agent="heavy") for id in ids))

    server.await_summary("heavy", sessionCount=len(ids), sessionsPending=len(ids))
    assert [rebuilt(server).count(id) for id in ids] == [1] * len(ids)


def test_a_large_call_holds_up_no_other_and_misses_no_piece_that_comes_meanwhile(server):
    large, beside = unique("held"), unique()
    with holding(server):
        server.send(report(large, "x" * LARGE_CALL_BYTES))
        until(lambda: large in rebuilt(server))

        server.send(report(beside), report(large, "The last word", ended_at=ago(1)))

        server.await_session(beside, "PENDING")
    until(lambda: "The last word" in str(look_up(server, "session", large, "transcript { text }")))


@pytest.mark.parametrize("traced", [False, True])
def test_a_burst_does_not_keep_another_sender_waiting(server, traced):
    first, live, burst = unique("held"), unique("live"), [unique("burst") for _ in range(2_500)]
    with holding(server):
        server.send(report(first))
        until(lambda: first in rebuilt(server))
        if traced:
            ends = [span("conversation", {"session.id": id}, trace=id) for id in burst]
            request = ExportTraceServiceRequest.FromString(traces(*ends, resource={"service.name": "bulk"}))
            request.resource_spans[0].scope_spans[0].scope.name = "pipecat.turn"
            assert server.http("/v1/traces", request.SerializeToString(), PROTOBUF).status == 200
        else:
            server.send(*(report(id, agent="bulk") for id in burst))
        server.send(report(live))

    until(lambda: {live, *burst} <= set(rebuilt(server)))

    order = rebuilt(server)
    assert len(set(burst) & set(order[: order.index(live)])) <= 2_000


def test_a_call_that_cannot_be_rebuilt_or_exhausts_memory_fails_alone(server):
    broken, greedy, beside = unique("broken"), unique("greedy"), unique()

    server.send(report(broken), report(greedy), report(beside))

    server.await_session(beside, "PENDING")
    assert "KeyError" in server.await_session(broken, "FAILED")["failure"]
    assert "ran out of memory" in server.await_session(greedy, "FAILED")["failure"]


def test_a_call_that_kills_the_server_is_given_up_and_its_batch_is_not(serve):
    server = serve(**TAMPERED)
    server.send(report("before"), report("fatal"), report("after"))

    for _ in range(3):
        assert server.process.wait(60) == 137
        server.spawn()
    assert server.process.wait(60) == 137
    server.start()

    assert "stopped the server, 3 times" in server.await_session("fatal", "FAILED")["failure"]
    server.await_summary(sessionsPending=2)
    server.send(report("fatal", "Once more"))
    await_no_open_calls(server)
    assert rebuilt(server).count("fatal") == 4


def test_a_chat_that_resumes_shows_its_new_turns_at_once_and_is_judged_again(serve, judge):
    def say(words, at):
        named = {"session.id": "chat", "session.tags": ["goal:done"]}
        assert server.http("/v1/traces", traces(exchange(words, words, named, at=at)), PROTOBUF).status == 200

    def restart(idle_seconds):
        server.stop()
        server.env["AFTERCALL_IDLE_SECONDS"] = str(idle_seconds)
        server.start()

    server = serve(judge=judge, AFTERCALL_IDLE_SECONDS=0.2)
    say("No", at=0)
    server.await_summary(unmetTotal=1)
    restart(idle_seconds=3_000)

    say("YES", at=5)

    assert len(server.await_session("chat", "OPEN")["transcript"]) == 4
    restart(idle_seconds=0.2)
    server.await_summary(sessionsTotal=1, metTotal=1, unmetTotal=0)
