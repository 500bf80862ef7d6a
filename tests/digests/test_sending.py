"""Through the API of a real server, to a receiver on loopback. The judge is scripted."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from tests.service.receiver import SECRET_PATH, Receiver
from tests.support.api import add_experiment, add_monitor, attempt, await_empty_queue, look_up, mistake, mutate
from tests.support.clickhouse import query
from tests.support.judge import ScriptedJudge
from tests.support.samples import report
from tests.support.waiting import until

DAY = 86_400
SITE = "https://calls.example"
PREVIEW = """query($agents: [ID!]) { digestPreview(agentIds: $agents) {
    firstDay lastDay summary sections { title leftOut lines { subject text path } } } }"""
DELIVERY = "{ id attempts deliveredAt error }"


@pytest.fixture
def receiver():
    with closing(Receiver()) as listening:
        yield listening


def calls(name, count, says, days_ago, **more):
    return [report(f"{name}-{n}", f"{says} PRIVATE", started_ago=days_ago * DAY + n, **more) for n in range(count)]


@pytest.fixture(scope="module")
def server(serve_for_module):
    """Last week `support` met its goal. This week v2 fails it, and only v2 takes Spanish calls."""
    with closing(ScriptedJudge()) as judge:
        server = serve_for_module(judge=judge, AFTERCALL_PUBLIC_URL=SITE + "/")
        add_monitor(server, "support", "RULE", name="Tool broke", rule={"kind": "TOOL_FAILED"})
        spanish = {"language": "<!channel>es", "user_id": "a-regular"}
        sent = [
            *calls("before", 60, "YES", 10),
            *calls("english", 30, "YES", 3, metadata={"language": "en"}),
            *calls("spanish", 30, "No", 3, version="v2", metadata=spanish),
            *calls("rehearsal", 5, "No", 3, simulated=True),
            *calls("today", 2, "No", 0, version="v3"),
            *calls("quiet", 20, "YES", 10, agent="silent", goals=()),
            *calls("few", 2, "YES", 2, agent="small"),
            *calls("mute", 1, "", 2, agent="small", messages=[]),
        ]
        server.send(*sent)
        until(lambda: server.gql("{ statusCounts { total open } }") == {"total": len(sent), "open": 0})
        await_empty_queue(server)
        outcomes = [{"session_id": f"english-{n}", "name": "booked", "value": n < 6} for n in range(24)]
        assert server.http("/v1/outcomes", outcomes).status == 200
        until(
            lambda: (
                server.gql('{ measure(measure: {outcomeName: "booked"}) { summary { count } } }')["summary"]["count"]
                == 24
            )
        )
        add_experiment(server, "support", goalNames=["refund"], primary={"goalName": "refund"})
        add_experiment(server, "support", goalNames=["refund"], name="Undirected")
        yield server


def create(server, receiver, **more):
    payload = attempt(server, "digestCreate", "digest { id } signingSecret", input={"webhookUrl": receiver.url, **more})
    return payload["digest"]["id"], payload["signingSecret"]


def lines_of(preview):
    return {s["title"]: [f"{line['subject']}: {line['text']}" for line in s["lines"]] for s in preview["sections"]}


def test_it_compares_the_real_calls_of_two_whole_weeks(server):
    preview = server.gql(PREVIEW)
    found = lines_of(preview)
    undirected, decided = found.pop("Experiments")

    assert preview["lastDay"] == str(datetime.now(UTC).date() - timedelta(days=1))
    assert preview["summary"] == (
        "63 calls, against 80 the week before. Clear changes: 1 for the worse, 0 for the better. "
        "Others may be chance. The goals' rates leave out 1 call with no verdict."
    )
    assert found == {
        "Clearly worse": ["support · refund: 50.0% over 60 calls, from 100.0% over 60 calls"],
        "What stands out": [
            "support · refund: 0.0% over 30 calls with language = <!channel>es, against 100.0% for the rest"
        ],
        "Goals met": [
            "silent: 0 calls (was 20)",
            "support: 60 calls (was 60). refund 50.0% (was 100.0%)",
            "small: 3 calls (was 0). refund 2 of 2",
        ],
        "Outcomes and monitors": ["booked: 25.0%", "Tool broke: 0.0% (was 0.0%)"],
    }
    advice = server.gql("{ experiments { nodes { advice { summary } } } }")["nodes"][1]["advice"]["summary"]
    assert (decided, undirected.startswith("Undirected: It has no primary row")) == (f"Trial: {advice}", True)


def test_it_can_be_about_some_agents_only(server):
    assert lines_of(server.gql(PREVIEW, agents=["small"])) == {"Goals met": ["small: 3 calls (was 0). refund 2 of 2"]}
    nothing = server.gql(PREVIEW, agents=["unknown"])
    assert (nothing["summary"].startswith("0 calls"), nothing["sections"]) == (True, [])


def test_one_sent_now_is_signed_links_to_pages_and_holds_no_callers_words(server, receiver):
    id, secret = create(server, receiver, name="Support <!here>")
    next_at = look_up(server, "digest", id, "nextAt")
    mutate(server, "digestSend", id=id)
    receiver.await_taken(1)
    (delivery,), preview = receiver.taken, server.gql(PREVIEW)

    event = Webhook(secret).verify(delivery.body, delivery.headers)
    assert (event["type"], event["data"]["last_day"]) == ("digest.requested", preview["lastDay"])
    assert preview["summary"] in event["text"]
    text = json.dumps(event)
    assert [word for word in ("PRIVATE", "spanish-", "a-regular", "<!") if word in text] == []
    for path in (line["path"] for section in preview["sections"] for line in section["lines"]):
        assert f"<{SITE}{path.replace('&', '&amp;')}|" in text
        assert server.http(path).status == 200
    until(lambda: look_up(server, "digest", id, f"lastRequested {DELIVERY}")["lastRequested"]["deliveredAt"])
    assert look_up(server, "digest", id, "nextAt") == next_at


def test_one_sent_now_is_tried_once_and_the_url_stays_secret(server, receiver):
    receiver.answer = lambda delivery: 307
    id, _ = create(server, receiver, agentIds=["small"])
    mutate(server, "digestSend", id=id)

    def failed():
        found = look_up(server, "digest", id, f"webhookHost lastRequested {DELIVERY}")
        return found if found["lastRequested"]["error"] else None

    found = until(failed)
    assert (found["webhookHost"], found["lastRequested"]["attempts"]) == ("127.0.0.1", 1)
    assert "Redirects are not followed" in found["lastRequested"]["error"]
    assert [delivery.path for delivery in receiver.deliveries] == [SECRET_PATH]
    assert SECRET_PATH not in server.log() + json.dumps(found)


def test_its_time_is_in_its_own_zone_and_can_be_changed(server, receiver):
    id, _ = create(server, receiver, weekday="FRIDAY", hour=3, timeZone=" asia/kolkata", agentIds=["b", "a", "b"])
    found = look_up(server, "digest", id, "nextAt timeZone agentIds version")
    assert (found["timeZone"], found["agentIds"]) == ("Asia/Kolkata", ["a", "b"])
    assert f"{datetime.fromisoformat(found['nextAt']):%A %H:%M}" == "Thursday 21:30"

    changes = {"enabled": False, "agentIds": [], "hour": 0}
    changed = mutate(server, "digestUpdate", "digest { nextAt agentIds hour }", id=id, input=changes)
    assert changed == {"nextAt": None, "agentIds": None, "hour": 0}
    assert mistake(server, "digestUpdate", id=id, input={"hour": 5}, version=found["version"]) == (
        "CONFLICT",
        "version",
    )
    mutate(server, "digestDelete", id=id)
    assert mistake(server, "digestSend", id=id) == ("NOT_FOUND", "id")


def test_a_request_that_is_sent_twice_makes_one_digest(server, receiver):
    given = {"input": {"webhookUrl": receiver.url}, "requestId": "twice"}
    first, second = (attempt(server, "digestCreate", "digest { id } signingSecret", **given) for _ in range(2))
    assert (first, first["userErrors"]) == (second, [])


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("hour", 24),
        ("hour", -1),
        ("timeZone", "Mars/Olympus"),
        ("timeZone", "../etc"),
        ("webhookUrl", "hooks"),
        ("name", " "),
        ("agentIds", [""]),
    ],
)
def test_a_mistake_names_its_field(server, field, value):
    given = {"webhookUrl": "http://127.0.0.1:1/", field: value}
    assert mistake(server, "digestCreate", input=given) == ("INVALID", f"input.{field}")


def test_a_week_is_delivered_once_through_failures_and_changes_of_leader(serve, clickhouse_url, receiver):
    shared = {"AFTERCALL_CLICKHOUSE_URL": clickhouse_url, "AFTERCALL_LEASE_SECONDS": 3}
    api, first = serve(GOAL_ANALYZER="off", **shared), serve("worker", **shared)
    receiver.answer = lambda delivery: 500
    # Three days from now is also four days ago, once the digest is made older.
    weekday = f"{datetime.now(UTC) + timedelta(days=3):%A}".upper()
    id, _ = create(api, receiver, weekday=weekday)
    older = "scheduled_from - INTERVAL 30 DAY AS scheduled_from, now64(6) AS updated_at"
    query(clickhouse_url, f"INSERT INTO digests SELECT * REPLACE ({older}) FROM digests FINAL")

    def scheduled():
        return look_up(api, "digest", id, f"lastScheduled {DELIVERY}")["lastScheduled"] or {"attempts": 0}

    until(lambda: scheduled()["attempts"] >= 2)
    first.kill()
    receiver.answer = lambda delivery: 204
    second = serve("worker", **shared)
    until(lambda: scheduled()["deliveredAt"])
    second.kill()
    serve("worker", **shared)
    mutate(api, "digestUpdate", id=id, input={"name": "Renamed"})
    # The new leader has looked at the schedule by the time it sends this.
    mutate(api, "digestSend", id=id)

    assert [event["type"] for event in receiver.await_taken(2)] == ["digest.weekly", "digest.requested"]
    tries = {d.headers["webhook-id"] for d in receiver.deliveries if d.json["type"] == "digest.weekly"}
    assert tries == {scheduled()["id"]}
    assert datetime.fromisoformat(look_up(api, "digest", id, "nextAt")["nextAt"]) > datetime.now(UTC)
    assert "<http" not in json.dumps(receiver.taken[0].json)
