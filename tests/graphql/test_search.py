import random

import pytest

from tests.support.api import await_assembly, ids
from tests.support.samples import report, tool_use

CURLY = "\N{RIGHT SINGLE QUOTATION MARK}"
SAID = {
    "straight": "I can't pay",
    "curly": f"I can{CURLY}t log in",
    "broken": "the late\nfee and the  monthly\N{NO-BREAK SPACE}bill",
    "quoted": "She said “stop it” twice",
    "greek": "Καλημέρα\nΚόσμε",
    "marks": r"a.b (c) [d] e|f g* \h ^i$ +j? {2} #k ~l & m-n",
}
SEARCH = """query($filter: SessionFilter, $first: Int! = 50, $after: String) {
  sessions(filter: $filter, first: $first, after: $after) { nodes { id } pageInfo { hasNextPage endCursor } } }"""
OF_AGENT = 'query($filter: SessionFilter) { agent(id: "support") { sessions(filter: $filter) { nodes { id } } } }'
MARCH = {"startedFrom": "2026-03-01T00:00:00Z", "startedBefore": "2026-04-01T00:00:00Z"}


def on(day):
    return {"started_at": f"2026-{day}T09:00:00Z", "ended_at": f"2026-{day}T09:01:00Z"}


@pytest.fixture(scope="module")
def server(serve_for_module):
    server = serve_for_module()
    server.send(
        *(report(id, messages=[{"role": "user", "content": text}], **on("03-05")) for id, text in SAID.items()),
        report("tool", messages=[{"role": "user", "content": "Hi"}, *tool_use("lookup_order", "Done")], **on("03-06")),
        report("RM_7f3a9", messages=[{"role": "user", "content": "About early-1 and later-1"}], **on("03-07")),
        report("early-1", account_id="acme", **on("01-01")),
        report("later-1", **on("05-01")),
    )
    await_assembly(server)
    return server


def found(server, search, **filter):
    filter = {"search": search, **filter}
    listed = ids(server.gql(SEARCH, filter=filter))
    assert ids(server.gql(OF_AGENT, filter=filter)["sessions"]) == listed
    return listed


@pytest.mark.parametrize(
    ("search", "calls"),
    [
        ("can't", ["straight", "curly"]),
        (f"CAN{CURLY}T", ["straight", "curly"]),
        ("late fee", ["broken"]),
        ("the monthly   bill", ["broken"]),
        ("fee late", []),
        ('"stop it"', ["quoted"]),
        ("καλημέρα κόσμε", ["greek"]),
        ("Lookup_Order", ["tool"]),
        ("rm_7f", ["RM_7f3a9"]),
        ("RM_", []),
        ("7f3a9", []),
        ("c.n", []),
    ],
)
def test_a_search_finds_what_a_person_would_expect(server, search, calls):
    assert found(server, search, **MARCH) == calls


def test_any_part_of_a_turn_finds_it_whatever_marks_it_has(server):
    rng = random.Random(1)
    for id in rng.choices(["marks", "marks", *SAID], k=40):
        start = rng.randrange(len(SAID[id]) - 3)
        part = SAID[id][start : start + rng.randint(3, 14)]
        assert id in ids(server.gql(SEARCH, filter={"search": part})), part


def test_a_whole_id_is_found_outside_the_dates_but_not_past_other_filters(server):
    assert found(server, "early-1", **MARCH) == ["RM_7f3a9", "early-1"]
    assert found(server, "later-1", **MARCH) == ["later-1", "RM_7f3a9"]
    assert found(server, "early-", **MARCH) == ["RM_7f3a9"]
    assert found(server, "early-1", accountId="other", **MARCH) == []


@pytest.mark.parametrize("id", ["early-1", "later-1"])
def test_a_call_outside_the_dates_is_on_one_page_only(server, id):
    filter = {"search": id, **MARCH}
    first = server.gql(SEARCH, filter=filter, first=1)
    second = server.gql(SEARCH, filter=filter, first=1, after=first["pageInfo"]["endCursor"])

    assert ids(first) + ids(second) == found(server, id, **MARCH)
    assert not second["pageInfo"]["hasNextPage"]
