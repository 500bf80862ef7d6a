"""A provider at fault, a spent budget and a missing key each stop judging, say why and lose nothing."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import add_monitor, await_assembly, await_run, mistake, mutate, unique
from tests.support.judge import completion, error
from tests.support.samples import report
from tests.support.server import free_port
from tests.support.waiting import until

pytestmark = pytest.mark.slow

NEWEST = datetime(2026, 3, 1, tzinfo=UTC)
OUTAGES = {
    "bad key": (error(401, "Incorrect API key provided: scripted-key"), "refuses the key"),
    "no access": (error(403), "denies access"),
    "unknown model": (error(404), "does not know the model"),
    "down": ((502, b"<html>Bad gateway</html>"), "502"),
    "wrong url": ((200, b"<html>Welcome</html>"), "OPENAI_BASE_URL"),
    "empty answers": ((200, completion("")), "empty"),
    "blank answers": ((200, completion(" \n")), "empty"),
    "no content": ((200, completion(None)), "empty"),
    "only hidden reasoning": ((200, completion(None, "length")), "AFTERCALL_JUDGE_MAX_OUTPUT_TOKENS"),
    "no quota": (error(429, type="insufficient_quota"), "bill"),
    "no credit": (error(429, code="credit_balance_exhausted"), "bill"),
    "no billing": (error(429, code="billing_not_active"), "bill"),
    "spend limit": (error(429, code="project_spend_limit_exceeded"), "bill"),
    "usage limit": (error(429, code="organization_usage_limit_exceeded"), "bill"),
}


@pytest.fixture(scope="module")
def shared(serve_for_module, module_judge):
    return serve_for_module(judge=module_judge, AFTERCALL_SWEEP_SECONDS=0.1), module_judge


@pytest.mark.parametrize(("reply", "reason"), OUTAGES.values(), ids=list(OUTAGES))
def test_an_outage_pauses_with_its_reason_and_spends_no_attempt(shared, reply, reason):
    (server, judge), call = shared, unique()
    judge.script = lambda request: reply

    server.send(report(call))

    shown = until(server.paused_reason)
    sent = len(judge.requests)
    until(lambda: len(judge.requests) > sent + 2)
    assert reason in shown
    assert "scripted-key" not in shown + server.log()
    assert judge.calls.count(call) == 1, "only probes go out while judging is paused"
    judge.script = lambda request: None
    assert server.await_session(call)["judging"]["attempts"] == 1
    assert server.paused_reason() is None


def test_parameters_that_a_server_rejects_are_dropped_for_good(shared):
    server, judge = shared

    def fussy(request):
        if "temperature" in request.body:
            return error(400, "Only the default is supported.", param="temperature", code="unsupported_value")
        if "max_tokens" in request.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if request.body["response_format"]["type"] == "json_schema":
            return error(400, "'json_schema' is not supported with this model.")
        return None

    judge.script = fussy
    for call in ("first", "second"):
        server.send(report(call))
        assert server.await_session(call)["judging"]["attempts"] == 1

    assert (judge.calls.count("first"), judge.calls.count("second")) == (4, 1)
    assert "max_completion_tokens" in judge.requests[-1].body


def test_a_provider_that_cannot_be_reached_pauses_judging(serve):
    server = serve(OPENAI_API_KEY="key", OPENAI_BASE_URL=f"http://127.0.0.1:{free_port()}/v1")

    server.send(report("waits"))

    assert "cannot be reached" in until(server.paused_reason)
    assert server.await_session("waits", "PENDING")["judging"]["attempts"] == 0


def test_a_request_that_hangs_costs_only_its_own_call(serve, judge):
    judge.script = lambda request: judge.hang() if request.call == "hangs" else None
    server = serve(judge=judge, AFTERCALL_JUDGE_TIMEOUT_SECONDS=2, AFTERCALL_SWEEP_SECONDS=1)

    server.send(report("hangs"), report("fine"))

    server.await_session("fine")
    until(lambda: "did not answer within 2 s" in str(server.session("hangs")["judging"]["lastError"]))
    assert server.paused_reason() is None


def test_the_daily_budget_holds_across_a_restart_and_loses_nothing(serve, judge):
    server = serve(judge=judge, AFTERCALL_JUDGE_DAILY_TOKENS=1, AFTERCALL_JUDGE_CONCURRENCY=1)
    server.send(*(report(str(n)) for n in range(5)))
    server.await_summary(sessionsTotal=1, sessionsPending=4)
    assert "daily budget" in until(server.paused_reason)

    server.stop()
    assert "daily budget" in server.start().paused_reason()
    await_assembly(server)
    spent = server.gql("{ analyzer { spentToday { requests } } }")["spentToday"]
    assert (len(judge.calls), spent["requests"]) == (1, 1)

    server.stop()
    server.env["AFTERCALL_JUDGE_DAILY_TOKENS"] = "1000000"
    server.start().await_summary(sessionsTotal=5)
    assert len(judge.calls) == 5


def test_a_first_key_queues_the_newest_5000_behind_live_calls_and_the_rest_on_confirmation(serve, judge):
    server = serve()
    kept = add_monitor(server, "support")
    server.send(*(report(str(n), started_at=(NEWEST - timedelta(seconds=n)).isoformat()) for n in range(5_003)))
    server.await_summary(sessionsPending=5_003, seconds=60)
    add_monitor(server, "support", "SCORE")
    assert "OPENAI_API_KEY" in server.paused_reason()
    assert mistake(server, "waitingCallsJudge") == ("NO_JUDGE", "")

    server.stop()
    server.env |= judge.env
    judge.script = lambda request: None if request.call == "live" else judge.hang()
    server.start().send(report("live"))

    server.await_session("live")
    status = server.gql("{ analyzer { waitingCalls waitingPreview { calls } activeRuns { id totalCalls } } }")
    (first_run,) = status["activeRuns"]
    assert (first_run["totalCalls"], status["waitingCalls"], status["waitingPreview"]["calls"]) == (5_000, 3, 3)
    assert "3 calls are waiting" in server.log()
    newest = {str(n) for n in range(12)}
    until(lambda: set(judge.calls) == {"live", *newest})

    confirmed = mutate(server, "waitingCallsJudge", "run { id }")["id"]
    mutate(server, "judgeRunCancel", id=first_run["id"])
    judge.released.set()

    await_run(server, confirmed)
    assert sorted(judge.calls) == sorted(["live", *newest, "5000", "5001", "5002"])
    assert [verdict["monitorId"] for verdict in server.session("5002")["monitorVerdicts"]] == [kept]


def test_with_the_analyzer_off_calls_are_assembled_and_wait(serve, judge):
    server = serve(judge=judge, GOAL_ANALYZER="off")

    server.send(report("waits"))

    server.await_session("waits", "PENDING")
    await_assembly(server)
    assert (server.paused_reason(), judge.requests) == ("GOAL_ANALYZER is off.", [])
