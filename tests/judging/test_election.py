import json
import signal
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from tests.support.clickhouse import Front
from tests.support.judge import completion
from tests.support.keeper import zookeeper
from tests.support.samples import report
from tests.support.waiting import until

# Tries to create each term as soon as it is told the number, and says who holds it.
RACER = """
import asyncio, sys
from pydantic import HttpUrl
from aftercall.clickhouse.work import lease
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.server import ServerBackend
from aftercall.wiring import logs

async def race(url, kind, name):
    logs.configure("info")
    terms = getattr(lease, kind)(Database(ServerBackend(HttpUrl(url)), threads=1))
    await terms.prepare()
    print("ready", flush=True)
    for line in sys.stdin:
        await terms.create(lease.Term(int(line), name))
        if (held := await terms.highest()).owner == name:
            await terms.forget_before(held.number)
        print(held.number, held.owner, flush=True)

asyncio.run(race(*sys.argv[1:]))
"""


def leader(server):
    return server.gql("{ analyzer { leader } }")["leader"]


def leads(api, worker):
    return f"-{worker.process.pid}-" in (leader(api) or "")


@pytest.fixture
def keeper_urls(tmp_path):
    """Three engines that share nothing but one ZooKeeper, as a cluster's replicas do."""
    with zookeeper(tmp_path) as keeper, ExitStack() as stack:
        (tmp_path / "keeper.xml").write_text(f"<clickhouse>{keeper}</clickhouse>")
        fronts = [Front(tmp_path / name, tmp_path / "keeper.xml") for name in "abc"]
        yield [f"{stack.enter_context(closing(front.start())).address}/shared" for front in fronts]


@pytest.mark.parametrize("kind", ["ViewTerms", pytest.param("KeeperTerms", marks=pytest.mark.system)])
def test_racing_processes_agree_on_one_winner(request, clickhouse_url, kind):
    urls = request.getfixturevalue("keeper_urls") if kind == "KeeperTerms" else [clickhouse_url] * 3
    with ExitStack() as stack:
        racers = []
        for name, url in zip("abc", urls, strict=True):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
            racers.append(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", RACER, url, kind, name], **pipes))
            )
            assert racers[-1].stdout.readline() == "ready\n"
        for number in range(1, 26):
            for racer in racers:
                racer.stdin.write(f"{number}\n")
            seen = {racer.stdout.readline() for racer in racers}
            assert len(seen) == 1
            assert seen.pop().startswith(f"{number} ")


def test_a_worker_needs_a_server(serve):
    worker = serve("worker", start=False).spawn()

    assert worker.process.wait(30) == 1
    assert "AFTERCALL_CLICKHOUSE_URL" in worker.log()


def test_a_clean_stop_hands_over_long_before_the_lease_ends(serve, judge, clickhouse_url):
    settings = {"judge": judge, "AFTERCALL_CLICKHOUSE_URL": clickhouse_url, "AFTERCALL_LEASE_SECONDS": 600}
    api = serve(GOAL_ANALYZER="off", **settings)
    assert "aftercall worker" in api.paused_reason()
    first = serve("worker", GOAL_ANALYZER="off", **settings)
    until(lambda: leads(api, first))
    second = serve("worker", **settings)
    assert second.http("/graphql", {"query": "{ __typename }"}).status == 404

    assert first.stop() == 0
    until(lambda: leads(api, second))
    api.send(report("after"))
    api.await_session("after")
    assert api.gql("{ analyzer { pausedReason backlog oldestQueuedAt } }") == {
        "pausedReason": None,
        "backlog": 0,
        "oldestQueuedAt": None,
    }


def test_a_leader_frozen_past_its_lease_changes_no_result(serve, judge, clickhouse_url):
    settings = {"judge": judge, "AFTERCALL_CLICKHOUSE_URL": clickhouse_url, "AFTERCALL_LEASE_SECONDS": 4}
    api = serve(GOAL_ANALYZER="off", **settings)
    frozen = serve("worker", AFTERCALL_JUDGE_CONCURRENCY=4, JUDGE_LLM_MODEL="stale", **settings)
    until(lambda: leads(api, frozen))
    successor = serve("worker", **settings)

    def unmet_and_late_for_the_first_leader(request):
        if request.body["model"] == "stale":
            judge.hang()
            unmet = {"reasoning": "Stale.", "turns": [], "met": False, "what_went_wrong": "Stale."}
            return 200, completion(json.dumps({"goal_1": unmet}))
        return None

    judge.script = unmet_and_late_for_the_first_leader
    api.send(*(report(f"c{i}", "YES") for i in range(12)))
    until(lambda: len(judge.calls) == 4)
    frozen.process.send_signal(signal.SIGSTOP)
    api.await_summary(metTotal=12, unmetTotal=0)
    judge.released.set()
    frozen.process.send_signal(signal.SIGCONT)
    until(lambda: "no longer leading" in frozen.log())
    api.send(report("later", "YES"))

    api.await_summary(metTotal=13, unmetTotal=0, sessionsPending=0)
    assert leads(api, successor)
    assert sum(request.body["model"] == "stale" for request in judge.requests) == 4
