"""Totals that come from stored days must equal those counted from the calls."""

import random

from tests.support.clickhouse import query
from tests.support.samples import ago, report
from tests.support.waiting import until

DAY = 86_400
TOTALS = """query($filter: SessionFilter) {
  statusCounts(filter: $filter) { total pending judged failed noTranscript nothingToJudge }
  monitors { nodes { summary(filter: $filter) { sessionCount judgedCount affectedCount days { day affectedCount } } } }
  failures(scope: {goalName: "refund"}, filter: $filter) { judgedCount failureCount }
  agents { nodes { id activity(filter: $filter) { meanDurationMs inputTokens }
    goalRate(name: "refund", filter: $filter) { name metTotal } unknown: goalRate(name: "?") { name }
    goalSummary(filter: $filter) { sessionsTotal metTotal unmetTotal sessionsWithoutTranscript
    days { day sessionCount metTotal }
    goals { name description metTotal unmetTotal days { day sessionCount } } } } } }"""
MONITOR = """mutation { monitorCreate(input: {name: "Upset", kind: FLAG, instructions: "?", agentIds: ["a", "b"]}) {
  userErrors { message } } }"""


def test_stored_days_give_the_same_totals_through_late_pieces_and_erasure(serve, judge, clickhouse_url):
    server, chance = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url), random.Random(1)
    server.gql(MONITOR)
    calls = [
        report(
            f"c{i}", chance.choice(["YES", "no"]), agent=chance.choice("abc"), started_ago=chance.uniform(0, 6 * DAY)
        )
        for i in range(120)
    ]
    server.send(
        *calls, report("silent", agent="a", started_ago=3 * DAY, messages=[]), report("alone", started_ago=4 * DAY)
    )
    until(lambda: server.gql("{ statusCounts { judged } }")["judged"] == 121)

    def totals(**filter):
        answer = server.http("/graphql", {"query": TOTALS, "variables": {"filter": filter}}).json()
        assert "errors" not in answer
        return answer["data"]

    def agreed():
        """Every call is of no account, but stored days cannot know that."""
        for times in ({}, {"startedFrom": ago(4.5 * DAY), "startedBefore": ago(1.5 * DAY)}, {"startedFrom": ago(-DAY)}):
            assert totals(**times) == totals(**times, accountId="")
        for agent in totals()["agents"]["nodes"]:
            assert [*filter(None, [agent["goalRate"]])] == [
                {key: goal[key] for key in ("name", "metTotal")} for goal in agent["goalSummary"]["goals"]
            ]
            assert agent["unknown"] is None
        return totals()["statusCounts"]

    def store_the_days():
        server.stop()
        query(clickhouse_url, "TRUNCATE TABLE counted_until")
        server.start()
        until(lambda: query(clickhouse_url, "SELECT count() FROM counted_until") != "0")

    store_the_days()
    assert int(query(clickhouse_url, "SELECT sum(judged) FROM daily_calls FINAL")) > 80
    assert agreed()["total"] == 122

    server.send({"id": "silent", "agent_id": "a", "messages": [{"role": "user", "content": "YES"}]})
    server.await_session("silent")
    assert agreed()["judged"] == 122

    server.gql('mutation { sessionErase(id: "alone") { deletedId } }')
    assert agreed()["total"] == 121
    until(lambda: query(clickhouse_url, "SELECT count() FROM sessions WHERE id = 'alone'") == "0")
    assert agreed()["total"] == 121
