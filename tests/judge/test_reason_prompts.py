import json

import pytest

from aftercall.judge.errors import BadAnswer
from aftercall.judge.reason_prompts import read_names
from aftercall.schema.features.reasons import Reason

LINES = ["The card that ends in 4111 was declined.", "Caller hung up"]


def answer(*reasons):
    return json.dumps({"reasons": [{"name": name, "description": description} for name, description in reasons]})


def test_a_calls_own_line_is_not_kept_as_a_name_or_a_description():
    text = answer((LINES[0], "Cards."), ("Card declined", f"As in: {LINES[0].upper()}"), (LINES[1], "They left."))

    assert read_names(text, LINES) == (Reason("Card declined", ""), Reason("Caller hung up", "They left."))


def test_names_are_distinct_and_at_most_eight():
    text = answer(("Other", ""), ("Cause 0", ""), (" cause\n0", ""), *((f"Cause {n}", "") for n in range(1, 12)))

    assert [reason.name for reason in read_names(text, LINES)] == [f"Cause {n}" for n in range(8)]


@pytest.mark.parametrize(
    "text", ['{"reasons": []}', '{"reasons": ["Cards"]}', answer((" ", "")), answer((LINES[0], ""))]
)
def test_an_answer_with_no_usable_name_is_refused(text):
    with pytest.raises(BadAnswer):
        read_names(text, LINES)
