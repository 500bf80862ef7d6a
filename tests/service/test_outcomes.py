"""What really happened after a call: sent, filed, declared and counted."""

import asyncio
import csv
import io
import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.clickhouse.calls.measures import measure_sql
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.features import measures
from aftercall.graphql.schema import schema
from aftercall.schema.calls.outcomes import MAX_PER_CALL, Outcome, latest
from aftercall.schema.selection import CallOutcome, Selection
from aftercall.schema.settings import Settings
from aftercall.schema.team import Caller, TokenRole
from aftercall.service.context import Service
from tests.operations.commands import succeeds
from tests.privacy.support import erase, everything_on_disk
from tests.support.api import add_experiment, await_assembly, look_up, mistake, mutate
from tests.support.clickhouse import connect, query
from tests.support.samples import ago, report
from tests.support.waiting import until

HOUR, DAY = 3_600, 86_400
MEASURE = """query($name: String, $agent: ID) { measure(measure: {outcomeName: $name}) {
  isRate low high summary(agentId: $agent) { count mean }
  byGoal(agentId: $agent) { goalName met { count mean } unmet { count mean } interval { low high } } } }"""
LISTED = "query($agent: ID) { outcomes(agentId: $agent) { name onlyYes outOfRange } }"
ROWS = "results { kind verdict definitionChange armA { judged value } armB { judged value } }"


def outcome(id, name="booked", value=True, **more):
    return {"session_id": id, "name": name, "value": value, **more}


def post(server, *outcomes):
    response = server.http("/v1/outcomes", outcomes)
    assert response.status == 200, response.body


def held(server, id):
    call = look_up(server, "session", id, "outcomes { name value }")
    return call and {one["name"]: one["value"] for one in call["outcomes"]}


def unmatched(server):
    return {one["name"]: one["count"] for one in server.gql("{ unmatchedOutcomes { name count } }")}


def figure(server, name, agent=None):
    return server.gql(MEASURE, name=name, agent=agent)["summary"]


def declare(server, name, **parts):
    mutate(server, "outcomeDeclare", input={"name": name, **parts})


def test_an_outcome_may_come_before_its_call_or_after_and_costs_no_request(server, model, agent):
    early, late = f"{agent}-early", f"{agent}-late"
    post(server, outcome(early, agent), outcome(early, agent), outcome("mistyped", agent))
    until(lambda: unmatched(server).get(agent) == 2)
    assert held(server, early) is None

    server.send(report(early, agent=agent), report(late, agent=agent))
    server.await_summary(agent, sessionsTotal=2)
    before = server.session(late)
    post(server, outcome(late, agent, False))

    until(lambda: figure(server, agent) == {"count": 2, "mean": 0.5})
    assert (server.session(late), sorted(model.calls)) == (before, [early, late])
    assert unmatched(server)[agent] == 1
    mutate(server, "unmatchedOutcomesDiscard", name=agent)
    assert agent not in unmatched(server)


def test_the_latest_at_wins_and_outlives_a_rebuild_of_its_call(server, agent):
    server.send(report(agent, agent=agent))
    tie = ago(50)
    post(server, outcome(agent, "rating", 4, at=ago(10)), outcome(agent, "paid", 1, at=tie))
    post(server, outcome(agent, "rating", 2, at=ago(DAY)), outcome(agent, "paid", 2, at=tie))
    post(server, outcome(agent, value="Yes"), outcome(agent, value=" FALSE "))
    wanted = {"rating": 4, "paid": 2, "booked": 0}
    until(lambda: held(server, agent) == wanted)

    server.send(report(agent, "YES", agent=agent, started_ago=40))
    server.await_summary(agent, metTotal=1)
    assert held(server, agent) == wanted


@given(st.lists(st.tuples(st.integers(0, 150), st.integers(0, 10**6)), unique_by=lambda pair: pair[1]), st.randoms())
def test_any_order_and_any_repeats_leave_the_same_outcomes(pairs, random):
    sent = [Outcome(str(name), time, datetime.fromtimestamp(time, UTC)) for name, time in pairs]
    kept = ()
    for one in random.sample(sent * 2, 2 * len(sent)):
        kept = latest([*kept, one])
    assert kept == latest(sent)
    assert len(kept) == min(MAX_PER_CALL, len({one.name for one in sent}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"value": "maybe"}, "value: Should be true, false or a number"),
        ({"value": "nan"}, "value: Should be true, false or a number"),
        ({"value": 1e300}, "value: Should be true, false or a number"),
        ({"value": None}, "value: Field required"),
        ({"name": " "}, "name: Should be 1 to 200 bytes"),
        ({"session_id": ""}, "session_id: "),
        ({"at": "2027-01-02T09:00:00"}, "at: Should have a time zone"),
        ({"at": ago(-3 * DAY)}, "at: Should be when it happened"),
    ],
)
def test_a_bad_outcome_is_named_and_costs_the_others_nothing(server, change, message):
    response = server.http("/v1/outcomes", [outcome("fine"), outcome("bad") | change])
    assert (response.status, response.json()["accepted"]) == (207, 1)
    assert response.json()["message"].startswith(f"Outcome 1: {message}")


def test_a_body_that_is_no_list_of_outcomes_is_refused_whole(server):
    assert server.http("/v1/outcomes", outcome("alone")).json() == {"accepted": 1, "rejected": []}
    assert [server.http("/v1/outcomes", body).status for body in (b"{", 5, [5], [outcome("x")] * 1001)] == [
        *(400, 400, 400, 413)
    ]


def test_silence_means_no_only_once_declared_and_only_after_the_wait(server, agent):
    ages = {"before": 9 * DAY, "yes": 2 * DAY, "silent": DAY, "also-silent": DAY, "new-yes": HOUR, "new": HOUR}
    server.send(*(report(f"{agent}-{name}", agent=agent, started_ago=age) for name, age in ages.items()))
    server.send(report(f"{agent}-other", agent=f"{agent}-other", started_ago=DAY))
    server.send(report(f"{agent}-test", agent=agent, started_ago=DAY, simulated=True))
    server.send(report(f"{agent}-voicemail", agent=agent, version="v2", started_ago=DAY, end_reason="NOT_REACHED"))
    post(server, outcome(f"{agent}-yes", agent), outcome(f"{agent}-new-yes", agent))
    await_assembly(server)
    until(lambda: figure(server, agent) == {"count": 2, "mean": 1})
    assert server.gql(LISTED, agent=agent) == [{"name": agent, "onlyYes": True, "outOfRange": False}]
    assert server.gql(LISTED, agent=f"{agent}-other") == []
    (row,) = look_up(server, "experiment", add_experiment(server, agent, outcomeNames=[agent]), "results { caveats }")[
        "results"
    ]
    assert "declare that silence means no" in row["caveats"][0]

    declare(server, agent, noAfterHours=12)

    assert figure(server, agent) == {"count": 3, "mean": pytest.approx(1 / 3)}
    assert server.gql(LISTED, agent=agent)[0]["onlyYes"] is False
    declare(server, agent)
    assert figure(server, agent) == {"count": 2, "mean": 1}


def test_a_number_has_the_range_of_its_values_until_one_is_declared(server, agent):
    server.send(*(report(f"{agent}-{value}", agent=agent) for value in (2, 4, 99)))
    post(server, *(outcome(f"{agent}-{value}", agent, value) for value in (2, 4, 99)))
    until(lambda: figure(server, agent) == {"count": 3, "mean": 35})
    assert {"isRate": False, "low": 2, "high": 99}.items() <= server.gql(MEASURE, name=agent).items()

    declare(server, agent, low=1, high=6)

    assert figure(server, agent) == {"count": 3, "mean": 4}
    assert server.gql(LISTED, agent=agent)[0]["outOfRange"] is True
    assert held(server, f"{agent}-99") == {agent: 99}


@pytest.mark.parametrize(
    ("parts", "field"),
    [
        ({"noAfterHours": -1}, "noAfterHours"),
        ({"low": 1}, "high"),
        ({"low": 5, "high": 5}, "high"),
        ({"low": 1, "high": 5, "noAfterHours": 1}, "low"),
        ({"name": " "}, "name"),
    ],
)
def test_a_declaration_that_makes_no_sense_is_refused(server, parts, field):
    assert mistake(server, "outcomeDeclare", input={"name": "x", **parts}) == ("INVALID", f"input.{field}")


def test_it_stands_beside_goals_and_in_experiments(server, agent):
    calls = [(f"{agent}-{n}", n % 2) for n in range(60)]
    server.send(
        *(
            report(id, "YES" * b, agent=agent, version=f"v{b + 1}", started_ago=700 - n)
            for n, (id, b) in enumerate(calls)
        )
    )
    post(server, *(outcome(id, agent, bool(b)) for id, b in calls[:56]))
    server.await_summary(agent, sessionsTotal=60)
    until(lambda: figure(server, agent)["count"] == 56)

    (link,) = server.gql(MEASURE, name=agent, agent=agent)["byGoal"]
    assert (link["goalName"], link["met"], link["unmet"]) == (
        "refund",
        {"count": 28, "mean": 1},
        {"count": 28, "mean": 0},
    )
    assert link["interval"]["low"] > 0

    id = add_experiment(server, agent, outcomeNames=[agent])
    found = look_up(server, "experiment", id, f"{ROWS} coverage {{ unjudgedCalls nextRunCalls }}")
    (row,) = found["results"]
    assert (row["kind"], row["verdict"], row["armB"]) == ("OUTCOME", "B_WINS", {"judged": 28, "value": 1})
    assert found["coverage"] == {"unjudgedCalls": 0, "nextRunCalls": 0}

    declare(server, agent, higherIsBetter=False, noAfterHours=0)
    (row,) = look_up(server, "experiment", id, ROWS)["results"]
    assert (row["verdict"], row["armB"]["judged"]) == ("A_WINS", 30)
    assert "declared anew during the experiment" in row["definitionChange"]

    mutate(server, "experimentConclude", id=id)
    declare(server, agent)
    (kept,) = look_up(server, "experiment", id, ROWS)["results"]
    assert "declared anew after the experiment was concluded" in kept["definitionChange"]
    assert kept == row | {"definitionChange": kept["definitionChange"]}


def test_an_export_carries_outcomes_into_a_store_that_masks(server, serve, agent):
    server.send(report(agent, agent=agent))
    wanted = {"booked": 1, "order": 4111111111111}
    post(server, *(outcome(agent, *pair) for pair in wanted.items()))
    server.await_session(agent)
    until(lambda: held(server, agent) == wanted)

    (row,) = csv.DictReader(io.StringIO(server.http(f"/api/export?agent={agent}&format=csv").body.decode("utf-8-sig")))
    assert row["outcomes"] == "booked: 1\norder: 4111111111111"
    other = serve(AFTERCALL_MASK="true", AFTERCALL_API_TOKEN="a" * 32, AFTERCALL_INGEST_TOKEN="i" * 32)
    other.send(json.loads(server.http(f"/api/export?agent={agent}").body))
    until(lambda: held(other, agent) == wanted)

    def status(token):
        return other.http("/v1/outcomes", outcome(agent, value=False), {"Authorization": f"Bearer {token}"}).status

    assert (status("wrong"), status("i" * 32)) == (401, 200)
    until(lambda: held(other, agent)["booked"] == 0)


def test_erasure_leaves_no_outcome_on_disk(serve):
    server = serve(AFTERCALL_SWEEP_SECONDS=0.2)
    post(server, outcome("gone", "secret-before"))
    until(lambda: unmatched(server))
    server.send(report("gone"))
    until(lambda: held(server, "gone"))
    erase(server, "gone")
    post(server, outcome("gone", "secret-after"), outcome("stray", "kept"))
    until(lambda: unmatched(server) == {"kept": 1})

    def is_clean():
        time.sleep(3)  # A stop cuts the leader's scrub short.
        rows = everything_on_disk(server)
        assert "stray" in rows
        return "secret" not in rows or not server.start()

    until(is_clean, 90)


def test_a_backup_keeps_outcomes_and_retention_ends_them(serve, clickhouse_url):
    server = serve()
    server.send(report("old", started_ago=40 * DAY), report("recent", started_ago=DAY))
    post(server, outcome("old"), outcome("early"))
    declare(server, "booked", noAfterHours=1)
    until(lambda: (figure(server, "booked"), unmatched(server)) == ({"count": 2, "mean": 0.5}, {"booked": 1}))
    succeeds(server, "backup", "backup.tar.zst")

    restored = serve(start=False, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    succeeds(restored, "restore", server.folder / "backup.tar.zst")
    assert query(clickhouse_url, "SELECT count(), avg(value) FROM call_outcomes") == "2\t0.5"
    stale = "SELECT 'stale', 'booked', now() - INTERVAL 40 DAY"
    query(clickhouse_url, f"INSERT INTO unmatched_outcomes (session_id, name, received_at) {stale}")
    restored.start().send(report("early"))
    until(lambda: (held(restored, "early"), unmatched(restored)) == ({"booked": 1}, {"booked": 1}))
    assert held(restored, "old") == {"booked": 1}

    unfinished = "SELECT (SELECT count() FROM commits FINAL) + (SELECT count() FROM open_calls FINAL)"
    until(lambda: query(clickhouse_url, unfinished) == "0")
    restored.stop()
    restored.env["AFTERCALL_CALL_RETENTION_DAYS"] = "30"
    restored.start()
    until(lambda: (held(restored, "old"), held(restored, "early"), unmatched(restored)) == (None, {"booked": 1}, {}))


def test_an_account_and_grafana_count_as_the_api_does(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    accounts = {"yes": "acme", "silent": "acme", "theirs": "secret"}
    server.send(*(report(id, account_id=account, started_ago=2 * DAY) for id, account in accounts.items()))
    post(server, outcome("yes"), outcome("theirs"), outcome("theirs", "secret-rating", 7), outcome("x", "secret-stray"))
    declare(server, "booked", noAfterHours=1)
    declare(server, "secret-rating", low=1, high=5)
    until(
        lambda: (
            figure(server, "booked") == {"count": 3, "mean": pytest.approx(2 / 3)}
            and unmatched(server) == {"secret-stray": 1}
        )
    )

    async def as_acme():
        with connect(clickhouse_url) as db:
            context = await Service(None, db, None, Settings(), lambda: None).context_for(
                Caller("Acme", TokenRole.VIEWER, "acme")
            )
            everything = "{ outcomes { name measure { summary { count mean } } } }"
            return (await schema.execute(everything, None, context)).data

    ours = {"name": "booked", "measure": {"summary": {"count": 2, "mean": 0.5}}}
    assert asyncio.run(as_acme()) == {"outcomes": [ours]}
    rows = query(clickhouse_url, "SELECT session_id, outcome, value, at IS NULL FROM call_outcomes ORDER BY ALL")
    assert rows.split("\n") == [
        "silent\tbooked\t0\t1",
        "theirs\tbooked\t1\t0",
        "theirs\tsecret-rating\t5\t0",
        "yes\tbooked\t1\t0",
    ]


def test_a_number_that_comes_after_an_outcomes_kind_was_read_counts_in_no_rate(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    server.send(report("first"), report("second"))

    async def mean_of(db, rating):
        calls = Selection().having(CallOutcome.JUDGED, rating)
        sql = f"SELECT avgOrNull({measure_sql(rating).value}) FROM sessions FINAL WHERE {where(calls)}"
        return (await db.column("mean", float | None, sql))[0]

    async def means_by_each_reading_of_its_kind():
        with connect(clickhouse_url) as db:
            readings = [*(await measures.load(db, ["outcome:rating"])).values()]
            for id, value in (("first", 1), ("second", 4)):
                post(server, outcome(id, "rating", value))
                until(lambda id=id: held(server, id))
                readings += (await measures.load(db, ["outcome:rating"])).values()
            return [(rating.is_rate, await mean_of(db, rating)) for rating in readings]

    assert asyncio.run(means_by_each_reading_of_its_kind()) == [(True, None), (True, 1), (False, 2.5)]


def test_an_alert_counts_an_outcome_when_it_becomes_known(server, receiver, agent):
    server.send(*(report(f"{agent}-{n}", agent=agent, started_ago=3 * DAY) for n in range(4)))
    rule = {"name": "Ratings", "measure": {"outcomeName": agent}, "below": 3, "windowMinutes": 60, "minCalls": 3}
    id = mutate(server, "alertCreate", "alert { id }", input=rule | {"webhookUrl": receiver.url})["id"]

    post(server, *(outcome(f"{agent}-{n}", agent, 2) for n in range(3)), outcome(f"{agent}-3", agent, 5, at=ago(DAY)))

    (incident,) = until(lambda: server.gql("{ incidents { nodes { opened { summary } } } }")["nodes"])
    assert incident["opened"]["summary"].startswith(f"The mean of “{agent}” is 2 over 3 calls")
    assert look_up(server, "alert", id, "kind measure { name }") == {"kind": "MEASURE", "measure": {"name": agent}}
    declare(server, agent, noAfterHours=71.5)
    assert look_up(server, "alert", id, "reading { calls value }")["reading"] == {"calls": 4, "value": 2.75}
    mutate(server, "alertDelete", id=id)
