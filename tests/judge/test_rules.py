"""Each kind of rule, at its edges."""

from datetime import timedelta

import pytest

from aftercall.judge.rules import check
from aftercall.schema.calls.conversation import Conversation, Role, Turn
from aftercall.schema.features.monitors import Rule, RuleKind
from aftercall.schema.times import EPOCH

TURNS = (
    Turn(Role.USER, "I want a manager."),
    Turn(Role.TOOL, "manager not found", tool_name="transfer", tool_failed=True),
    Turn(Role.ASSISTANT, "No manager is", interrupted=True, latency_ms=2_500),
    Turn(Role.TOOL, "ok", tool_name="note"),
    Turn(Role.ASSISTANT, "Noted.", latency_ms=400),
)


def call(turns=TURNS, seconds=90):
    return Conversation(id="call", started_at=EPOCH, ended_at=EPOCH + timedelta(seconds=seconds), turns=turns)


@pytest.mark.parametrize(
    ("kind", "details", "flagged", "turns"),
    [
        ("PHRASE_SAID", {"phrases": ("lawyer", "manager")}, True, (1, 3)),
        ("PHRASE_SAID", {"phrases": ("manager",), "speaker": Role.USER}, True, (1,)),
        ("PHRASE_SAID", {"phrases": ("not found",)}, False, ()),
        ("TOOL_FAILED", {}, True, (2,)),
        ("TOOL_FAILED", {"tool_name": "note"}, False, ()),
        ("TOOL_NOT_CALLED", {"tool_name": "refund"}, True, ()),
        ("TOOL_NOT_CALLED", {"tool_name": "transfer"}, False, (2,)),
        ("DURATION_OVER", {"limit": 89.9}, True, ()),
        ("DURATION_OVER", {"limit": 90}, False, ()),
        ("INTERRUPTIONS_OVER", {"limit": 0}, True, (3,)),
        ("INTERRUPTIONS_OVER", {"limit": 1}, False, (3,)),
        ("LATENCY_OVER", {"limit": 2}, True, (3,)),
        ("LATENCY_OVER", {"limit": 2.5}, False, ()),
    ],
    ids=str,
)
def test_a_rule_points_at_the_turns_that_decide_it(kind, details, flagged, turns):
    finding = check(Rule(kind=RuleKind(kind), **details), call())

    assert (finding.flagged, finding.turns) == (flagged, turns)


@pytest.mark.parametrize("kind", [RuleKind.DURATION_OVER, RuleKind.LATENCY_OVER])
def test_what_was_not_measured_is_unknown_and_not_fine(kind):
    assert check(Rule(kind=kind, limit=1), call(TURNS[:1], seconds=0)).flagged is None


@pytest.mark.parametrize(
    ("phrase", "text", "said"),
    [
        ("sue", "There is an issue", False),
        ("sue", "I will SUE!", True),
        ("can't  help", "I can’t\nhelp", True),
        ("straße", "STRASSE 5", True),
        ("café", "cafe\u0301 noir", True),
        ("$5.00", "It is $5.00.", True),
        ("a.c", "abc", False),
        ("(", "Yes (no)", True),
        ("退款", "我要退款谢谢", True),
        ("VIP", "我是VIP客户", True),
        ("कम", "आपका कमाल", False),
        ("मत", "इसकी कीमत", False),
        ("पैसा", "मेरा पैसा दो", True),
        ("पैसा", "पैसावाला", False),
    ],
)
def test_a_phrase_is_whole_words_in_any_case_or_script(phrase, text, said):
    rule = Rule(kind=RuleKind.PHRASE_SAID, phrases=(phrase,))

    assert check(rule, call((Turn(Role.USER, text),))).flagged is said
