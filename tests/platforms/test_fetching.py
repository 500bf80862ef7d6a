"""Against a stand-in for each platform's list API, every call arrives once."""

import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from tests.cli.commands import run
from tests.platforms.records import RECORDS, event, iso, post
from tests.platforms.stand_in import StandIn
from tests.support.waiting import until

STATE = "{ platforms { name fetching { checkedAt fetchedUntil fetchedCalls skippedCalls isFailing lastError } } }"
QUICK = {"AFTERCALL_SWEEP_SECONDS": 0.25}
DAY = 86_400


@pytest.fixture
def api():
    with closing(StandIn()) as stand_in:
        yield stand_in


def states(server):
    return {each["name"]: each["fetching"] for each in server.gql(STATE)}


def await_calls(server, ids):
    def stored():
        return sorted(call["id"] for call in server.gql("{ sessions(first: 100) { nodes { id } } }")["nodes"])

    until(lambda: set(stored()) >= ids, 60)
    assert stored() == sorted(ids)


def test_every_call_arrives_through_throttling_errors_and_a_kill_in_mid_page(serve, api, either_store):
    server = serve(**api.env, **QUICK, **either_store)
    until(lambda: all(state and state["checkedAt"] for state in states(server).values()))
    assert {(state["fetchedCalls"], state["lastError"]) for state in states(server).values()} == {(0, None)}
    server.kill()

    # Two calls share each instant, and the oldest began hours before the server stopped.
    ids = {id for number in range(8) for id in api.add(number, ago=300 + number // 2 * 3_600)}
    tries, reached = Counter(), threading.Event()

    def stumbling(path):
        tries[path] += 1
        if path.endswith("retell-4") and not reached.is_set():
            reached.set()
            time.sleep(2)
        return {1: (429, {"message": "Slow down"}, {"Retry-After": "0.6"}), 2: (503, "Unavailable")}.get(tries[path])

    api.requests.clear()
    api.script = lambda path: stumbling(path) if path.endswith(("call", "calls", "conversations", "-4")) else None
    server.start()
    assert reached.wait(60)
    server.kill()
    await_calls(server.start(), ids)

    first, second, *_ = (at for path, at in api.requests if path == "/retell/v3/list-calls")
    assert second - first >= 0.6
    assert {len(server.session(id)["transcript"]) for id in ids} == {4}
    api.requests.clear()
    until(lambda: sum(path == "/vapi/call" for path, _ in api.requests) > 4)
    assert not [path for path, _ in api.requests if path.rpartition("/")[2] in ids], (
        "a stored call is not fetched again"
    )


def test_a_call_that_fails_or_ends_late_holds_up_no_other_and_a_webhooks_call_is_not_fetched(serve, api):
    good, lost, flaky, late, posted = (api.add(name, 400) for name in ("good", "lost", "flaky", "late", "posted"))
    api.calls["vapi"] = {}  # its list holds whole calls, so none can fail alone
    ongoing = api.calls["retell"]["retell-late"][1], api.calls["elevenlabs"]["elevenlabs-late"][1]
    ongoing[0]["call_status"], ongoing[1]["status"] = "ongoing", "in-progress"
    server = serve()
    for platform in ("retell", "elevenlabs"):
        post(server, platform, event(platform, api.calls[platform][f"{platform}-posted"][1]))
    await_calls(server, {"retell-posted", "elevenlabs-posted"})
    server.stop()

    def two(ids):
        return {id for id in ids if not id.startswith("vapi")}

    answers = {"lost": (404, {"message": "There is no retell-lost."}), "flaky": (500, {}, {"Retry-After": "0"})}
    api.script = lambda path: answers.get(path.rpartition("-")[2])
    server.env |= api.env | {name: str(value) for name, value in QUICK.items()}
    await_calls(server.start(), two(good | posted))
    state = until(lambda: (found := states(server)["retell"])["checkedAt"] and found)
    assert (state["skippedCalls"], state["isFailing"], "retell-" in state["lastError"]) == (1, False, False)
    assert state["fetchedUntil"] < iso(time.time() - 300), "a restart would find the call that failed"

    del answers["flaky"]
    ongoing[0]["call_status"], ongoing[1]["status"] = "ended", "done"
    await_calls(server, two(good | posted | flaky | late))
    asked = Counter(path.rpartition("/")[2] for path, _ in api.requests)
    assert ({asked[id] for id in two(lost)}, {asked[id] for id in posted}) == ({1}, {0})
    until(lambda: states(server)["retell"]["fetchedUntil"] > iso(time.time() - 300))


def test_a_wrong_key_is_shown_without_the_key_until_fetching_is_turned_off(serve, api):
    server = serve(**api.env | {"AFTERCALL_VAPI_API_KEY": "mistyped-key"}, **QUICK)

    state = until(lambda: (found := states(server)["vapi"]) and found["isFailing"] and found)

    assert state["lastError"] == "Vapi answered 401 (The key [key] is wrong.). Check AFTERCALL_VAPI_API_KEY."
    server.stop()
    del server.env["AFTERCALL_VAPI_API_KEY"]
    server.start()
    until(lambda: states(server)["vapi"] is None)


def test_sync_previews_and_brings_the_history_that_the_plan_still_holds(serve, api):
    server = serve()
    recent = {id for number in range(5) for id in api.add(number, ago=(number + 1) * DAY)}
    old, _ = api.add("old", 20 * DAY), api.add("older", 40 * DAY)
    since, env = iso(time.time() - 30 * DAY)[:10], api.env | {"AFTERCALL_URL": server.url}

    preview = run(server, "sync", "Retell", "--since", since, "--dry-run", env=env)
    assert "The history has 6 calls: 6 new." in preview.stdout, preview.stderr
    assert server.gql("{ statusCounts { total } }") == {"total": 0}

    done = {platform: run(server, "sync", platform, "--since", since, "--yes", env=env) for platform in RECORDS}
    assert [each.returncode for each in done.values()] == [0, 0, 0], done
    assert "Vapi keeps 7 days of calls" in done["vapi"].stderr
    await_calls(server, recent | old - {"vapi-old"})
    assert "Set AFTERCALL_VAPI_API_KEY" in run(server, "sync", "vapi", "--since", since).stderr
