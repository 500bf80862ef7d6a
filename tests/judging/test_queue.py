"""One agent, call or row hurts only itself in the judge's queue, and a run records how it ended."""

import asyncio
import json
import threading
import time

import pytest

from aftercall.clickhouse.work import run_results
from aftercall.schema.features.jobs import Ending, RunResult
from tests.service.operations import by_first_word, notes, scope_of
from tests.support.api import add_monitor, await_empty_queue, await_run, look_up, mutate
from tests.support.clickhouse import connect, new_database, query
from tests.support.judge import completion, error
from tests.support.samples import report
from tests.support.waiting import until

pytestmark = pytest.mark.slow

OVER_QUOTA = error(429, "Over the token rate limit.", headers={"Retry-After": 0})


@pytest.fixture(scope="module")
def store(clickhouse_address):
    url = new_database(clickhouse_address)
    yield url
    query(clickhouse_address, f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]}")


@pytest.fixture(scope="module")
def judge(module_judge):
    return module_judge


@pytest.fixture(scope="module")
def server(serve_for_module, judge, store):
    settings = {"AFTERCALL_SWEEP_SECONDS": 0.1, "AFTERCALL_JUDGE_CONCURRENCY": 4, "AFTERCALL_CLICKHOUSE_URL": store}
    server = serve_for_module(judge=judge, **settings)
    yield server
    server.kill()


def result_of(store, run):
    with connect(store) as db:
        return asyncio.run(run_results.load(db, [run]))[run]


def analyse(server, agent):
    return mutate(server, "reasonsFind", "analysis { id }", scope=scope_of(agent))["id"]


def await_analysis(server, id):
    fields = "status error reasons { name description }"
    return until(lambda: (found := look_up(server, "reasonAnalysis", id, fields))["status"] != "RUNNING" and found, 60)


@pytest.mark.parametrize(
    ("agent", "burst"),
    [("other", {}), ("noisy", {"started_ago": 30 * 86_400, "ended_at": None})],
    ids=["another agent's burst", "its own history"],
)
def test_a_live_call_does_not_wait_behind(server, judge, agent, burst):
    queued = threading.Event()
    judge.script = lambda request: queued.wait(60) and None
    judge.requests.clear()
    server.send(*(report(f"{agent}-{n}", agent="noisy", **burst) for n in range(60)))
    until(lambda: server.gql("{ analyzer { backlog } }")["backlog"] == 60)

    server.send(report(f"{agent}-live", agent=agent))
    until(lambda: server.session(f"{agent}-live").get("status") in ("PENDING", "JUDGED"))
    queued.set()

    await_empty_queue(server)
    assert judge.calls.index(f"{agent}-live") < 20


def test_a_long_queue_of_slow_requests_is_finished_with_no_help_from_the_sweep(serve, judge):
    """Free slots and late verdicts wait for each other. The last of each has nothing to wait for."""
    judge.script = lambda request: time.sleep(0.6)
    server = serve(judge=judge, AFTERCALL_SWEEP_SECONDS=3_600, AFTERCALL_JUDGE_CONCURRENCY=4)
    ids = [f"slow-{n}" for n in range(45)]

    server.send(*map(report, ids))

    server.await_summary(sessionsTotal=len(ids))
    assert sorted(id for id in judge.calls if id in ids) == sorted(ids)


def test_calls_that_are_always_throttled_block_nobody_and_end_with_a_reason(server, judge):
    judge.script = lambda request: OVER_QUOTA if "LONG" in request.text else None
    server.send(*(report(f"long-{n}", "LONG", agent="quota") for n in range(6)))
    server.send(*(report(f"short-{n}", agent="quota") for n in range(10)))

    server.await_summary("quota", seconds=60, sessionsTotal=10, sessionsFailed=6)

    assert "quota of tokens per minute" in server.session("long-0")["failure"]
    assert judge.calls.count("long-0") == 12
    assert "paused" not in server.log()


def test_a_verdict_that_the_store_refuses_fails_only_its_call(server, judge, store):
    query(store, "ALTER TABLE sessions ADD CONSTRAINT picky CHECK id != 'refused' OR empty(verdicts)")
    query(store, "ALTER TABLE sessions ADD CONSTRAINT frozen CHECK id != 'frozen' OR judge_input_tokens = 0")
    judge.script = lambda request: None

    server.send(*(report(id, "my secret", agent="picky") for id in ("before", "refused", "frozen", "after")))

    server.await_summary("picky", sessionsTotal=2, sessionsFailed=1, sessionsPending=1)
    await_empty_queue(server)
    assert server.session("refused")["failure"] == "The result could not be stored (VIOLATED_CONSTRAINT)."
    assert judge.calls.count("refused") == judge.calls.count("frozen") == 1
    assert "secret" not in server.log()


def test_a_run_records_how_its_calls_ended_and_names_none(server, judge, store):
    faults = {"run-0": (200, completion("Prose.")), "run-1": error(500), "run-2": error(413), "run-3": error(413)}
    judge.script = lambda request: faults.get(request.call)
    server.send(*(report(f"run-{n}", agent="run", goals=()) for n in range(7)))
    for n in range(7):
        server.await_session(f"run-{n}", "NOTHING_TO_JUDGE")

    query(store, "CREATE MATERIALIZED VIEW seen_jobs ENGINE = Memory AS SELECT * FROM jobs")
    run = mutate(server, "monitorEvaluateMissing", "run { id }", id=add_monitor(server, "run"))["id"]
    await_run(server, run)

    expected = RunResult(3, 0, {Ending.TOO_LONG: 2, Ending.BAD_ANSWER: 1, Ending.PROVIDER_ERROR: 1})
    assert (result_of(store, run), expected.failed) == (expected, 4)
    assert "run-" not in query(store, "SELECT * FROM run_results")

    # As after a crash just before the jobs were marked done.
    columns = "run_id, session_id, monitor_ids, needs_model, queued_at, ticket"
    again = f"SELECT {columns}, (SELECT max(version) + 1 FROM seen_jobs) FROM seen_jobs WHERE run_id = '{run}'"
    query(store, f"INSERT INTO jobs ({columns}, version) {again} AND ticket != '' LIMIT 1 BY ticket")
    await_empty_queue(server)
    assert result_of(store, run) == expected


def test_an_analysis_that_cannot_go_on_fails_and_holds_up_no_other(server, judge, store):
    query(store, "ALTER TABLE reason_analyses ADD CONSTRAINT picky CHECK NOT has(reasons.name, 'Refused')")
    names = {"Card": "Half \ud83d", "Refused": "Refused"}

    def script(request):
        if not notes(request):
            word = request.call and request.call.removeprefix("why-")
            return word and (200, completion(request.answer().replace("Scripted failure.", word)))
        word = notes(request)["note_1"]
        if word in names and request.text.endswith("Name the reasons."):
            return 200, completion(json.dumps({"reasons": [{"name": names[word], "description": names[word]}]}))
        return OVER_QUOTA if word == "Throttled" else by_first_word(request)

    judge.script = script
    words = ("Throttled", "Refused", "Card")
    server.send(*(report(f"why-{word}", agent=word) for word in words))
    for word in words:
        server.await_session(f"why-{word}")

    throttled, refused, emoji = [await_analysis(server, id) for id in [analyse(server, word) for word in words]]

    assert (throttled["status"], refused["status"], emoji["status"]) == ("FAILED", "FAILED", "FINISHED")
    assert "quota of tokens per minute" in throttled["error"]
    assert "VIOLATED_CONSTRAINT" in refused["error"]
    assert emoji["reasons"][0] == {"name": "Half ?", "description": "Half ?"}
