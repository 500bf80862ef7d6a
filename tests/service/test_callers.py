"""A caller that is held to one account sees nothing else, whatever the query."""

import asyncio
import json

from aftercall.graphql.schema import schema
from aftercall.schema.settings import Settings
from aftercall.schema.team import Caller, TokenRole
from aftercall.service.context import Service
from tests.support.clickhouse import connect
from tests.support.samples import report
from tests.support.waiting import until

EVERYTHING = """{
  statusCounts { total } sessions { nodes { id transcript { text } } } theirs: session(id: "secret-1") { id }
  asked: sessions(filter: {accountId: "secret"}) { nodes { id } } moved: session(id: "moved") { id }
  agents { nodes { id sessionCount goalNames goals { name } promptVersions { nodes { label } }
    goalSummary { metTotal goals { name metTotal } } } }
  failures(scope: {goalName: "refund"}) { judgedCount latest { sessionId } } }"""
SET_GOALS = """mutation { agentGoalsSet(input: {agentId: "secret-agent", goals: [{name: "secret", description: "x"}]}) {
  userErrors { message } } }"""


def test_every_read_is_narrowed_to_the_account_and_no_write_is_taken(serve, judge, clickhouse_url):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    # The row that a call had under its first account must still be there.
    with connect(clickhouse_url) as db:
        asyncio.run(db.execute("stop", "SYSTEM STOP MERGES sessions"))
    server.gql(SET_GOALS)
    old = {"started_ago": 3 * 86_400}
    server.send(
        report("ours", "YES", account_id="acme", **old),
        report("secret-1", account_id="secret", version="secret-v", goals=("refund", "secret-goal"), **old),
        report("secret-2", account_id="secret", agent="secret-agent"),
        report("moved", account_id="acme", **old),
    )
    until(lambda: server.gql("{ statusCounts { judged } }")["judged"] == 4)
    server.send(report("moved", account_id="secret", **old))
    server.await_session("moved", "FAILED")

    async def as_acme(operation):
        with connect(clickhouse_url) as db:
            context = await Service(None, db, None, Settings(), lambda: None).context_for(
                Caller("Acme", TokenRole.VIEWER, "acme")
            )
            return await schema.execute(operation, None, context)

    seen = asyncio.run(as_acme(EVERYTHING))

    assert seen.errors is None
    assert "secret" not in json.dumps(seen.data)
    assert (seen.data["statusCounts"], seen.data["moved"]) == ({"total": 1}, None)
    assert seen.data["failures"] == {"judgedCount": 1, "latest": []}
    assert [agent["goalSummary"]["goals"] for agent in seen.data["agents"]["nodes"]] == [
        [{"name": "refund", "metTotal": 1}]
    ]
    assert [error.extensions for error in asyncio.run(as_acme(SET_GOALS)).errors] == [{"code": "FORBIDDEN"}]
