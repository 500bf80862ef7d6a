"""Every capture from a real client, sent to a running server forwards, backwards and twice."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.frameworks.captures import CAPTURES, expected
from tests.support.api import await_assembly, await_empty_queue
from tests.support.waiting import until


@pytest.fixture(scope="module")
def judge(module_judge):
    return module_judge


@pytest.fixture(scope="module", params=["forwards", "backwards"])
def server(request, serve_for_module, judge):
    server = serve_for_module(judge=judge, AFTERCALL_IDLE_SECONDS=1)
    replay_all(server, backwards=request.param == "backwards")
    yield server
    server.kill()


def replay_all(server, backwards=False):
    """The clients send at the same time, each in its own order."""
    with ThreadPoolExecutor(len(CAPTURES)) as clients:
        list(clients.map(lambda folder: server.replay(folder, backwards), CAPTURES))


def observed(call):
    turns = call.get("transcript", ())
    return {
        "status": call.get("status"),
        "agent_id": (call.get("agent") or {}).get("id"),
        "system_prompt": call.get("systemPrompt") or "",
        "messages": [{"role": t["role"].lower(), "text": t["text"].strip()} for t in turns if t["role"] != "TOOL"],
        "tool_calls": [
            {"name": t["toolName"], "arguments": json.loads(t["toolArguments"])} for t in turns if t["role"] == "TOOL"
        ],
        "goals": {goal["name"]: goal["description"] for goal in call.get("goals", ())},
    }


def wanted(folder):
    want = expected(folder)
    status = "NO_TRANSCRIPT" if not want["messages"] else "JUDGED" if want["goals"] else "NOTHING_TO_JUDGE"
    same = {name: want[name] for name in ("agent_id", "system_prompt", "messages", "tool_calls")}
    return same | {"status": status, "goals": {goal["name"]: goal["description"] for goal in want["goals"]}}


@pytest.mark.parametrize("folder", CAPTURES, ids=lambda folder: folder.name)
def test_a_capture_becomes_its_call(server, folder):
    id = expected(folder)["session_id"]

    try:
        call = until(lambda: observed(found := server.session(id)) == wanted(folder) and found)
    except AssertionError:
        assert observed(server.session(id)) == wanted(folder)
        raise

    assert bool(call["contentHint"]) == (folder.parent.name == "wire-silent")


@pytest.mark.slow
def test_sending_everything_again_adds_no_call_and_asks_the_judge_nothing(server, judge):
    until(lambda: server.gql("{ statusCounts { open } }")["open"] == 0)
    await_empty_queue(server)
    asked = len(judge.requests)

    replay_all(server)
    await_assembly(server)
    until(lambda: b"\naftercall_open_calls 0.0" in server.http("/metrics").body)
    await_empty_queue(server)

    assert len(judge.requests) == asked
    assert server.gql("{ statusCounts { total } }")["total"] == len(CAPTURES) + 1
    assert all(observed(server.session(expected(folder)["session_id"])) == wanted(folder) for folder in CAPTURES)
