import pytest

from tests.service.operations import already_judged, send_judged, submit, wrong_field
from tests.support.api import add_monitor, attempt, await_run, look_up, mutate
from tests.support.judge import completion, error
from tests.support.samples import ago, report
from tests.support.waiting import until

pytestmark = pytest.mark.slow

ARGUMENTS = "$scope: ScopeInput!, $filter: SessionFilter, $options: RejudgeOptions"
PASSED = "scope: $scope, filter: $filter, options: $options"
REWORDED = {"description": "The money is back. YES"}


def preview(server, scope, filter=None, options=None):
    query = f"query({ARGUMENTS}) {{ rejudgePreview({PASSED}) {{ calls judgeRuns modelRequests inputTokens }} }}"
    return server.gql(query, scope=scope, filter=filter, options=options)


def start(server, scope, filter=None, options=None):
    return attempt(server, "callsRejudge", "run { id totalCalls }", scope=scope, filter=filter, options=options)


def rejudge(server, scope, filter=None, options=None):
    return await_run(server, start(server, scope, filter, options)["run"]["id"])


def goals(server, id):
    return {goal["name"]: (goal["description"], goal["verdict"]["met"]) for goal in server.session(id)["goals"]}


def set_goal(server, agent, description):
    mutate(server, "agentGoalsSet", input={"agentId": agent, "goals": [{"name": "polite", "description": description}]})


def test_an_agents_goal_is_asked_again_in_its_new_wording_and_nothing_else_is(server, model, agent):
    set_goal(server, agent, "The agent is polite")
    send_judged(server, [report(f"{agent}-{n}", agent=agent, started_ago=60 + 3600 * n) for n in range(3)])
    scope, recent = {"agentId": agent}, {"startedFrom": ago(5400)}
    assert preview(server, scope)["calls"] == 0
    set_goal(server, agent, "The agent says YES")
    model.requests.clear()

    planned = preview(server, scope, recent)
    run = rejudge(server, scope, recent)

    assert (planned["calls"], planned["judgeRuns"], planned["modelRequests"], run["totalCalls"]) == (2, 2, 2, 2)
    assert [request.keys for request in model.requests] == [["goal_1"]] * 2
    assert goals(server, f"{agent}-0") == {
        "refund": ("The refund is done", False),
        "polite": ("The agent says YES", True),
    }
    assert goals(server, f"{agent}-2")["polite"] == ("The agent is polite", False)
    assert start(server, scope, recent) == {"run": None, "userErrors": []}


def test_a_tags_new_wording_outlasts_a_resend(server, model, agent):
    call, scope = report(agent, agent=agent), {"agentId": agent, "goalName": "refund"}
    send_judged(server, [call])
    rejudge(server, scope, options=REWORDED)

    server.send(call | {"tags": [*call["tags"], "late"]})
    until(lambda: "late" in server.session(agent)["tags"])

    assert goals(server, agent) == {"refund": (REWORDED["description"], True)}
    assert len(model.calls) == 2
    assert preview(server, scope, options=REWORDED)["calls"] == 0


def test_only_another_models_verdicts_are_asked_again_and_reviews_stay(server, model, agent):
    old = already_judged(report(f"{agent}-old", "YES", agent=agent), met=False, model="retired-judge")
    send_judged(server, [old, report(f"{agent}-new", agent=agent)])
    assert not submit(server, old["id"], 1)["review"]["agrees"]

    rejudge(server, {"agentId": agent})

    assert model.calls == [f"{agent}-new", old["id"]]
    query = "query($id: ID!) { session(id: $id) { goals { verdict { met judgeModel review { agrees outdated } } } } }"
    assert server.gql(query, id=old["id"])["goals"][0]["verdict"] == {
        "met": True,
        "judgeModel": "scripted-judge",
        "review": {"agrees": True, "outdated": False},
    }


def test_current_verdicts_are_asked_again_only_if_older_than_a_given_time(server, model, agent):
    add_monitor(server, agent)
    send_judged(server, [report(agent, agent=agent)])
    scope, options = {"agentId": agent}, {"judgedBefore": ago(0)}

    rejudge(server, scope, options=options)

    assert [request.keys for request in model.requests] == [["goal_1", "flag_2"]] * 2
    assert preview(server, scope, options=options)["calls"] == 0


def test_a_revised_monitor_is_asked_again_alone(server, model, agent):
    monitor = add_monitor(server, agent)
    send_judged(server, [report(agent, agent=agent)])
    mutate(server, "monitorUpdate", id=monitor, input={"instructions": "YES"})

    rejudge(server, {"monitorId": monitor})

    assert model.requests[-1].keys == ["flag_1"]
    assert [(v["revision"], v["value"]) for v in server.session(agent)["monitorVerdicts"]] == [(2, 1)]


@pytest.mark.parametrize(
    ("answer", "requests"), [((200, completion("No JSON here.")), 3), (error(400, code="content_filter"), 1)]
)
def test_a_failed_rejudge_leaves_the_old_verdicts_and_wording(server, model, answer, requests):
    agent = f"failing-{requests}"
    add_monitor(server, agent)
    send_judged(server, [report(agent, "YES", agent=agent)])
    before = server.session(agent)
    model.requests.clear()
    model.script = lambda request: answer if request.call else None
    scope = {"agentId": agent, "goalName": "refund"}

    rejudge(server, scope, options=REWORDED)

    after = server.session(agent)
    assert after.pop("judging")["lastError"].startswith("Re-judging failed.")
    assert after.items() <= before.items()
    assert len(model.calls) == requests
    assert preview(server, scope, options=REWORDED)["calls"] == 1


def test_a_run_goes_on_after_a_crash_and_a_second_one_adds_nothing(serve, judge):
    server = serve(judge=judge, AFTERCALL_JUDGE_CONCURRENCY=1)
    send_judged(server, [already_judged(report(f"c{n}", "YES"), met=False, model="retired") for n in range(4)])
    judge.script = lambda request: judge.hang() if len(judge.calls) == 3 else None
    run = start(server, {})["run"]
    server.await_summary(metTotal=2, unmetTotal=2, sessionsPending=0)
    until(lambda: len(judge.calls) == 3)
    assert start(server, {})["run"]["id"] == run["id"]
    assert start(server, {"agentId": "support"})["run"] is None

    server.kill()
    server.start()
    await_run(server, run["id"])

    server.await_summary(metTotal=4)
    assert len(judge.calls) == 5  # only the request that the crash cut short is repeated


def test_a_call_that_is_waiting_for_another_verdict_is_rejudged_too(server, model, agent):
    call = already_judged(report(agent, "YES", agent=agent, goals=["refund", "greeting"]), met=False, model="retired")
    model.script = lambda request: model.hang()
    server.send(call)
    until(lambda: model.calls)

    run = start(server, {"agentId": agent})["run"]
    model.released.set()
    await_run(server, run["id"])

    assert [met for _, met in goals(server, agent).values()] == [True, True]
    assert [request.keys for request in model.requests] == [["goal_1"]] * 2


def test_what_cannot_be_rejudged_is_refused(server, agent):
    rule = add_monitor(server, agent, "RULE", rule={"kind": "TOOL_FAILED"})

    assert wrong_field(start(server, {"monitorId": rule})) == "monitorId"
    assert wrong_field(start(server, {"agentId": agent}, options=REWORDED)) == "description"
    assert wrong_field(start(server, {"experimentId": "unknown"})) == "experimentId"
    assert wrong_field(start(server, {"arm": "A"})) == "arm"


def test_a_new_wording_also_changes_the_goal_on_the_agent(server, model, agent):
    set_goal(server, agent, "The agent is polite")
    send_judged(server, [report(agent, agent=agent)])
    scope = {"agentId": agent, "goalName": "polite"}

    rejudge(server, scope, options=REWORDED)

    assert look_up(server, "agent", agent, "goals { description }") == {"goals": [REWORDED]}
    assert preview(server, scope)["calls"] == 0


def test_a_rejudge_of_other_dates_is_a_run_of_its_own(server, model, agent):
    calls = [report(f"{agent}-{n}", agent=agent, started_ago=60 + 3600 * n) for n in range(3)]
    send_judged(server, [already_judged(call, False, model="retired") for call in calls])
    model.released.clear()
    model.script = lambda request: model.hang()
    recent = {"startedFrom": ago(1800)}

    first, again, rest = (start(server, {"agentId": agent}, dates)["run"] for dates in (recent, recent, None))
    model.released.set()

    assert (first == again, first["totalCalls"], rest["totalCalls"]) == (True, 1, 2)
    assert [await_run(server, run["id"])["finishedCalls"] for run in (first, rest)] == [1, 2]
