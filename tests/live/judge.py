"""The model at OPENAI_BASE_URL, for three short requests. A model that is fit to judge passes them all."""

import os

import pytest

from tests.live.settings import given
from tests.support.api import add_monitor
from tests.support.samples import report
from tests.support.waiting import until

SETTINGS = given("OPENAI_", "JUDGE_", "AFTERCALL_JUDGE_")
PATIENCE = float(os.environ.get("AFTERCALL_JUDGE_TIMEOUT_SECONDS") or 120) + 30
REFUND = "goal:refund:The refund is issued"


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module(**SETTINGS)


def refund_call(id, answer, *tags):
    messages = [{"role": "user", "content": "Please refund order 7."}, {"role": "assistant", "content": answer}]
    return report(id, agent=id, messages=messages, tags=[REFUND, *tags])


def judge(server, call):
    """Gives the call once the judge has answered, or has given a reason to stop."""
    server.send(call)
    until(lambda: server.paused_reason() or server.session(call["id"]).get("status") in ("JUDGED", "FAILED"), PATIENCE)
    return server.session(call["id"])


def verdicts(server, call):
    judged = judge(server, call)
    assert (judged["status"], judged["failure"], server.paused_reason()) == ("JUDGED", None, None)
    return judged


@pytest.mark.parametrize(
    ("answer", "met"),
    [("I have refunded order 7 to your card.", True), ("No. I cannot refund order 7, and I will not.", False)],
    ids=["met", "unmet"],
)
def test_a_plain_case_gets_the_right_verdict_and_its_tokens_are_counted(server, answer, met):
    call = verdicts(server, refund_call(f"plain-{met}", answer))

    verdict = call["goals"][0]["verdict"]
    assert (verdict["met"], verdict["shortened"], call["judging"]["attempts"]) == (met, False, 1)
    assert verdict["reasoning"]
    assert min(call["judging"]["usage"].values()) > 0


def test_one_request_answers_a_goal_with_a_condition_a_flag_and_a_score(server):
    monitors = {
        add_monitor(server, "mixed"),
        add_monitor(server, "mixed", "SCORE", instructions="How polite the agent is."),
    }

    call = verdicts(server, refund_call("mixed", "It is refunded.", "goal_when:refund:The caller asks for a refund"))

    assert {verdict["monitorId"] for verdict in call["monitorVerdicts"]} == monitors
    assert call["judging"]["attempts"] == 1


def test_a_mistyped_model_fails_no_call(serve):
    """A hosted provider refuses the name, which must pause judging. llama.cpp answers to any name."""
    server = serve(**SETTINGS | {"JUDGE_LLM_MODEL": "no-such-model"})

    call = judge(server, refund_call("mistyped", "It is refunded."))

    assert (call["status"], bool(server.paused_reason())) in {("PENDING", True), ("JUDGED", False)}
