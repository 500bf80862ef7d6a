"""An experiment's one decision, through the API."""

import pytest

from tests.support.api import add_experiment, add_monitor, look_up, mistake, mutate, version_ids
from tests.support.samples import report

REFUND = {"goalName": "refund"}


def send(server, agent, says, minutes=1):
    """`says` gives a call's words from its number. Odd numbers ran v2."""
    sent = [
        report(f"{agent}/{n}", says(n), agent=agent, version=f"v{1 + n % 2}", started_ago=60 + 60 * minutes * n)
        for n in range(48)
    ]
    server.send(*sent)
    server.await_summary(agent, sessionsTotal=48)


def decision(server, id):
    return look_up(server, "experiment", id, "decision")["decision"]


def test_the_primary_row_decides_and_the_others_guard(server, agent):
    flag = add_monitor(server, agent)
    send(server, agent, lambda n: "YES" * (n % 2))
    id = add_experiment(server, agent, goalNames=["refund"], primary=REFUND)
    assert decision(server, id) == "ADOPT_B"

    for change, wanted in (
        ({"monitorIds": [flag]}, "TRADE_OFF"),
        ({"primary": {"monitorId": flag}}, "KEEP_A"),
        ({"monitorIds": []}, None),
        ({"primary": REFUND}, "ADOPT_B"),
        ({"primary": None}, None),
    ):
        assert mutate(server, "experimentUpdate", "experiment { decision }", id=id, input=change)["decision"] == wanted
    for primary in ({"monitorId": flag}, {}, {"monitorId": flag, **REFUND}):
        assert mistake(server, "experimentUpdate", id=id, input={"primary": primary})[1] == "input.primary"


def test_a_wait_follows_from_the_plan_and_the_pace(server, agent):
    send(server, agent, lambda n: "YES" * (n % 4 > 1), minutes=30)
    id = add_experiment(server, agent, goalNames=["refund"], primary=REFUND)

    found = look_up(server, "experiment", id, "advice { summary waitDays } results { plan(gap: 0.1) { moreCalls } }")

    assert found["advice"]["waitDays"] == pytest.approx(found["results"][0]["plan"]["moreCalls"] / 24, rel=0.05)
    assert found["advice"]["summary"].startswith("Wait: “refund” has no winner. To find a gap of 10.0 points: about ")
    concluded = mutate(server, "experimentConclude", "experiment { advice { summary waitDays } }", id=id)["advice"]
    assert concluded == {"summary": "Undecided: “refund” has no winner. No clear difference.", "waitDays": None}


def test_a_change_of_versions_names_their_agents_when_they_differ(server):
    send(server, "one", str)
    send(server, "two", str)
    id = add_experiment(server, "one")

    arm = {"armA": {"promptVersionIds": [version_ids(server, "two")["v1"]]}}
    changed = mutate(server, "experimentUpdate", "experiment { changes { description } }", id=id, input=arm)

    assert changed["changes"] == [{"description": "The versions of A changed from v1 of one to v1 of two."}]
