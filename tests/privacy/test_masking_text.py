import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.receiver.masking.text import Masker
from aftercall.schema.conversation import PLACEHOLDER

MASKER = Masker("key", ("US", "GB"))


def mask(text, key="text"):
    return MASKER.attribute(key, text)


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("CARD", ["4242424242424242", "4242 4242 4242 4242", "4242-4242-4242-4242", "four two " * 7 + "four two"]),
        ("CARD", ["3782 822463 10005", "378282246310005"]),
        ("CARD", ["4242 4242 4242 4243"]),
        ("PHONE", ["(415) 555-0132", "+1 415 555 0132", "4155550132", "415.555.0132", "1-415-555-0132"]),
        ("PHONE", ["4155550132", "four one five, five five five, oh one three two"]),
        ("PHONE", ["+44 20 7946 0958", "020 7946 0958"]),
        ("PHONE", ["+33 1 99 00 12 34", "+33199001234"]),
        ("EMAIL", ["O'Hare+cakes@Example.co.uk", "o'hare+cakes@example.co.uk"]),
        ("ID", ["123-45-6789", "123 45 6789"]),
        ("ID", ["AB 12 34 56 C", "AB123456C"]),
        ("ID", ["123.456.789-09"]),
    ],
)
def test_each_spelling_of_a_value_gets_the_same_placeholder(kind, spellings):
    (masked,) = {mask(f"It is {spelling}, thanks.") for spelling in spellings}

    assert PLACEHOLDER.sub("*", masked) == "It is *, thanks."
    assert f"[{kind}_" in masked


def test_other_values_and_other_stores_get_other_placeholders():
    assert mask("415-555-0132") != mask("415-555-0133")
    assert mask("415-555-0132") != Masker("another key", ("US",)).attribute("text", "415-555-0132")


def test_a_card_is_found_before_its_expiry_and_bare_digits_after_the_word_for_them():
    assert PLACEHOLDER.sub("*", mask("4242 4242 4242 4242 12 27")) == "* 12 27"
    assert mask("my social is 123456789") == f"my social is {mask('123-45-6789')}"


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-02T09:00:00.123456Z, or 2027-01-02 10:30, or 02.01.2027",
        "1,234,567.89 and 1234567.89",
        "1798861592.1380868 1798861586482 192.168.100.200",
        "order B-2048571, order 123456789",
        "123e4567-e89b-12d3-a456-426614174000",
        "10 20 30 40 50 60",
    ],
)
def test_dates_amounts_and_references_stay(text):
    assert mask(text) == text


def test_json_stays_json_and_names_stay_but_not_inside_a_tool_call():
    arguments = json.dumps({"account_id": "a@example.com", "card": 4242424242424242, "note": "x\n415-555-0132"})
    document = {"account_id": "a@example.com", "tags": ["goal:call:Ring 415-555-0132"], "arguments": arguments}

    masked = json.loads(mask(json.dumps(document), "metadata"))

    assert masked | {"arguments": arguments} == document
    assert [PLACEHOLDER.sub("*", value) for value in json.loads(masked["arguments"]).values()] == ["*", "*", "x\n*"]
    assert mask("+14155550132", "session.id") == "+14155550132"


@given(st.text(st.characters(codec="utf-8"), max_size=40), st.text('0123456789 -+().@a{}[]"', max_size=40))
def test_any_text_around_a_card_leaves_it_masked(before, after):
    assert "4242" not in mask(f"Said: {before} card 4242 4242 4242 4242 ok {after}").partition(" card ")[2][:14]


def test_numbers_are_found_anywhere_in_a_long_run_of_digits():
    filler = "10 " * 50

    assert PLACEHOLDER.sub("*", mask(f"{filler}4242 4242 4242 4242 {filler}")) == f"{filler}* {filler}"


def test_letters_that_only_fold_to_english_ones_are_no_digits():
    text = "4242 4242 4242 42 ſix fıve"

    assert mask(text).endswith("ſix fıve")


def test_json_too_deep_to_walk_is_masked_as_text():
    text = "415-555-0132"
    for _ in range(5):
        text = "[" * 190 + json.dumps(text) + "]" * 190

    assert "0132" not in mask(text)


def test_an_upload_is_masked_at_the_deepest_nesting_that_it_may_have():
    body = '{"chat_history":' + "[" * 201 + '"415-555-0132"' + "]" * 201 + "}"

    assert "0132" not in MASKER.report(body)
