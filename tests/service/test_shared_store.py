"""An API process and a worker on one ClickHouse server, where the tests can also read and age the rows."""

import pytest

from tests.service.operations import already_judged, by_first_word, scope_of, send_judged, submit
from tests.support.api import await_run, look_up, mutate
from tests.support.clickhouse import new_database, query
from tests.support.judge import completion
from tests.support.samples import report
from tests.support.waiting import until

pytestmark = pytest.mark.slow

STALLED = {"name": "Stalled", "kind": "STALLED", "windowMinutes": 5, "minCalls": 1}


@pytest.fixture(scope="module")
def store(clickhouse_address):
    url = new_database(clickhouse_address)
    yield url
    query(clickhouse_address, f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]}")


@pytest.fixture(scope="module")
def api(store, serve_for_module, module_judge):
    shared = {"AFTERCALL_CLICKHOUSE_URL": store, "AFTERCALL_SWEEP_SECONDS": 0.5}
    serve_for_module("worker", judge=module_judge, **shared)
    return serve_for_module(GOAL_ANALYZER="off", **shared)


def find_reasons(api, agent):
    id = mutate(api, "reasonsFind", "analysis { id }", scope=scope_of(agent))["id"]
    until(lambda: look_up(api, "reasonAnalysis", id, "status")["status"] == "FINISHED")
    return id


def test_the_worker_does_what_the_api_process_asks(api, model, agent):
    model.script = by_first_word
    send_judged(api, [already_judged(report(agent, "YES", agent=agent), False, "Card expired", model="retired")])

    found = look_up(api, "reasonAnalysis", find_reasons(api, agent), "reasons { name count }")
    await_run(api, mutate(api, "callsRejudge", "run { id }", scope=scope_of(agent))["id"])

    assert found["reasons"] == [{"name": "Card declined", "count": 1}]
    assert api.summary(agent)["completionRate"] == 1
    assert mutate(api, "callsRejudge", "run { id }", scope=scope_of(agent)) is None


def test_an_erased_call_leaves_its_reviews_and_its_reasons(api, store, model, agent):
    model.script = by_first_word
    send_judged(api, [already_judged(report(f"{agent}-{n}", agent=agent), False, f"Card {n}") for n in range(2)])
    analysis = find_reasons(api, agent)
    id = mutate(api, "reviewDraw", "session { id }", scope=scope_of(agent))["id"]
    submit(api, id, 1, note="Her card ends in 4111.")

    def rows():
        tables = ("reviews", "review_draws", "reason_lines")
        return [int(query(store, f"SELECT count() FROM {table} WHERE session_id = '{id}'")) for table in tables]

    assert all(rows())
    mutate(api, "sessionErase", id=id)

    assert not any(rows())
    (reason,) = look_up(api, "reasonAnalysis", analysis, "reasons { name count examples { sessionId } }")["reasons"]
    assert (reason["name"], reason["count"], len(reason["examples"])) == ("Reason 1", 1, 1)
    assert "Card" not in query(store, f"SELECT * FROM reason_analyses WHERE id = '{analysis}'")


@pytest.mark.parametrize("provider", ["hangs", "answers with nothing"])
def test_a_call_that_waits_too_long_opens_an_incident_until_it_is_judged(api, store, model, receiver, agent, provider):
    model.released.clear()
    empty = (200, completion(""))
    model.script = lambda request: model.hang() if provider == "hangs" else None if model.released.is_set() else empty
    id = mutate(api, "alertCreate", "alert { id }", input=STALLED | {"webhookUrl": receiver.url})["id"]
    api.send(report(agent, agent=agent))
    until(lambda: model.calls)
    until(lambda: provider == "hangs" or (api.paused_reason() and api.session(agent)["status"] == "PENDING"))
    assert look_up(api, "alert", id, "reading { calls breached }")["reading"] == {"calls": 0, "breached": False}

    query(store, "ALTER TABLE jobs UPDATE queued_at = queued_at - INTERVAL 6 MINUTE WHERE 1")
    receiver.await_taken(1)
    model.released.set()

    assert [body["text"] for body in receiver.await_taken(2)] == [
        "Firing: Stalled. 1 call has waited over 5 minutes for the analyzer.",
        "Cleared: Stalled. 0 calls have waited over 5 minutes for the analyzer.",
    ]
