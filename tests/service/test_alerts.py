import time

import pytest
from standardwebhooks import Webhook

from tests.service.operations import scope_of, send_judged, wrong_field
from tests.service.receiver import SECRET_PATH
from tests.support.api import add_monitor, attempt, look_up, mutate
from tests.support.samples import ago, report
from tests.support.waiting import until

EVENT = "{ id summary value calls attempts deliveredAt error }"
ALERT = f"id name kind below above enabled firing webhookHost reading {{ value calls breached }} lastTest {EVENT}"
INCIDENTS = f"""query($id: ID, $after: String, $first: Int! = 50) {{
  incidents(alertId: $id, first: $first, after: $after) {{
  nodes {{ number alert {{ id }} opened {EVENT} cleared {EVENT} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
SEVERAL_SWEEPS = 1.5


def try_create(server, receiver, agent, **changes):
    rule = {"name": "Refunds", **scope_of(agent), "below": 0.8, "windowMinutes": 60, "minCalls": 4}
    given = rule | {"webhookUrl": receiver.url} | changes
    return attempt(server, "alertCreate", f"alert {{ {ALERT} }} signingSecret", input=given)


def create(server, receiver, agent, **changes):
    made = try_create(server, receiver, agent, **changes)
    assert made["userErrors"] == []
    return made["alert"]["id"]


def update(server, id, **changes):
    return attempt(server, "alertUpdate", "signingSecret", id=id, input=changes)


def delete(server, id):
    return attempt(server, "alertDelete", "deletedId", id=id)


def alert(server, id):
    return look_up(server, "alert", id, ALERT)


def incidents(server, id):
    return server.gql(INCIDENTS, id=id)["nodes"]


def calls(agent, name, count, says="no", **more):
    return [report(f"{agent}-{name}-{n}", says, agent=agent, **more) for n in range(count)]


@pytest.fixture(autouse=True)
def no_alert_outlives_its_receiver(server, receiver):
    yield
    for left in server.gql("{ alerts { id } }"):
        delete(server, left["id"])


def test_a_chat_that_lasted_for_weeks_counts_when_it_ends(server, receiver, agent):
    id = create(server, receiver, agent, minCalls=10)

    long = calls(agent, "long", 2, started_ago=20 * 86_400, ended_at=ago(5))
    send_judged(server, long + calls(agent, "old", 1, started_ago=10 * 86_400))

    assert alert(server, id)["reading"]["calls"] == 2


def test_an_incident_sends_one_signed_webhook_when_it_opens_and_one_when_it_clears(server, receiver, agent):
    made = try_create(server, receiver, agent)
    id = made["alert"]["id"]

    send_judged(server, calls(agent, "bad", 4, "my card is 4111"))
    (opened,) = receiver.await_taken(1)
    assert alert(server, id)["firing"]
    send_judged(server, calls(agent, "good", 16, "YES"))
    receiver.await_taken(2)
    time.sleep(SEVERAL_SWEEPS)

    verified = [Webhook(made["signingSecret"]).verify(sent.body, sent.headers) for sent in receiver.deliveries]
    assert [(body["type"], body["data"]["value"]) for body in verified] == [("alert.opened", 0), ("alert.cleared", 0.8)]
    assert opened["text"] == (
        f"Firing: Refunds. The completion rate of “refund” for {agent} is 0% over 4 calls in the last hour. "
        "The alert fires below 80%."
    )
    assert not any(b"4111" in sent.body or b"Scripted" in sent.body for sent in receiver.deliveries)
    (incident,) = incidents(server, id)
    assert incident["opened"]["id"] == receiver.deliveries[0].headers["webhook-id"]
    assert incident["cleared"]["deliveredAt"]
    assert not alert(server, id)["firing"]


def test_only_enough_real_calls_inside_the_window_count(server, receiver, agent):
    old, simulated = calls(agent, "old", 5, started_ago=7200), calls(agent, "simulated", 5, simulated=True)
    other_goal = calls(agent, "other", 5, goals=["greeting"])
    send_judged(server, [*old, *simulated, *other_goal, *calls(agent, "bad", 3)])

    id = create(server, receiver, agent)
    time.sleep(SEVERAL_SWEEPS)

    assert alert(server, id)["reading"] == {"value": 0, "calls": 3, "breached": None}
    listed = look_up(server, "alert", id, "sessions { nodes { id } }")["sessions"]["nodes"]
    assert {call["id"] for call in listed} == {call["id"] for call in calls(agent, "bad", 3)}
    assert receiver.deliveries == []
    assert try_create(server, receiver, agent, goalName=None)["alert"]["reading"]["calls"] == 8


def test_too_few_calls_do_not_clear_an_incident_but_turning_it_off_does(server, receiver, agent):
    send_judged(server, calls(agent, "bad", 4))
    id = create(server, receiver, agent)
    receiver.await_taken(1)

    update(server, id, minCalls=100)
    time.sleep(SEVERAL_SWEEPS)
    assert alert(server, id)["firing"]
    assert update(server, id, enabled=False)["signingSecret"] is None

    assert receiver.await_taken(2)[1]["text"] == "Cleared: Refunds. The alert was turned off."


def test_a_monitors_rate_and_mean_can_be_watched(server, receiver, agent):
    flag = add_monitor(server, agent, name="Rudeness")
    score = add_monitor(server, agent, "SCORE", name="Tone")
    send_judged(server, [*calls(agent, "rude", 3, "YES SCORE2"), *calls(agent, "kind", 1, "SCORE4")])

    create(server, receiver, None, goalName=None, monitorId=flag, below=None, above=0.5)
    create(server, receiver, None, goalName=None, monitorId=score, below=3)

    texts = sorted(body["text"] for body in receiver.await_taken(2))
    assert "The mean of “Tone” is 2.5 over 4 calls" in texts[0]
    assert "The rate of “Rudeness” is 75% over 4 calls" in texts[1]


def test_a_refused_webhook_is_retried_and_the_clearing_waits_behind_it(server, receiver, agent):
    receiver.answer = lambda delivery: 503
    send_judged(server, calls(agent, "bad", 4))
    id = create(server, receiver, agent)
    until(lambda: len(receiver.deliveries) >= 2)
    send_judged(server, calls(agent, "good", 16, "YES"))
    waiting = until(lambda: [incident for incident in incidents(server, id) if incident["cleared"]])[0]
    assert (waiting["opened"]["error"], waiting["cleared"]["attempts"]) == ("The receiver answered 503.", 0)

    receiver.answer = lambda delivery: 204
    update(server, id, webhookUrl=receiver.url + "-mended")

    assert [body["type"] for body in receiver.await_taken(2)] == ["alert.opened", "alert.cleared"]
    assert len({sent.headers["webhook-id"] for sent in receiver.deliveries[:-1]}) == 1
    assert receiver.deliveries[-1].path.endswith("-mended")
    assert SECRET_PATH not in server.log()


def send_test(server, id):
    before = alert(server, id)["lastTest"]
    mutate(server, "alertTest", id=id)
    return until(lambda: (test := alert(server, id)["lastTest"]) != before and test["attempts"] and test)


def test_a_redirect_is_not_followed_and_an_endless_body_is_not_read(server, receiver, agent):
    id = create(server, receiver, agent)

    receiver.answer = lambda delivery: 307
    assert send_test(server, id)["error"] == "The receiver answered 307. Redirects are not followed."
    receiver.answer = lambda delivery: 200
    assert send_test(server, id)["deliveredAt"]

    assert [sent.path for sent in receiver.deliveries] == [SECRET_PATH] * 2
    assert incidents(server, id) == []


def test_a_name_cannot_become_a_mention_or_a_link(server, receiver, agent):
    send_test(server, create(server, receiver, agent, name="<!channel> R&D"))

    (body,) = receiver.await_taken(1)
    assert body["text"].startswith("Test: &lt;!channel&gt; R&amp;D.")
    assert body["data"]["name"] == "<!channel> R&D"


def test_a_receiver_that_hangs_delays_no_other_alert(server, receiver, agent):
    receiver.answer = lambda delivery: 204 if "Quick" in delivery.json["text"] or receiver.released.wait(60) else 500
    send_judged(server, calls(agent, "bad", 4))
    slow = create(server, receiver, agent, name="Slow")
    until(lambda: receiver.deliveries)

    create(server, receiver, agent, name="Quick")

    assert "Quick" in receiver.await_taken(1)[0]["text"]
    assert incidents(server, slow)[0]["opened"]["attempts"] == 0


def test_incidents_are_paged_and_go_with_their_alert(server, receiver, agent):
    send_judged(server, calls(agent, "bad", 4))
    id = create(server, receiver, agent)
    for sent, enabled in enumerate([False, True], 1):
        receiver.await_taken(sent)
        update(server, id, enabled=enabled)
    receiver.await_taken(3)

    first = server.gql(INCIDENTS, first=1)
    second = server.gql(INCIDENTS, first=1, after=first["pageInfo"]["endCursor"])
    assert [(i["number"], bool(i["cleared"])) for i in first["nodes"] + second["nodes"]] == [(2, False), (1, True)]
    assert not second["pageInfo"]["hasNextPage"]
    assert delete(server, id)["deletedId"] == id
    assert (alert(server, id), incidents(server, None)) == (None, [])
    assert wrong_field(delete(server, id)) == "id"


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"name": " "}, "name"),
        ({"below": 80}, "below"),
        ({"below": 0}, "below"),
        ({"below": None}, "below"),
        ({"above": 0.9}, "below"),
        ({"below": None, "above": 1}, "above"),
        ({"windowMinutes": 0}, "windowMinutes"),
        ({"windowMinutes": 50_000}, "windowMinutes"),
        ({"minCalls": 0}, "minCalls"),
        ({"webhookUrl": "not a url"}, "webhookUrl"),
        ({"webhookUrl": "http://"}, "webhookUrl"),
        ({"monitorId": "unknown", "goalName": None}, "monitorId"),
        ({"monitorId": "unknown"}, "goalName"),
        ({"kind": "STALLED", "goalName": None, "below": None}, "agentId"),
    ],
)
def test_a_bad_rule_names_its_field(server, receiver, changes, field):
    assert wrong_field(try_create(server, receiver, "support", **changes)) == field
    assert server.gql("{ alerts { id } }") == []


def test_an_alert_that_its_monitor_has_outgrown_can_be_turned_off_but_not_on(server, receiver, agent):
    score = add_monitor(server, agent, "SCORE")
    id = create(server, receiver, agent, goalName=None, monitorId=score, below=4)
    mutate(server, "monitorUpdate", id=score, input={"scaleMax": 3})

    assert update(server, id, enabled=False)["userErrors"] == []
    assert wrong_field(update(server, id, enabled=True)) == "below"
    assert update(server, id, enabled=True, above=2)["userErrors"] == []
    assert (alert(server, id)["below"], alert(server, id)["above"]) == (None, 2)


def test_each_webhook_arrives_once_across_restarts(serve, judge, receiver):
    server = serve(judge=judge, AFTERCALL_SWEEP_SECONDS=0.5)
    receiver.answer = lambda delivery: 500
    send_judged(server, calls("support", "bad", 4))
    create(server, receiver, "support")
    until(lambda: receiver.deliveries)
    server.kill()

    def stop_while_answering(delivery):
        server.process.terminate()
        time.sleep(0.5)
        return 204

    receiver.answer = stop_while_answering
    server.spawn()
    assert server.process.wait(60) == 0
    receiver.answer = lambda delivery: 204
    server.start()
    send_judged(server, calls("support", "good", 16, "YES"))

    assert [body["type"] for body in receiver.await_taken(2)] == ["alert.opened", "alert.cleared"]
