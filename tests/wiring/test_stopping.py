"""Neither a stop nor a crash loses what was acknowledged, or pays for more than it must."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pytest

from tests.support.api import await_assembly
from tests.support.samples import PROTOBUF, exchange, report, span, traces
from tests.support.waiting import until


def counts(server):
    return server.gql("{ statusCounts { total open pending judged failed noTranscript nothingToJudge } }")


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_everything_acknowledged_is_there_after_a_restart(serve, how):
    server, acknowledged, numbers = serve(cold=True), [], itertools.count()

    def send_until_refused():
        with suppress(OSError, HTTPException):
            for id in map(str, numbers):
                spans = server.http("/v1/traces", traces(span("turn", {"session.id": id}, trace=id)), PROTOBUF)
                if {spans.status, server.http("/v1/sessions", report(id)).status} == {200}:
                    acknowledged.append(id)

    with ThreadPoolExecutor(4) as senders:
        for _ in range(4):
            senders.submit(send_until_refused)
        try:
            until(lambda: len(acknowledged) >= 40)
        finally:
            exit_code = getattr(server, how)()
    server.start()

    assert not exit_code
    for id in acknowledged:
        server.await_session(id, "PENDING", spanCount=1)


def test_an_open_call_stays_open_across_a_crash_and_every_call_is_counted(serve, judge):
    judge.script = lambda request: judge.hang() if request.call == "pending" else None
    server = serve(judge=judge)
    server.http("/v1/traces", traces(exchange("one", "Hello", {"session.id": "long"})), PROTOBUF)
    server.send(report("judged"), report("pending"), report("silent", messages=[]), report("plain", goals=()))
    server.send(report("torn", account_id="one"), report("torn", account_id="other"))
    each_once = {"total": 6} | dict.fromkeys(
        ["open", "pending", "judged", "failed", "noTranscript", "nothingToJudge"], 1
    )
    until(lambda: counts(server) == each_once and "pending" in judge.calls)
    assert (server.session("long")["endedAt"], server.summary()["sessionCount"]) == (None, 5)

    server.kill()
    judge.released.set()
    server.start()
    await_assembly(server)

    server.await_session("long", "OPEN")
    assert server.await_session("pending")["judging"]["attempts"] == 2
    assert judge.calls.count("judged") == 1
    server.http("/v1/traces", traces(exchange("two", "Bye", {"session.id": "long"}, at=9)), PROTOBUF)
    server.stop()
    server.env["AFTERCALL_IDLE_SECONDS"] = "0.2"
    assert len(server.start().await_session("long", "NOTHING_TO_JUDGE", spanCount=2)["transcript"]) == 4


def test_a_stop_gives_back_the_attempt_of_a_request_that_it_drops(serve, judge):
    judge.script = lambda request: judge.hang()
    server = serve(judge=judge)
    server.send(report("dropped", "A private matter"))
    until(lambda: judge.calls)

    assert server.stop() == 0

    judge.released.set()
    assert server.start().await_session("dropped")["judging"]["attempts"] == 1
    assert "private" not in server.log()
    assert judge.env["OPENAI_API_KEY"] not in server.log()
