import pytest

from tests.support.api import errors, ids
from tests.support.samples import report

MEASURE = """query($measure: MeasureInput!, $agent: ID) { measure(measure: $measure) {
  kind isRate summary(agentId: $agent) { count mean days { count } }
  sessions(agentId: $agent, outcome: BAD) { nodes { id } } } }"""


def test_any_measure_has_a_trend_and_a_list(server, agent):
    server.send(*(report(f"{agent}-{says}", says, agent=agent) for says in ("YES", "no")))
    server.await_summary(agent, sessionsTotal=2)
    goal = server.gql(MEASURE, measure={"goalName": "refund"}, agent=agent)
    assert goal["summary"] == {"count": 2, "mean": 0.5, "days": [{"count": 2}]}
    assert ids(goal["sessions"]) == [f"{agent}-no"]
    outcome = server.gql(MEASURE, measure={"outcomeName": "never sent"}, agent=agent)
    assert (outcome["kind"], outcome["summary"]) == ("OUTCOME", {"count": 0, "mean": None, "days": []})
    assert ids(outcome["sessions"]) == []


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        ({}, "Give exactly one of monitorId, goalName, outcomeName"),
        ({"goalName": "a", "outcomeName": "b"}, "Give exactly one"),
        ({"outcomeName": " "}, "The outcome's name cannot be empty."),
        ({"monitorId": "gone"}, "There is no such monitor."),
    ],
)
def test_an_input_names_exactly_one_measure(server, measure, message):
    (error,) = errors(server, MEASURE, measure=measure)
    assert message in error
