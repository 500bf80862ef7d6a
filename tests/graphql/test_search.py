import asyncio
import random
from dataclasses import replace
from datetime import timedelta

import pytest

from aftercall.clickhouse.calls import listing, sessions
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.schema.calls.conversation import Role, Turn
from aftercall.schema.calls.session import Session
from aftercall.schema.selection import Selection
from aftercall.schema.times import now, to_milliseconds
from tests.support.api import await_assembly, ids
from tests.support.clickhouse import connect, query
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


def test_the_index_of_words_loses_no_match_and_finds_no_replaced_words(clickhouse_url):
    rng, start = random.Random(2), to_milliseconds(now()) - timedelta(days=9)
    words = ["Refund", "refunded", "order_4821", "canción", "x", "it's", "50%", "ΟΔΟΣ", "re-book", "unrefundable"]

    def call(number):
        at, said = start + timedelta(hours=number), " ".join(rng.choices(words, k=3))
        turns = (Turn(Role.USER, said),)
        return Session(id=f"CaLl-{number}x", agent_id="a", started_at=at, ended_at=at, ended=True, turns=turns)

    old = [*map(call, range(40))]
    new = [replace(one, turns=call(0).turns) for one in old[:15]]
    texts = {one.id: one.turns[0].text for one in (*old, *new)}

    async def check(db):
        await migrate(db)
        await db.execute("stop", "SYSTEM STOP MERGES sessions")
        await sessions.save(db, old, [], 1)
        await sessions.save(db, new, old[:15], 2)
        for text in rng.choices([*texts.values()], k=25):
            part = text[(at := rng.randrange(len(text) - 2)) : at + rng.randint(3, 16)].strip().swapcase()
            wanted = {id for id, said in texts.items() if part.casefold() in said.casefold()}
            assert {one.id for one in await listing.page(db, Selection(search=part), 50, None, 0)} == wanted, part
        assert [one.id for one in await listing.page(db, Selection(search="cAlL-12"), 50, None)] == ["CaLl-12x"]

    with connect(clickhouse_url) as db:
        asyncio.run(check(db))
    plan = query(clickhouse_url, "EXPLAIN indexes = 1 SELECT id FROM sessions WHERE spoken_words LIKE '%fund%'")
    assert "by_word" in plan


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
