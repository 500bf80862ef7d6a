"""Goals and monitors that do not always apply. The scripted judge finds that none applies to a call with SKIP in it."""

import csv
import io
import json

import pytest

from tests.support.api import add_experiment, add_monitor, await_run, ids, look_up, mistake, mutate
from tests.support.clickhouse import query
from tests.support.samples import report
from tests.support.waiting import until

WHEN = "The caller asks for a refund"
GOALS = "goals { description when applies verdict { met } notApplicable { reasoning turns } }"
TOTALS = "goalSummary { metTotal unmetTotal notApplicableTotal completionRate goals { description when } }"
MEASURE = """query($measure: MeasureInput!, $agent: ID) { measure(measure: $measure) {
  summary(agentId: $agent) { count mean } notApplicableCount(agentId: $agent)
  skipped: sessions(agentId: $agent, outcome: NOT_APPLICABLE) { nodes { id } }
  unjudged: sessions(agentId: $agent, outcome: UNJUDGED) { nodes { id } } } }"""


def conditional(id, says, **more):
    call = report(id, says, **more)
    return call | {"tags": [f"goal_when:refund:{WHEN}", *call["tags"]]}


def totals(server, agent):
    return (look_up(server, "agent", agent, TOTALS) or {}).get("goalSummary", {})


def goal_of(server, id):
    return look_up(server, "session", id, GOALS)["goals"][0]


def rejudge(server, agent, **options):
    scope = {"agentId": agent, "goalName": "refund"}
    run = mutate(server, "callsRejudge", "run { id }", scope=scope, options=options)
    return run and await_run(server, run["id"])["totalCalls"]


@pytest.fixture
def three_calls(server, model, agent):
    server.send(*(conditional(f"{agent}-{says}", says, agent=agent) for says in ("YES", "no", "SKIP")))
    for says in ("YES", "no", "SKIP"):
        server.await_session(f"{agent}-{says}")


def test_a_goal_that_does_not_apply_is_counted_and_shown_and_in_no_rate(server, model, agent, three_calls):
    worded = {"description": "The refund is done", "when": WHEN}
    assert totals(server, agent) == {
        "metTotal": 1,
        "unmetTotal": 1,
        "notApplicableTotal": 1,
        "completionRate": 0.5,
        "goals": [worded],
    }
    why = {"reasoning": "Scripted answer.", "turns": [1]}
    assert goal_of(server, f"{agent}-SKIP") == worded | {"applies": False, "verdict": None, "notApplicable": why}
    assert goal_of(server, f"{agent}-no") == worded | {
        "applies": True,
        "verdict": {"met": False},
        "notApplicable": None,
    }
    found = server.gql(MEASURE, measure={"goalName": "refund"}, agent=agent)
    assert (found["notApplicableCount"], ids(found["skipped"]), ids(found["unjudged"])) == (1, [f"{agent}-SKIP"], [])
    assert len(model.calls) == 3
    with_verdict = 'sessionCount(filter: {goalName: "refund", hasGoalVerdicts: true})'
    assert look_up(server, "agent", agent, with_verdict) == {"sessionCount": 2}

    scope = {"agentId": agent, "goalName": "refund"}
    failures = server.gql(
        "query($s: ScopeInput!) { failures(scope: $s) { judgedCount latest { sessionId } } }", s=scope
    )
    assert failures == {"judgedCount": 2, "latest": [{"sessionId": f"{agent}-no"}]}
    queue = "query($s: ScopeInput!) { judgeAccuracy(scope: $s) { judge { description when } saidNo { judgedCount } } }"
    assert server.gql(queue, s=scope) == {"judge": worded, "saidNo": {"judgedCount": 1}}
    review = {"sessionId": f"{agent}-SKIP", "goalName": "refund", "value": 1}
    assert mistake(server, "reviewSubmit", input=review) == ("INVALID", "input.sessionId")
    listed = server.http(f"/api/agents/{agent}/goal-results").json()["objects"]
    assert [goal["description"] for call in listed for goal in call["goals"]] == ["The refund is done"] * 2


def test_the_condition_is_part_of_the_wording(server, model, agent, three_calls):
    assert rejudge(server, agent) is None
    assert rejudge(server, agent, when=WHEN) is None

    assert rejudge(server, agent, description="Money is returned") == 3
    assert totals(server, agent)["goals"] == [{"description": "Money is returned", "when": WHEN}]

    assert rejudge(server, agent, when="") == 3
    assert totals(server, agent) == {
        "metTotal": 1,
        "unmetTotal": 2,
        "notApplicableTotal": 0,
        "completionRate": pytest.approx(1 / 3),
        "goals": [{"description": "Money is returned", "when": None}],
    }
    assert "when" not in model.requests[-1].text


def test_an_agents_goal_can_gain_a_condition(server, model, agent):
    goal = {"name": "refund", "description": "It is refunded"}
    mutate(server, "agentGoalsSet", input={"agentId": agent, "goals": [goal]})
    server.send(report(agent, "SKIP", agent=agent, goals=()))
    server.await_summary(agent, unmetTotal=1)

    mutate(server, "agentGoalsSet", input={"agentId": agent, "goals": [goal | {"when": WHEN}]})

    assert look_up(server, "agent", agent, "goals { when }")["goals"] == [{"when": WHEN}]
    assert rejudge(server, agent) == 1
    assert (goal_of(server, agent)["applies"], totals(server, agent)["completionRate"]) == (False, None)
    assert rejudge(server, agent) is None


def test_a_monitor_that_does_not_apply_is_not_missing(server, model, agent):
    id = add_monitor(server, agent, "SCORE", when=WHEN)
    server.send(*(report(f"{agent}-{says}", says, agent=agent) for says in ("SCORE4", "SKIP")))
    server.await_summary(agent, unmetTotal=2)

    found = server.gql(MEASURE, measure={"monitorId": id}, agent=agent)
    assert (found["summary"], found["notApplicableCount"]) == ({"count": 1, "mean": 4}, 1)
    verdicts = look_up(server, "session", f"{agent}-SKIP", "monitorVerdicts { applies value }")["monitorVerdicts"]
    assert verdicts == [{"applies": False, "value": None}]
    assert look_up(server, "monitor", id, "when missingPreview { calls }") == {
        "when": WHEN,
        "missingPreview": {"calls": 0},
    }
    assert len(model.calls) == 2

    changed = mutate(server, "monitorUpdate", "monitor { revision when }", id=id, input={"when": ""})
    assert changed == {"revision": 2, "when": None}
    assert server.gql(MEASURE, measure={"monitorId": id}, agent=agent)["notApplicableCount"] == 0
    rule = {"name": "x", "kind": "RULE", "rule": {"kind": "TOOL_FAILED"}, "when": WHEN}
    assert mistake(server, "monitorCreate", input=rule) == ("INVALID", "input.when")


def test_an_experiment_shows_each_arms_share_and_withholds_what_it_could_explain(server, agent):
    said = [(version, "YES" if n % 2 else hard) for n in range(50) for version, hard in (("v1", "no"), ("v2", "SKIP"))]
    server.send(*(conditional(f"{agent}-{n}", says, agent=agent, version=v) for n, (v, says) in enumerate(said)))
    until(lambda: look_up(server, "agent", agent, "statusCounts { judged }") == {"statusCounts": {"judged": 100}})

    arm = "{ value coverage notApplicable applicableShare }"
    fields = f"results {{ withheld {{ reason }} armA {arm} armB {arm} }} coverage {{ unjudgedCalls nextRunCalls }}"
    found = look_up(server, "experiment", add_experiment(server, agent, goalNames=["refund"]), fields)

    assert found["results"] == [
        {
            "withheld": {"reason": "CONDITION_SHARE"},
            "armA": {"value": 0.5, "coverage": 1, "notApplicable": 0, "applicableShare": 1},
            "armB": {"value": 1, "coverage": 1, "notApplicable": 25, "applicableShare": 0.5},
        }
    ]
    assert found["coverage"] == {"unjudgedCalls": 0, "nextRunCalls": 0}


def test_an_export_and_grafana_have_its_findings(server, serve, judge, clickhouse_url, agent, three_calls):
    sheet = server.http(f"/api/export?agent={agent}&format=csv").body.decode("utf-8-sig")
    assert sorted(row["not_applicable_goals"] for row in csv.DictReader(io.StringIO(sheet))) == ["", "", "refund"]

    other = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    other.send(*map(json.loads, server.http(f"/api/export?agent={agent}").body.splitlines()))

    until(lambda: totals(other, agent) == totals(server, agent))
    assert (goal_of(other, f"{agent}-SKIP"), judge.calls) == (goal_of(server, f"{agent}-SKIP"), [])
    assert query(clickhouse_url, "SELECT session_id, goal FROM not_applicable") == f"{agent}-SKIP\trefund"
    rated = query(clickhouse_url, "SELECT description, condition, avg(met) FROM goal_verdicts GROUP BY ALL")
    assert rated == f"The refund is done\t{WHEN}\t0.5"
