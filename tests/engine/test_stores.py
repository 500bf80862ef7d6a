"""What must hold on both back ends."""

import asyncio
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from aftercall.clickhouse.engine.migrate import apply
from tests.support.clickhouse import Front, connect, new_database, query
from tests.support.samples import PROTOBUF, ago, report, span, traces
from tests.support.waiting import until

WIRE = Path(__file__).parent.parent / "fixtures/wire"


def test_calls_are_stored_judged_and_compared(serve, judge, either_store):
    server = serve(judge=judge, AFTERCALL_IDLE_SECONDS=1, **either_store)
    odd = "it's a \\ {id:String} %s LIMIT 0 FORMAT CSV"
    server.send(*(report(f"c{i}", "YES" if i % 2 else odd, version=f"v{i % 2}") for i in range(60)), report(odd))
    for client in ("livekit-python", "pipecat", "otel-genai-events"):
        server.replay(WIRE / client)

    server.await_summary(sessionsTotal=61, metTotal=30)
    until(lambda: server.gql("{ statusCounts { total judged } }") == {"total": 64, "judged": 64})
    assert server.session(odd)["id"] == odd
    search = "query($text: String) { sessions(filter: {search: $text}) { nodes { id } } }"
    assert len(server.gql(search, text=odd.upper())["nodes"]) == 31
    versions = server.gql('{ agent(id: "support") { promptVersions { nodes { id label } } } }')["promptVersions"]
    arms = {version["label"]: {"promptVersionIds": [version["id"]]} for version in versions["nodes"]}
    create = (
        "mutation($i: ExperimentCreateInput!) { experimentCreate(input: $i) { experiment { results { verdict } } } }"
    )
    setup = {"name": "x", "armA": arms["v0"], "armB": arms["v1"], "goalNames": ["refund"], "startsAt": ago(3600)}
    assert server.gql(create, i=setup)["experiment"]["results"] == [{"verdict": "B_WINS"}]


def test_processes_that_start_at_once_migrate_safely_and_share_the_store(serve, judge, clickhouse_url):
    servers = [serve(judge=judge, start=False, AFTERCALL_CLICKHOUSE_URL=clickhouse_url) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda server: server.start(), servers))

    for number, server in enumerate(servers):
        server.send(
            *(report(f"c{number}-{i}") for i in range(20)), report("sent-to-all", started_at=None, ended_at=None)
        )

    for server in servers:
        server.await_summary(sessionsTotal=61)
    assert sorted(judge.calls) == sorted(set(judge.calls))


@pytest.mark.parametrize(("migration", "why"), [("9999_future", "newer aftercall"), ("0001_withdrawn", "cannot read")])
def test_a_store_in_an_unknown_format_is_refused(serve, clickhouse_url, migration, why):
    server = serve(start=False, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    with connect(clickhouse_url) as db:
        asyncio.run(apply(db, []))
    query(clickhouse_url, f"INSERT INTO migrations (name) SELECT '{migration}'")

    assert server.spawn().process.wait(30) == 1
    assert f"{why} (migration {migration})" in server.log()


def test_an_unreachable_store_is_told_without_its_password(serve, tmp_path):
    nobody = Front(tmp_path).address.replace("default:", "default:hunter2")
    server = serve(start=False, AFTERCALL_CLICKHOUSE_URL=nobody).spawn()

    assert server.process.wait(30) == 1
    assert server.log().count("\n") == 1
    assert "AFTERCALL_CLICKHOUSE_URL" in server.log()
    assert "hunter2" not in server.log()


def test_a_store_that_never_answers_does_not_hang_the_start(serve):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = serve(start=False, AFTERCALL_CLICKHOUSE_URL=f"http://127.0.0.1:{silent.getsockname()[1]}").spawn()
        assert server.process.wait(60) == 1

    assert "(no answer)" in server.log()


@pytest.fixture
def front(tmp_path):
    with closing(Front(tmp_path / "front").start()) as started:
        yield started


def test_an_outage_under_load_loses_nothing_that_was_acknowledged(serve, judge, front):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=new_database(front.address), AFTERCALL_LEASE_SECONDS=3)
    statuses, done = {}, threading.Event()

    def send(sender):
        for i in range(10_000):
            if done.wait(0.05):
                return
            statuses[f"{sender}-{i}"] = server.http("/v1/sessions", report(f"{sender}-{i}")).status

    def acknowledged():
        return [id for id, status in list(statuses.items()) if status == 200]

    with ThreadPoolExecutor() as pool:
        try:
            senders = [pool.submit(send, sender) for sender in "abc"]
            until(lambda: len(acknowledged()) > 20)
            front.close()
            until(lambda: server.http("/health").status == 503)
            refused = server.http("/v1/traces", traces(span("turn")), PROTOBUF)
            before = len(acknowledged())
            front.start()
            until(lambda: len(acknowledged()) > before + 20)
        finally:
            done.set()
        [sender.result() for sender in senders]

    assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    assert set(statuses.values()) == {200, 503}
    for id in acknowledged():
        server.await_session(id, seconds=60)
    assert server.http("/health").status == 200


def test_time_with_no_receiver_is_not_quiet_time(serve, clickhouse_url):
    settings = {"AFTERCALL_CLICKHOUSE_URL": clickhouse_url, "AFTERCALL_IDLE_SECONDS": 4}
    serve("worker", **settings)
    receiver = serve(GOAL_ANALYZER="off", **settings)
    receiver.http("/v1/traces", traces(span("turn", {"session.id": "paused"})), PROTOBUF)
    receiver.process.send_signal(signal.SIGTERM)

    def status():
        return query(clickhouse_url, "SELECT status FROM sessions FINAL")

    until(lambda: status() == "OPEN")
    with suppress(AssertionError):
        until(lambda: status() not in ("OPEN", ""), 7)
    assert status() == "OPEN"
    receiver.start().await_session("paused", "NO_TRANSCRIPT")
