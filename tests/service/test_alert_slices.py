"""An alert on some dimensions' calls, and the slice that an incident names."""

import pytest

from tests.support.api import mistake, mutate
from tests.support.samples import report
from tests.support.waiting import until

pytestmark = pytest.mark.slow

OPENED = "query($id: ID) { incidents(alertId: $id) { nodes { opened { summary calls slice { key value } } } } }"


@pytest.fixture(autouse=True)
def no_alert_outlives_its_receiver(server, receiver):
    yield
    for left in server.gql("{ alerts { id } }"):
        mutate(server, "alertDelete", id=left["id"])


def send(server, agent, **periods):
    """Each period has how many of its 40 calls in each language succeed."""
    reports = [
        report(
            f"{agent}-{when}-{language}-{n}",
            "YES" * (n < met),
            agent=agent,
            metadata={"language": language + agent},
            started_ago={"now": 60, "earlier": 86_400}[when],
        )
        for when, languages in periods.items()
        for language, met in languages.items()
        for n in range(40)
    ]
    server.send(*reports)
    server.await_summary(agent, sessionsTotal=len(reports))


def rule(receiver, agent, **more):
    limits = {"below": 0.7, "windowMinutes": 60, "minCalls": 20}
    return {"name": "Refunds", "agentId": agent, "webhookUrl": receiver.url, **limits, **more}


def incident(server, given):
    id = mutate(server, "alertCreate", "alert { id }", input=given)["id"]
    return id, until(lambda: server.gql(OPENED, id=id)["nodes"])[0]["opened"]


def test_an_incident_names_the_slice_that_fell_until_it_is_erased(server, receiver, agent):
    send(server, agent, earlier={"en": 36, "es": 36}, now={"en": 36, "es": 8})
    spanish = {"key": "language", "value": f"es{agent}"}

    id, opened = incident(server, rule(receiver, agent, goalName="refund"))

    assert opened["slice"] == spanish
    assert opened["summary"].endswith(f"language = es{agent}: 20% over 40 calls, against 90% for the rest.")
    (body,) = receiver.await_taken(1)
    assert body["data"]["slice"] == spanish
    assert body["text"].endswith(opened["summary"])
    mutate(server, "dimensionErase", **spanish, expectedCalls=80)
    assert spanish["value"] not in str(server.gql(OPENED, id=id))


def test_a_slice_that_was_always_worse_does_not_explain_a_fall_in_every_slice(server, receiver, agent):
    send(server, agent, earlier={"en": 40, "es": 18}, now={"en": 30, "es": 8})

    assert incident(server, rule(receiver, agent))[1]["slice"] is None


def test_an_alert_watches_only_the_calls_of_its_dimensions(server, receiver, agent):
    send(server, agent, now={"en": 40, "es": 20})
    only = [{"key": "language", "values": [f"es{agent}"]}]

    _, opened = incident(server, rule(receiver, agent, dimensions=only))

    assert f"with language = es{agent} is 50% over 40 calls" in opened["summary"]
    assert incident(server, rule(receiver, agent, below=0.8))[1]["slice"]["value"] == f"es{agent}"
    stalled = rule(receiver, None, kind="STALLED", below=None, dimensions=only)
    assert mistake(server, "alertCreate", input=stalled) == ("INVALID", "input.dimensions")
