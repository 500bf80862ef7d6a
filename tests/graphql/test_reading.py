"""Lists, filters, totals and the REST mirror, over one small set of judged calls."""

import asyncio
from contextlib import closing
from urllib.parse import quote

import pytest

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.embedded import EmbeddedBackend
from aftercall.graphql.schema import schema
from aftercall.schema.settings import Settings
from aftercall.schema.team import OWNER
from aftercall.service.context import Service
from tests.support.api import add_monitor, await_assembly, await_empty_queue, ids, look_up, version_ids
from tests.support.samples import PROTOBUF, ago, report, span, tool_use, traces

SLASHED = "team/é 1"
LOOKED_UP = [{"role": "user", "content": "Where is it?"}, *tool_use("track", "In Tromsø", '{"order": "B-204"}')]


def on(day, hour):
    return {"started_at": f"2026-03-{day:02}T{hour:02}:00:00Z", "ended_at": f"2026-03-{day:02}T{hour:02}:03:10Z"}


CALLS = [
    report("a", "YES, I am Zoë", goals=("refund", "greet"), account_id="acme", input_tokens=10, **on(1, 9)),
    report("b", "100% no", account_id="acme", agent_name="Old name", input_tokens=5, **on(1, 23)),
    report("c", "YES", version="v2", **on(2, 0)),
    report("d", version="v2", messages=[], **on(2, 9)),
    report("e", goals=(), simulated=True, agent_name="Support desk", messages=LOOKED_UP, **on(3, 9)),
    *(report(f"tie-{n}", agent=SLASHED, **on(4, 9)) for n in range(7)),
    *(report(f"other-{n}", agent=f"other-{n}", **on(5, n)) for n in range(8)),
]


@pytest.fixture(scope="module")
def server(serve_for_module, module_judge):
    server = serve_for_module(judge=module_judge)
    for n in range(4):
        add_monitor(server, f"other-{n}")
    server.http("/v1/traces", traces(*(span(f"s{n}", {"session.id": "a"}, at=n // 2) for n in range(5))), PROTOBUF)
    server.send(*CALLS)
    await_assembly(server)
    await_empty_queue(server)
    return server


def filtered(server, filter):
    query = """query($filter: SessionFilter) { agent(id: "support") {
      sessionCount(filter: $filter) sessions(filter: $filter) { nodes { id } } } }"""
    found = server.gql(query, filter=filter)
    assert found["sessionCount"] == len(found["sessions"]["nodes"])
    return "".join(ids(found["sessions"]))


@pytest.mark.parametrize(
    ("filter", "found"),
    [
        (None, "edcba"),
        ({"startedFrom": "2026-03-02T00:00:00Z"}, "edc"),
        ({"startedBefore": "2026-03-02T01:00:00+01:00"}, "ba"),
        ({"accountId": "acme"}, "ba"),
        ({"statuses": ["NO_TRANSCRIPT", "NOTHING_TO_JUDGE"]}, "ed"),
        ({"statuses": []}, ""),
        ({"simulated": True}, "e"),
        ({"goalName": "refund"}, "dcba"),
        ({"goalName": "refund", "goalMet": True}, "ca"),
        ({"goalName": "greet", "goalMet": False}, ""),
        ({"goalMet": False}, "b"),
        ({"search": " ZOË "}, "a"),
        ({"search": "TROMSØ"}, "e"),
        ({"search": "b-204"}, "e"),
        ({"search": "%"}, "b"),
        ({"search": "no such words"}, ""),
        ({"search": "yes", "accountId": "acme"}, "a"),
    ],
    ids=str,
)
def test_a_filter_chooses_the_same_calls_for_lists_and_counts(server, filter, found):
    assert filtered(server, filter) == found


def test_a_search_also_finds_a_call_by_its_id(server):
    assert "d" in filtered(server, {"search": "d"})


def test_calls_can_be_chosen_by_version(server):
    assert filtered(server, {"promptVersionIds": [version_ids(server, "support")["v2"]]}) == "dc"
    assert filtered(server, {"promptVersionIds": [version_ids(server, SLASHED)["v1"]]}) == ""


def test_completion_is_given_overall_by_goal_and_by_day(server):
    counts = "metTotal unmetTotal"
    fields = f"""name lastCallAt goalNames activity {{ meanDurationMs inputTokens outputTokens }} goalSummary {{
      days {{ day sessionCount {counts} }} goals {{ name description {counts} days {{ day completionRate }} }} }}"""

    agent = look_up(server, "agent", "support", fields)

    assert server.summary() == {
        "sessionCount": 5,
        "sessionsTotal": 3,
        "metTotal": 3,
        "unmetTotal": 1,
        "completionRate": 0.75,
        "sessionsPending": 0,
        "sessionsFailed": 0,
        "sessionsWithoutTranscript": 1,
    }
    assert (agent["name"], agent["lastCallAt"]) == ("Support desk", "2026-03-03T09:00:00Z")
    assert agent["goalNames"] == ["greet", "refund"]
    assert look_up(server, "session", "a", "agent { name }")["agent"] == {"name": "Support desk"}
    assert look_up(server, "agent", "nobody", "id") is None
    assert agent["activity"] == {"meanDurationMs": 190_000, "inputTokens": 15, "outputTokens": None}
    days = [tuple(day.values()) for day in agent["goalSummary"]["days"]]
    assert days == [("2026-03-01", 2, 2, 1), ("2026-03-02", 2, 1, 0)], "the third day has only a test call"
    worst, best = agent["goalSummary"]["goals"]
    assert (worst["description"], worst["metTotal"], worst["unmetTotal"]) == ("The refund is done", 2, 1)
    assert [day["completionRate"] for day in worst["days"]] == [0.5, 1]
    assert best["name"] == "greet"


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("{ agents(PAGE) }", "id"),
        ("{ sessions(PAGE) }", "id"),
        ("{ monitors(PAGE) }", "id"),
        (f'{{ agent(id: "{SLASHED}") {{ goalResults(PAGE) }} }}', "id"),
        ('{ session(id: "a") { spans(PAGE) } }', "spanId"),
    ],
)
def test_small_pages_give_each_row_once_in_order_even_when_times_tie(server, query, key):
    def page(first, after=None):
        selection = f"first: {first}, after: $after) {{ nodes {{ id: {key} }} pageInfo {{ hasNextPage endCursor }} }}"
        found = server.gql("query($after: String) " + query.replace("PAGE)", selection), after=after)
        return found if "nodes" in found else next(iter(found.values()))

    pages = [page(2)]
    while pages[-1]["pageInfo"]["hasNextPage"]:
        pages.append(page(2, pages[-1]["pageInfo"]["endCursor"]))

    assert len(pages) > 1
    assert [id for found in pages for id in ids(found)] == ids(page(100))


def test_the_rest_mirror_lists_judged_calls(server):
    found = server.http("/api/agents/support/goal-results?account_id=acme&limit=1").json()

    assert found["summary"] == {"sessions_total": 2, "met_total": 2, "unmet_total": 1}
    (call,) = found["objects"]
    assert call["goals"][0].pop("observed_at").endswith("Z")
    assert call == {
        "session_id": "b",
        "account_id": "acme",
        "ended_at": "2026-03-01T23:03:10Z",
        "duration_ms": 190_000,
        "simulated": False,
        "met_count": 0,
        "unmet_count": 1,
        "goals": [
            {
                "name": "refund",
                "description": "The refund is done",
                "verdict": "unmet",
                "reasoning": "Scripted answer.",
                "what_went_wrong": "Scripted failure.",
            }
        ],
    }
    assert (found["meta"]["total_count"], found["meta"]["previous"]) == (2, None)
    last = server.http(found["meta"]["next"]).json()
    assert ([call["session_id"] for call in last["objects"]], last["meta"]["next"]) == (["a"], None)
    assert server.http(last["meta"]["previous"]).json()["meta"] == found["meta"]


def test_the_rest_mirror_takes_any_agent_id_and_caps_its_page(server):
    found = server.http(f"/api/agents/{quote(SLASHED, safe='')}/goal-results?limit=999&offset=&account_id=").json()

    assert (found["meta"]["limit"], len(found["objects"])) == (200, 7)
    assert server.http("/api/agents/nobody/goal-results").json()["objects"] == []


@pytest.mark.parametrize("parameter", ["limit=0", "limit=many", "offset=-1", f"offset={10**30}"])
def test_the_rest_mirror_names_a_bad_parameter(server, parameter):
    response = server.http(f"/api/agents/support/goal-results?{parameter}")

    assert response.status == 400
    assert response.json()["errors"][0]["message"].startswith(parameter.partition("=")[0])


EVERYTHING = """query($rows: Int!) {
  agents(first: $rows) { nodes { name sessionCount goalNames goals { name } promptVersionHint
    goalSummary { goals { description days { day } } days { day } } promptVersions { nodes { sessionCount } }
    sessions(first: $rows) { nodes { promptVersion { deployed prompt } monitorVerdicts { monitor { name } } } } } }
  monitors(first: $rows) { nodes { summary { judgedCount } revisions { revision } latestRun { id } } } }"""


def test_more_rows_take_no_more_queries(server):
    class Counting(Database):
        queries = 0

        async def select(self, *arguments, **values):
            self.queries += 1
            return await super().select(*arguments, **values)

    async def queries_for(backend, rows):
        with closing(Counting(backend, threads=1)) as db:
            context = await Service(backend, db, None, settings, lambda: None).context_for(OWNER)
            result = await schema.execute(EVERYTHING, {"rows": rows}, context)
        assert (result.errors, len(result.data["agents"]["nodes"])) == (None, rows)
        return db.queries

    settings = Settings(data_dir=server.env["AFTERCALL_DATA_DIR"])
    server.stop()
    with closing(EmbeddedBackend(settings.data_dir)) as backend:
        few, many = (asyncio.run(queries_for(backend, rows)) for rows in (2, 11))
    server.start()

    # A wider question may look at stored days, or one window further back. A query a row would add nine.
    assert many <= few + 2


def test_a_listed_call_is_the_same_whichever_field_is_asked_for_and_however(serve):
    """A list reads only a summary of each call, unless it sees a field that needs more."""
    server = serve(AFTERCALL_MASK=True)
    said = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Ring 415-555-0132"}]
    outcomes = [{"name": "booked", "value": True, "at": ago(5)}]
    details = {"account_id": "acme", "dimensions": {"plan": "free"}, "end_reason": "transferred", "cost_usd": 0.5}
    server.send(report("call", messages=said, simulated=True, outcomes=outcomes, **details))
    server.await_session("call", "PENDING")
    described = server.gql('{ __type(name: "Session") { fields { name type { kind ofType { kind } } } } }')["fields"]
    plain = [f["name"] for f in described if (f["type"]["ofType"] or f["type"])["kind"] in ("SCALAR", "ENUM")]

    assert {"masked", "systemPrompt", "turnCount"} <= {*plain}
    nested = ["agent { id }", "promptVersion { label }", "goals { name }", "outcomes { name }", "dimensions { key }"]
    for field in [*plain, *nested, "said: transcript { text }"]:
        alone = server.gql(f'{{ session(id: "call") {{ {field} }} }}')
        fragments = f"fragment A on Session {{ ...B }} fragment B on Session {{ ... on Session {{ {field} }} }}"
        assert server.gql(f"{{ sessions {{ nodes {{ {field} }} }} }}")["nodes"] == [alone]
        assert server.gql(f"{{ sessions {{ edges {{ node {{ ...A }} }} }} }} {fragments}")["edges"] == [{"node": alone}]
