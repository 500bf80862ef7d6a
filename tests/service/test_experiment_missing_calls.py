"""Evaluate missing calls: it says what it will cost, and never pays twice."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import (
    PREVIEW,
    add_experiment,
    add_monitor,
    await_assembly,
    await_empty_queue,
    await_run,
    look_up,
    mistake,
    mutate,
    unique,
)
from tests.support.judge import completion
from tests.support.samples import report
from tests.support.waiting import until

pytestmark = pytest.mark.slow

CALLS = 12
BACKGROUND_SLOTS = 3


@pytest.fixture(scope="module")
def server(serve_for_module, module_judge):
    settings = {"AFTERCALL_JUDGE_CONCURRENCY": 4, "AFTERCALL_SWEEP_SECONDS": 0.1, "JUDGE_LLM_MODEL": "gpt-4.1-mini"}
    return serve_for_module(judge=module_judge, **settings)


@pytest.fixture
def judge(server, module_judge):
    """Holds every request about a stored call until it is released."""
    module_judge.requests.clear()
    module_judge.released.clear()
    module_judge.script = lambda request: None if request.call == "live" else module_judge.hang()
    yield module_judge
    module_judge.released.set()
    await_empty_queue(server)


@pytest.fixture
def agent(server):
    """Has calls with no verdict, newest first, and one with no transcript."""
    id = unique()
    calls = [
        report(f"{id}/{n:02}", "word " * 400, agent=id, version="v2" if n < 4 else "v1", goals=(), started_ago=60 + n)
        for n in range(CALLS)
    ]
    server.send(*calls, report(f"{id}/silent", agent=id, messages=[]))
    server.await_summary(id, sessionCount=CALLS + 1)
    return id


def evaluate(server, id):
    return mutate(server, "experimentEvaluateMissing", "experiment { latestRun { id } }", id=id)["latestRun"]["id"]


def left(server, id):
    return tuple(look_up(server, "experiment", id, "coverage { unjudgedCalls nextRunCalls }")["coverage"].values())


def test_a_run_does_what_its_preview_said_newest_first_and_yields_to_live_calls(server, judge, agent):
    rule = add_monitor(server, agent, "RULE", rule={"kind": "TOOL_FAILED"})
    monitors = [add_monitor(server, agent), add_monitor(server, agent, "SCORE"), rule]
    id = add_experiment(server, agent, monitorIds=monitors)
    fields = f"armA {{ nextRunCalls }} armB {{ nextRunCalls }} coverage {{ nextRun {{ {PREVIEW} }} }}"
    before = look_up(server, "experiment", id, fields)
    preview = before["coverage"]["nextRun"]
    assert (before["armA"]["nextRunCalls"], before["armB"]["nextRunCalls"]) == (8, 4)
    assert (preview["calls"], preview["judgeRuns"], preview["modelRequests"], judge.calls) == (12, 36, 12, [])
    assert preview["costUsd"] == pytest.approx(
        (preview["inputTokens"] * 0.4 + preview["outputTokens"] * 1.6) / 1e6, 0.01
    )
    mutate(server, "experimentConclude", id=id)

    run = evaluate(server, id)

    until(lambda: len(judge.calls) == BACKGROUND_SLOTS)
    assert sorted(judge.calls) == [f"{agent}/{n:02}" for n in range(BACKGROUND_SLOTS)]
    server.send(report("live"))
    server.await_session("live")
    assert look_up(server, "judgeRun", run, "status remainingCalls") == {"status": "RUNNING", "remainingCalls": 12}
    judge.released.set()
    assert await_run(server, run)["finishedCalls"] == CALLS
    asked = [request for request in judge.requests if request.call != "live"]
    assert [len(request.keys) for request in asked] == [2] * CALLS
    assert preview["inputTokens"] == pytest.approx(sum(len(request.text) // 4 for request in asked), rel=0.25)
    assert left(server, id) == (1, 0), "the call with no transcript is shown, and not offered again"
    assert evaluate(server, id) == run


def test_many_clicks_and_experiments_that_share_calls_pay_once(server, judge, agent):
    monitor = add_monitor(server, agent)
    one, other = (add_experiment(server, agent, monitorIds=[monitor]) for _ in range(2))

    with ThreadPoolExecutor(6) as users:
        runs = set(users.map(lambda id: evaluate(server, id), [one, other] * 3))

    assert len(server.gql("{ analyzer { activeRuns { id } } }")["activeRuns"]) == len(runs) == 2
    judge.released.set()
    await_empty_queue(server)
    assert len(judge.calls) == len(set(judge.calls)) == CALLS


def test_a_cancelled_run_keeps_what_it_paid_for_and_a_new_one_does_the_rest(server, judge, agent):
    id = add_experiment(server, agent, monitorIds=[add_monitor(server, agent)])
    run = evaluate(server, id)
    until(lambda: len(judge.calls) == BACKGROUND_SLOTS)

    assert mutate(server, "judgeRunCancel", "run { status }", id=run) == {"status": "CANCELLED"}

    judge.released.set()
    until(lambda: left(server, id)[1] == CALLS - BACKGROUND_SLOTS)
    await_assembly(server)
    assert len(judge.calls) == BACKGROUND_SLOTS
    assert await_run(server, evaluate(server, id))["totalCalls"] == CALLS - BACKGROUND_SLOTS
    assert len(judge.calls) == CALLS


def test_deleting_an_experiment_stops_its_run(server, judge, agent):
    id = add_experiment(server, agent, monitorIds=[add_monitor(server, agent)])
    run = evaluate(server, id)

    mutate(server, "experimentDelete", id=id)

    assert await_run(server, run)["status"] == "CANCELLED"


def test_deleting_what_is_no_experiment_stops_no_run(server, judge, agent):
    monitor = add_monitor(server, agent)
    run = mutate(server, "monitorEvaluateMissing", "run { id }", id=monitor)["id"]

    assert mistake(server, "experimentDelete", id=monitor) == ("NOT_FOUND", "id")

    assert look_up(server, "judgeRun", run, "status") == {"status": "RUNNING"}


def test_a_call_that_fails_is_unknown_and_ends_no_run(server, judge, agent):
    judge.script = lambda request: (200, completion("No idea.")) if request.call == f"{agent}/00" else None
    id = add_experiment(server, agent, monitorIds=[add_monitor(server, agent)])

    assert await_run(server, evaluate(server, id))["status"] == "FINISHED"

    (row,) = look_up(server, "experiment", id, "results { armB { eligible judged failed } }")["results"]
    assert row["armB"] == {"eligible": 4, "judged": 3, "failed": 1}
    assert judge.calls.count(f"{agent}/00") == 3


def test_a_run_survives_a_crash_and_repeats_only_the_requests_that_were_out(server, judge, agent):
    judge.script = lambda request: None if request.call < f"{agent}/05" else judge.hang()
    id = add_experiment(server, agent, monitorIds=[add_monitor(server, agent)])
    run = evaluate(server, id)
    until(lambda: look_up(server, "judgeRun", run, "finishedCalls")["finishedCalls"] == 5)
    until(lambda: len(judge.calls) == 5 + BACKGROUND_SLOTS)

    server.kill()
    judge.released.set()
    server.start()

    assert await_run(server, run)["finishedCalls"] == CALLS
    assert (len(judge.calls), left(server, id)) == (CALLS + BACKGROUND_SLOTS, (1, 0))
