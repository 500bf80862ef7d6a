"""Test calls are listed and judged, and are in no rate unless they are asked for."""

import pytest

from tests.support.api import add_monitor, ids, look_up
from tests.support.samples import report
from tests.support.waiting import until


@pytest.fixture(scope="module")
def monitor(server):
    server.send(report("earlier", goals=()))
    server.await_session("earlier", "NOTHING_TO_JUDGE")
    id = add_monitor(server, "support")
    server.send(report("real", "YES"), *(report(f"test{n}", simulated=True) for n in range(3)))
    until(lambda: server.gql("{ statusCounts { judged } }")["judged"] == 4)
    return id


@pytest.mark.parametrize(
    ("filter", "judged", "rate"), [("{}", 1, 1), ("{simulated: false}", 1, 1), ("{simulated: true}", 3, 0)]
)
def test_rates(server, monitor, filter, judged, rate):
    fields = f"goalSummary(filter: {filter}) {{ completionRate }}"
    fields += f' goalRate(name: "refund", filter: {filter}) {{ completionRate }}'
    assert [found["completionRate"] for found in look_up(server, "agent", "support", fields).values()] == [rate, rate]
    fields = (
        f"summary(filter: {filter}) {{ judgedRate }} sessions(outcome: JUDGED, filter: {filter}) {{ nodes {{ id }} }}"
    )
    found = look_up(server, "monitor", monitor, fields)
    assert (found["summary"]["judgedRate"], len(ids(found["sessions"]))) == (rate, judged)
    failures = server.gql(f'{{ failures(scope: {{goalName: "refund"}}, filter: {filter}) {{ judgedCount }} }}')
    assert failures == {"judgedCount": judged}


def test_a_monitor_has_a_rate_over_judged_calls_and_one_over_all(server, monitor):
    summary = look_up(server, "monitor", monitor, "summary { judgedRate affectedRate }")["summary"]

    assert summary == {"judgedRate": 1, "affectedRate": 0.5}


def test_lists_have_them_marked(server, monitor):
    answer = server.http("/api/agents/support/goal-results").json()

    assert sorted(call["simulated"] for call in answer["objects"]) == [False, True, True, True]
    assert answer["summary"] == {"sessions_total": 1, "met_total": 1, "unmet_total": 0}
    assert len(ids(server.gql("{ sessions { nodes { id } } }"))) == 5
