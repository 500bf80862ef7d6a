"""Every caller here is invented."""

import pytest

from aftercall.cli.shipping.copying import Original
from aftercall.schema.calls.conversation import Role, Turn

CALL = Original(
    [
        Turn(Role.ASSISTANT, "Hello. Am I speaking to Mr. Okonkwo? The line is bad."),
        Turn(Role.USER, "hi this is josé valderrama from little whinging and my kettle has been leaking since monday"),
        Turn(Role.USER, "Give my money back!"),
        Turn(Role.USER, "the order is four four one seven, and my number is four fifteen five five five oh one ninety"),
        Turn(
            Role.TOOL,
            '{"card":"4242 4242 4242 9876","name":"Zo\\u00eb","note":"The refund is due"}',
            "find",
            '"ab7k2q"',
        ),
        Turn(Role.USER, "我叫王小明，我的水壶从上周开始漏水"),
        Turn(Role.USER, "меня зовут Ольга"),
    ],
    labels=["Initech"],
)


@pytest.mark.parametrize(
    "text",
    [
        "You are Jose, and are annoyed.",
        "You are Mr. VALDERRAMA.",
        "Okonkwo is your name.",
        "You live in Little Whinging.",
        "You work at Initech.",
        "Your daughter Zoe ordered it.",
        "You say: My kettle has been leaking, since Monday.",
        'You shout "give my money back".',
        "Your order is #44-17.",
        "Your order is four, four, one, seven.",
        "Your card ends in 9876.",
        "Call (415) 555-0190.",
        "Your code is ab7k2q.",
        "You are 王小明.",
        "You are Ольга.",
    ],
)
def test_what_is_copied_is_found(text):
    assert CALL.copied_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "You are Tomas Lindqvist, a blunt man who speaks Spanish. The toaster from order 5823 broke on Monday.",
        "You want a refund. If the agent refuses, you ask for a manager two times.",
        "The refund is issued",
    ],
)
def test_an_invented_caller_passes(text):
    assert CALL.copied_in(text, details=["josé valderrama", "4417", "Tomas Lindqvist"]) == set()


def test_details_that_the_model_lists_count_in_any_letter_case():
    assert CALL.copied_in("you live in little whinging") == set()
    assert CALL.copied_in("you live in little whinging", details=["little whinging"]) == {"little whinging"}
