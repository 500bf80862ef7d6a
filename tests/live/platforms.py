"""Reads a platform's last day of calls, and changes nothing there. Both sides must have spoken in one of them."""

import pytest

from aftercall.frameworks.platforms import PLATFORMS
from tests.cli.commands import exported, run
from tests.live.settings import given
from tests.support.samples import ago
from tests.support.waiting import until

FETCHING = "{ platforms { name fetching { checkedAt skippedCalls lastError } } }"

pytestmark = pytest.mark.parametrize("name", PLATFORMS)


def account(name):
    return given(f"AFTERCALL_{name.upper()}_")


def test_the_history_is_read_into_conversations(serve, name):
    server = serve()

    done = run(server, "sync", name, "--since", ago(86_400), "--yes", env=account(name) | {"AFTERCALL_URL": server.url})

    assert done.returncode == 0, done.stderr
    assert "No call has started" not in done.stdout, "Make a call on this account first."
    counts = until(lambda: (found := server.gql("{ statusCounts { total failed } }"))["total"] and found)
    assert counts["failed"] == 0
    # Only the roles are compared, so that a failure prints nobody's words.
    roles = {message["role"] for call in exported(server) for message in call["messages"]}
    assert roles >= {"user", "assistant"}


def test_the_check_for_missed_calls_finishes_with_no_error(serve, name):
    server = serve(**account(name))

    def checked():
        state = {each["name"]: each["fetching"] for each in server.gql(FETCHING)}[name]
        return state and (state["checkedAt"] or state["lastError"]) and state

    state = until(checked, 300)
    assert (state["lastError"], state["skippedCalls"]) == (None, 0)
