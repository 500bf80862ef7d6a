"""The rules of a check, through the API."""

import pytest

from tests.shipping.runs import meeting, settle, simulated
from tests.support.api import add_monitor, await_run, errors, mutate
from tests.support.judge import completion
from tests.support.samples import PROTOBUF, ago, exchange, report, traces

CHECK = """query($input: VersionCheckInput!) { versionCheck(input: $input) {
    result summary notes pairedScenarios lacksCalls worseScenarioCount
    rows { measure { name } result reason gap pValue smallestDrop cells
        baseline { judged mean notApplicable lacking } candidate { judged mean notApplicable lacking } }
    worseScenarios { scenario change baselineCallId candidateCallId } } }"""


def check(server, agent, candidate="v2", baseline="v1", **more):
    return server.gql(CHECK, input={"agentId": agent, "baseline": baseline, "candidate": candidate, **more})


def refund(value):
    return [{"name": "refund", "value": value}]


def test_pairs_find_a_drop_that_the_same_calls_unpaired_do_not(server, agent):
    before, after = simulated(agent, "v1", meeting(12, 20)), simulated(agent, "v2", meeting(7, 20))
    real = [report(f"{agent}-{n}", "YES", agent=agent, version="v2") for n in range(20)]
    settle(server, before, after, real, simulated(agent, "loose", meeting(7, 20), paired=False))

    paired, loose = check(server, agent), check(server, agent, "loose")

    assert (paired["result"], paired["pairedScenarios"]) == ("FAILED", 20)
    assert paired["rows"][0]["cells"][:5] == ["refund", "60.0% of 20", "35.0% of 20", "-25.0 points", "0.031"]
    assert {worse["scenario"] for worse in paired["worseScenarios"]} == {"s7", "s8", "s9", "s10", "s11"}
    calls = {"baselineCallId": before[10]["id"], "candidateCallId": after[10]["id"]}
    assert paired["worseScenarios"][0] == {"scenario": "s10", "change": "100% to 0%", **calls}
    assert (loose["result"], loose["pairedScenarios"], loose["worseScenarios"]) == ("PASSED", 0, [])
    assert check(server, agent, "v1", "v2")["result"] == "PASSED"


def test_new_hard_scenarios_count_only_against_a_floor(server, agent):
    settle(server, simulated(agent, "v1", meeting(10, 10)), simulated(agent, "v2", meeting(10, 20)))

    assert (check(server, agent)["result"], check(server, agent)["rows"][0]["gap"]) == ("PASSED", 0)
    assert check(server, agent, floors=refund(0.5))["result"] == "PASSED"
    assert check(server, agent, floors=refund(0.51))["rows"][0]["reason"] == "It is at 50.0%, under its floor of 51.0%."
    assert check(server, agent, baseline=None, floors=refund(0.9))["result"] == "FAILED"
    assert check(server, agent, baseline=None, floors=refund(0.4))["summary"] == "v2 is within its limits."


def test_skipping_scenarios_is_no_way_to_pass(server, agent):
    unanswered = simulated(agent, "v2", ["YES"], first=8, end_reason="not_reached")
    settle(server, simulated(agent, "v1", meeting(10, 10)), simulated(agent, "v2", meeting(8, 8)), unanswered)

    found = check(server, agent)

    assert (found["result"], found["summary"]) == ("CANNOT_TELL", "v2 did not run 2 scenarios of v1: “s8”, “s9”.")
    assert check(server, agent, partial=True)["result"] == "PASSED"


@pytest.mark.parametrize(
    ("name", "last_call", "reason"),
    [
        ("refused", {"says": ["REFUSE"]}, "1 call of v2 could not be judged"),
        ("silent", {"says": ["YES"], "messages": []}, "1 call of v2 had no whole transcript"),
        ("untagged", {"says": ["YES"], "goals": ()}, "1 call of v2 did not declare this goal"),
        ("reworded", {"says": ["YES"], "tags": ["goal:refund:Anything"]}, "1 call of v2 had another judge or wording"),
    ],
)
def test_one_lacking_verdict_is_enough_not_to_pass(server, model, name, last_call, reason):
    model.script = lambda request: "REFUSE" in request.text and (200, completion("", "content_filter"))
    last = simulated(name, "v2", first=9, **last_call)
    settle(server, simulated(name, "v1", meeting(10, 10)), simulated(name, "v2", meeting(9, 9)), last)

    found = check(server, name, floors=refund(0.5))

    assert (found["result"], found["rows"][0]["reason"][: len(reason)]) == ("CANNOT_TELL", reason)
    assert check(server, name, "v1", "v2")["result"] == ("PASSED" if name == "untagged" else "CANNOT_TELL")


def test_with_failed_verdicts_it_fails_only_if_it_would_whatever_they_said(server, model, agent):
    model.script = lambda request: "REFUSE" in request.text and (200, completion("", "content_filter"))
    runs = {"v1": meeting(8, 12), "broken": ["No"] * 11 + ["REFUSE"], "unsure": ["No"] * 5 + ["REFUSE"] * 7}
    settle(server, *(simulated(agent, version, says) for version, says in runs.items()))

    assert [check(server, agent, version)["result"] for version in ("broken", "unsure")] == ["FAILED", "CANNOT_TELL"]


def test_calls_where_a_goal_does_not_apply_are_counted_apart(server, agent):
    tags = ["goal:refund:It is done", "goal_when:refund:The caller asks"]
    runs = {"v1": meeting(8, 8), "v2": ["YES"] * 2 + ["SKIP"] * 6, "never": ["SKIP"] * 8}
    settle(server, *(simulated(agent, version, says, tags=tags) for version, says in runs.items()))

    found = check(server, agent)

    assert (found["result"], found["rows"][0]["cells"][2]) == ("PASSED", "100% of 2, 6 not applicable")
    assert "could hardly have shown any drop in “refund”" in found["notes"][-1]
    assert check(server, agent, "never")["result"] == "CANNOT_TELL"
    assert "applied to no call" in check(server, agent, "never", floors=refund(0.9))["rows"][0]["reason"]


def test_monitors_are_rows_in_their_own_direction(server, agent):
    add_monitor(server, agent), add_monitor(server, agent, "SCORE")
    add_monitor(server, agent, "RULE", rule={"kind": "LATENCY_OVER", "limit": 2})
    runs = {"v1": ["SCORE4"] * 10, "rude": ["YES SCORE5"] * 10, "dull": ["SCORE3"] * 10}
    settle(server, *(simulated(agent, version, says, goals=()) for version, says in runs.items()))

    def rows(candidate, **more):
        return [(r["measure"]["name"], r["result"], r["gap"]) for r in check(server, agent, candidate, **more)["rows"]]

    assert rows("rude") == [("flag", "FAILED", 1), ("rule", "NOT_COMPARED", None), ("score", "PASSED", 1)]
    assert rows("dull") == [("flag", "PASSED", 0), ("rule", "NOT_COMPARED", None), ("score", "FAILED", -1)]
    assert rows("dull", only=["FLAG"]) == [("flag", "PASSED", 0)]
    limits = {"floors": [{"name": "score", "value": 4.5}], "ceilings": [{"name": "flag", "value": 0.05}]}
    assert [result for _, result, _ in rows("rude", baseline=None, **limits)] == ["FAILED", "NOT_COMPARED", "PASSED"]
    assert [result for _, result, _ in rows("dull", baseline=None, **limits)] == ["PASSED", "NOT_COMPARED", "FAILED"]


def test_a_monitor_that_is_newer_than_the_baseline_needs_its_missing_calls(server, agent):
    settle(server, simulated(agent, "v1", meeting(0, 5)))
    monitor = add_monitor(server, agent)
    settle(server, simulated(agent, "v2", meeting(0, 5)))
    assert "5 calls of v1 ended before this was asked" in check(server, agent)["rows"][1]["reason"]

    await_run(server, mutate(server, "monitorEvaluateMissing", "run { id }", id=monitor)["id"])

    assert check(server, agent)["result"] == "PASSED"


def test_dates_and_dimensions_choose_the_calls(server, agent):
    old = simulated(agent, "v2", meeting(0, 8), started_ago=7200)
    settle(server, old, simulated(agent, "v1", meeting(8, 8)), simulated(agent, "v2", meeting(8, 8)))
    one = [{"key": "scenario", "values": ["s0"]}]

    assert check(server, agent, startedFrom=ago(3600))["rows"][0]["candidate"]["mean"] == 1
    assert check(server, agent, dimensions=one)["rows"][0]["candidate"]["judged"] == 2
    assert check(server, agent, expectedCalls=17)["result"] == "WAITING"


def test_tags_alone_make_a_test_call_of_a_scenario(server, agent):
    for version in ("v1", "v2"):
        tags = [f"agent_id:{agent}", f"prompt_version:{version}", "goal:refund:Done", "Simulated:True", "scenario:late"]
        call = {"session.id": agent + version, "session.tags": tags}
        server.http("/v1/traces", traces(exchange(version, "YES", call, trace=agent + version)), PROTOBUF)
        server.send({"id": agent + version, "agent_id": agent})
        server.await_session(agent + version, simulated=True)

    assert check(server, agent)["pairedScenarios"] == 1


def test_mistakes_are_named(server, agent):
    settle(server, simulated(agent, "v1", ["YES"]), simulated(agent, "v2", ["YES"]))
    mistakes = {
        "same version": {"baseline": "v2"},
        "baseline cannot be empty": {"baseline": " "},
        "no goal or monitor “refnd”. They have: “refund”": {"floors": [{"name": "refnd", "value": 1}]},
        "90 is off its scale": {"floors": refund(90)},
        "takes a floor": {"ceilings": refund(0.1)},
        "has two floors": {"floors": refund(0.1) + refund(0.9)},
    }

    for message, more in mistakes.items():
        assert (
            message in errors(server, CHECK, input={"agentId": agent, "baseline": "v1", "candidate": "v2", **more})[0]
        )
    assert check(server, "nobody", floors=refund(0.9))["summary"].startswith("v2 has no test calls.")
    assert check(server, agent, baseline="v0")["summary"].startswith("v0 has no test calls.")
