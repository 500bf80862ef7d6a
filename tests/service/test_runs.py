"""A run does no more than its preview showed, and says how it ended."""

from dataclasses import dataclass

import pytest

from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.schema.times import now
from aftercall.service.features.scopes import Scope
from tests.service.operations import send_judged
from tests.support.api import add_monitor, await_run, look_up, mistake, mutate
from tests.support.judge import error
from tests.support.samples import ago, report
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def calls(agent, count, name="", **more):
    return [report(f"{agent}{name}-{n}", agent=agent, **more) for n in range(count)]


def preview(server, monitor):
    return look_up(server, "monitor", monitor, "missingPreview { id calls }")["missingPreview"]


def evaluate(server, monitor, **more):
    return mutate(server, "monitorEvaluateMissing", "run { id totalCalls }", id=monitor, **more)


def test_a_run_is_refused_once_its_question_has_changed(server, model, agent):
    send_judged(server, calls(agent, 2))
    monitor = add_monitor(server, agent)
    shown = preview(server, monitor)
    mutate(server, "monitorUpdate", id=monitor, input={"instructions": "Another question."})

    assert mistake(server, "monitorEvaluateMissing", id=monitor, previewId=shown["id"]) == ("CONFLICT", "previewId")
    assert mistake(server, "monitorEvaluateMissing", id=monitor, previewId="typed") == ("INVALID", "previewId")
    assert look_up(server, "monitor", monitor, "latestRun { id }") == {"latestRun": None}


def test_newer_calls_are_left_out_and_more_old_ones_stop_the_run(server, model, agent):
    monitor = add_monitor(server, agent)
    mutate(server, "monitorDisable", id=monitor)
    send_judged(server, calls(agent, 2, started_ago=600))
    first = preview(server, monitor)
    send_judged(server, calls(agent, 1, "-older", started_ago=900))
    assert mistake(server, "monitorEvaluateMissing", id=monitor, previewId=first["id"]) == ("CONFLICT", "previewId")

    second = preview(server, monitor)
    send_judged(server, calls(agent, 4, "-newer", started_ago=60))
    run = evaluate(server, monitor, previewId=second["id"])

    assert await_run(server, run["id"])["finishedCalls"] == second["calls"] == 3


def test_a_wider_backfill_is_not_taken_for_a_second_click(server, model, agent):
    send_judged(server, calls(agent, 1, started_ago=60) + calls(agent, 2, "-old", started_ago=7200))
    monitor, recent = add_monitor(server, agent), {"startedFrom": ago(3600)}
    model.released.clear()
    model.script = lambda request: model.hang()

    first, again, wider = (evaluate(server, monitor, filter=dates) for dates in (recent, recent, None))
    model.released.set()
    await_run(server, wider["id"])

    assert (first == again, wider["totalCalls"]) == (True, 3)
    assert len(model.calls) == 3 + 3


def test_a_run_tells_how_many_failed_and_why_and_failed_calls_are_grouped(server, model, agent):
    send_judged(server, calls(agent, 1) + calls(agent, 2, "-filtered"))
    model.script = lambda request: error(400, code="content_filter") if "-filtered" in (request.call or "") else None

    run = await_run(server, evaluate(server, add_monitor(server, agent))["id"])["id"]

    outcome = look_up(server, "judgeRun", run, "outcome { judgedCalls failedCalls failures { code calls } }")["outcome"]
    assert outcome == {"judgedCalls": 1, "failedCalls": 2, "failures": [{"code": "FILTERED", "calls": 2}]}
    assert {"id": run} in server.gql("{ analyzer { recentRuns { id } } }")["recentRuns"]

    server.send(*(report(f"{agent}-{n}-goals", agent=agent, goals=[f"g{k}" for k in range(n)]) for n in (70, 80, 90)))
    query = "query($id: ID) { analyzer { failureCauses(agentId: $id) { calls retryable } } }"
    expected = [{"calls": 3, "retryable": False}, {"calls": 2, "retryable": True}]
    until(lambda: server.gql(query, id=agent)["failureCauses"] == expected)
    for cause in server.gql(query.replace("calls retryable", "id calls"), id=agent)["failureCauses"]:
        listed = look_up(
            server, "agent", agent, f'sessions(filter: {{failureCause: "{cause["id"]}"}}) {{ nodes {{ id }} }}'
        )
        assert len(listed["sessions"]["nodes"]) == cause["calls"]


def test_a_new_part_of_a_selection_leaves_stored_topics_as_they_are():
    @dataclass(frozen=True, kw_only=True)
    class Grown(Selection):
        language: str | None = None

    def topic(calls):
        return Scope(Measure.of_goal("refund"), calls).topic

    assert topic(Grown(agent_ids=("support",), started_from=now())) == topic(Selection(agent_ids=("support",)))
    assert topic(Grown(agent_ids=("support",), language="es")) != topic(Selection(agent_ids=("support",)))
    # The released version stored this topic for the same scope.
    assert topic(Selection(agent_ids=("support",))) == "7d37be0c0ba9529f6e2f6718c8016ca5"
