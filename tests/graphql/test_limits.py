"""Whatever a caller sends, the API answers with data or with a message, and stays up."""

from pathlib import Path

import pytest
from graphql import build_client_schema, build_schema, get_introspection_query, lexicographic_sort_schema, print_schema

from aftercall.schema.opaque import encode
from tests.support.api import (
    add_experiment,
    add_monitor,
    attempt,
    await_assembly,
    errors,
    experiment_input,
    ids,
    look_up,
    mutate,
    version_ids,
)
from tests.support.samples import PROTOBUF, report, span, traces

SDL = Path(__file__).parents[2] / "docs/schema.graphql"
HOSTILE = [
    "'; DROP TABLE sessions; --",
    "back\\slash\\",
    "\\'",
    "{id:String} {value_0:String} %(where)s %s $durable",
    "nul\0nul",
    "line\nbreak\r\ttab\x1b\u2028.",
    '<script>`"é😀%_',
]


@pytest.fixture(scope="module")
def server(serve_for_module):
    server = serve_for_module(AFTERCALL_IDLE_SECONDS=0.2)
    for text in HOSTILE:
        goal = f"goal:{text.replace(':', '')}:{text}"
        server.send(report(text, text, agent=text, version=text, account_id=text, tags=[goal]))
        server.send(report(f"{text} 2", agent=text, version="other"))
        server.http("/v1/traces", traces(span(text, {"session.id": text, text: text}, trace=text)), PROTOBUF)
    server.send(report("plain-1"), report("plain-2", version="v2"))
    await_assembly(server)
    return server


def test_the_committed_schema_is_the_one_served(server):
    served = build_client_schema(server.http("/graphql", {"query": get_introspection_query()}).json()["data"])

    printed = [print_schema(lexicographic_sort_schema(schema)) for schema in (served, build_schema(SDL.read_text()))]

    assert printed[0] == printed[1], "run `make schema`"


@pytest.mark.parametrize("text", HOSTILE, ids=ascii)
def test_hostile_text_stays_text_in_every_query(server, text):
    call = server.await_session(text, "PENDING", spanCount=1, agent={"id": text}, accountId=text)
    assert call["transcript"][0]["text"].startswith(text)
    chosen = {
        "accountId": text,
        "search": text,
        "goalName": text.replace(":", ""),
        "promptVersionIds": [version_ids(server, text)[text]],
    }
    for name, value in chosen.items():
        query = "query($filter: SessionFilter) { sessions(filter: $filter) { nodes { id } } }"
        assert text in ids(server.gql(query, filter={name: value}))
        assert "plain-1" not in ids(server.gql(query, filter={name: value}))
    for root in ("monitor", "experiment", "judgeRun", "promptVersion"):
        assert look_up(server, root, text, "id") is None
    fields = "sessionCount promptVersionHint goalSummary { goals { name } } promptVersions { nodes { prompt } }"
    assert look_up(server, "agent", text, fields)["sessionCount"] == 2


@pytest.mark.parametrize("text", HOSTILE, ids=ascii)
def test_hostile_text_stays_text_in_every_mutation(server, text):
    goal = text.replace(":", "")
    monitor = add_monitor(server, text, "RULE", name=text, rule={"kind": "PHRASE_SAID", "phrases": [text]})
    versions = version_ids(server, text)
    given = experiment_input([versions[text]], [versions["other"]], name=text, monitorIds=[monitor], goalNames=[goal])
    rows = "experiment { name results { name armA { eligible sessions(outcome: ELIGIBLE) { nodes { id } } } } }"

    created = mutate(server, "experimentCreate", rows, input=given)
    goals = {"agentId": text, "goals": [{"name": goal, "description": text}]}
    agent = mutate(server, "agentGoalsSet", "agent { goals { name description } }", input=goals)
    draft = {"agentId": text, "label": f"{text}!", "prompt": text}

    assert created["name"] == text
    assert [(row["name"], ids(row["armA"]["sessions"])) for row in created["results"]] == [
        (text, [text]),
        (goal, [text]),
    ]
    assert agent["goals"] == goals["goals"]
    assert mutate(server, "promptVersionRegister", "promptVersion { prompt }", input=draft) == {"prompt": text}
    for mutation in ("sessionRetry", "judgeRunCancel", "monitorArchive", "experimentDelete", "experimentConclude"):
        assert attempt(server, mutation, id=f"{text}?")["userErrors"][0]["code"] == "NOT_FOUND"


@pytest.mark.parametrize("rule", ["{kind: DURATION_OVER, limit: 1e999}", "{kind: LATENCY_OVER, limit: -1e999}"])
def test_a_number_too_large_to_store_is_refused(server, rule):
    query = f'mutation {{ monitorCreate(input: {{name: "x", kind: RULE, rule: {rule}}}) {{ monitor {{ id }} }} }}'

    answer = server.http("/graphql", {"query": query}).json()

    assert answer["data"] in (None, {"monitorCreate": {"monitor": None}})
    assert errors(server, "{ monitors { nodes { id } } }") == []


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"])
def test_times_at_the_ends_of_the_calendar_are_only_early_or_late(server, time):
    late = time > "2"
    query = "query($filter: SessionFilter) { statusCounts(filter: $filter) { total } }"
    assert bool(server.gql(query, filter={"startedBefore": time})["total"]) == late
    for root in ("sessions", "experiments", "monitors"):
        found = errors(server, f'{{ {root}(after: "{encode((time, "id"))}") {{ nodes {{ id }} }} }}')
        assert found == ["`after` is not a cursor of this list."]
    experiment = add_experiment(server, "support", goalNames=["refund"])
    cell = f'results {{ armA {{ sessions(outcome: ELIGIBLE, day: "{time[:10]}") {{ nodes {{ id }} }} }} }}'
    assert ids(look_up(server, "experiment", experiment, cell)["results"][0]["armA"]["sessions"]) == []


def fragments(count, body):
    chain = " ".join(f"fragment f{n} on Query {{ {body.replace('NEXT', f'...f{n + 1}')} }}" for n in range(count))
    return f"{{ ...f0 }} {chain} fragment f{count} on Query {{ __typename }}"


LOOP = "agent { sessions(first: 1) { nodes { "
REFUSED = {
    "large page": ("{ sessions(first: 101) { nodes { id } } }", "between 0 and 100"),
    "negative page": ("{ agents(first: -1) { nodes { id } } }", "between 0 and 100"),
    "junk cursor": ('{ sessions(after: "é!") { nodes { id } } }', "not a cursor"),
    "another list's cursor": (f'{{ sessions(after: "{encode("a")}") {{ nodes {{ id }} }} }}', "not a cursor"),
    "huge cursor": (
        f'{{ agent(id: "support") {{ promptVersions(after: "{encode((10**90, 0, ""))}") {{ nodes {{ id }} }} }} }}',
        "not a cursor",
    ),
    "time without a zone": ('{ statusCounts(filter: {startedFrom: "2027-01-02"}) { total } }', "needs a zone"),
    "long search": (f'{{ statusCounts(filter: {{search: "{"x" * 201}"}}) {{ total }} }}', "200 characters"),
    "junk version": ('{ statusCounts(filter: {promptVersionIds: ["x"]}) { total } }', "prompt version"),
    "misspelt field": ("{ agentz { nodes { id } } }", "Did you mean"),
    "deep": ('{ session(id: "x") { ' + LOOP * 5 + "id" + " }" * 17, "depth"),
    "very deep": ("{ a " * 900 + "}" * 900, "nested"),
    "very deep value": ("{ agent(id: " + "[" * 1_400 + "]" * 1_400 + ") { id } }", "nested"),
    "aliases": ("{ " + " ".join(f"a{n}: __typename" for n in range(31)) + " }", "aliases"),
    "tokens": ("{ " + "__typename " * 3_001 + "}", "tokens"),
    "nodes": ("{ sessions { nodes { spans(first: 2000) { nodes { name } } } } }", "10,000 nodes"),
    "fragment cycle": ("{ ...a } fragment a on Query { ...b } fragment b on Query { ...a }", "within itself"),
    "unknown fragment": ("{ ...missing }", "Unknown fragment"),
    "a long chain of fragments": (fragments(350, "NEXT"), "depth"),
    "subscription": ("subscription { __typename }", "not supported"),
    "empty": ("", "query"),
}


@pytest.mark.parametrize(("query", "cause"), REFUSED.values(), ids=list(REFUSED))
def test_a_query_past_a_limit_is_told_why(server, query, cause):
    assert cause in errors(server, query)[0]


def test_fragments_that_double_at_each_step_are_walked_once(server):
    assert server.gql(fragments(40, "NEXT NEXT")) == "Query"


@pytest.mark.parametrize(
    "body",
    [b"1", b"[]", b"{", b"\xff", b"{}", b'{"query": 1}', b'{"query": "{a}", "variables": 1}', b"[" * 100_000],
    ids=lambda body: repr(body[:40]),
)
def test_a_body_that_is_no_operation_gets_a_400(server, body):
    response = server.http("/graphql", body, {"Content-Type": "application/json"})

    assert (response.status, "JSON object" in response.json()["errors"][0]["message"]) == (400, True)


def test_only_a_json_post_of_a_sensible_size_is_run(server):
    assert server.http("/graphql?query={__typename}").status == 405
    assert server.http("/graphql", b'{"query": "{__typename}"}', {"Content-Type": "text/plain"}).status == 415
    assert server.http("/graphql", {"query": " " * (2 << 20)}).status == 413
    assert server.http("/graphql", {"query": "query a { __typename }", "operationName": "b"}).status == 400


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "shop.example"}, 403),
        ({"Host": "127.0.0.1.shop.example"}, 403),
        ({"Origin": "https://shop.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_with_no_credential_other_sites_pages_are_refused(server, headers, status):
    assert server.http("/graphql", {"query": "{ __typename }"}, headers).status == status
    assert server.http("/v1/sessions", [], headers).status == status
