import json

import phonenumbers
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.receiver.masking.phones import read_phone
from aftercall.receiver.masking.rows import may_hold_any
from aftercall.receiver.masking.text import Masker
from aftercall.schema.calls.conversation import PLACEHOLDER
from benchmarks.masking import errors, sentences, unlabelled

MASKER = Masker("key", ("US", "GB"))


def mask(text, key="text"):
    return MASKER.attribute(key, text)


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("CARD", ["4242424242424242", "4242 4242 4242 4242", "4242-4242-4242-4242", "four two " * 7 + "four two"]),
        ("CARD", ["4242424242424242", "4242… 4242, um, 4242 dash 4242", "forty two, " * 7 + "forty-two"]),
        ("PHONE", ["4155550132", "four fifteen, triple five, oh one thirty two", "415, uh, double 5 5... 0132"]),
        ("PHONE", ["1-800-555-2000", "one eight hundred five five five two thousand"]),
        ("EMAIL", ["jane.doe@example.com", "Jane dot Doe at example dot com"]),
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


def test_placeholders_are_those_that_stores_already_hold():
    written = "4242 4242 4242 4242; or 415-555-0132; or 555-0132; or 020 7946 0958; or 123-45-6789; or a@example.com"

    assert PLACEHOLDER.findall(mask(written)) == [
        "[CARD_jahreb]",
        "[PHONE_bgkqga]",
        "[PHONE_japbfr]",
        "[PHONE_sampnq]",
        "[ID_mfchaa]",
        "[EMAIL_anrhqm]",
    ]


def test_the_sentences_that_were_tuned_on_come_out_right():
    assert [sentence for sentence in sentences("tuning") if any(errors(sentence))] == []


def is_searched(text):
    return may_hold_any(pa.array([text]))[0].as_py()


def test_a_span_is_searched_for_all_of_them_also_as_escaped_json():
    personal = [unlabelled(sentence) for sentence in sentences("tuning") if "«" in sentence]

    assert [text for text in personal if not (is_searched(text) and is_searched(json.dumps(text)))] == []


SAID = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
PAUSES = st.sampled_from([" ", ", ", "... ", "… ", ". ", " - ", ", um, ", " uh ", " dash ", "\n"])


@given(st.sampled_from(["4012888888881881", "378282246310005", "4155552671", "02079460958"]), st.data())
def test_any_way_of_reading_a_number_out_gives_its_placeholder(number, data):
    said = [data.draw(st.sampled_from([digit, SAID[int(digit)]])) + data.draw(PAUSES) for digit in number[:-1]]
    text = f"It is {''.join(said)}{number[-1]} thanks"

    assert mask(text) == mask(f"It is {number} thanks") != f"It is {number} thanks"
    assert is_searched(json.dumps(text))


@pytest.mark.parametrize("region", [*sorted(phonenumbers.SUPPORTED_REGIONS)[::7], "US", "GB", "AR", "BR", "IT", "IN"])
def test_phone_numbers_are_read_as_the_library_reads_them(region):
    examples = (phonenumbers.example_number_for_type(region, kind) for kind in phonenumbers.PhoneNumberType.values())
    for example in filter(None, examples):
        e164, national = (phonenumbers.format_number(example, style) for style in (0, 2))
        dialled = phonenumbers.normalize_digits_only(national)

        # Canada has a few numbers of 7 digits, which count as local ones.
        assert read_phone(e164[1:], True, ()) == (e164, not (e164.startswith("+1") and len(dialled) == 7))
        assert read_phone(dialled, False, (region,))[0] == phonenumbers.format_number(
            phonenumbers.parse(dialled, region), 0
        )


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


@pytest.mark.parametrize("groups", [50, 1_998, 5_000])
def test_numbers_are_found_anywhere_in_a_long_run_of_digits(groups):
    filler = "10 " * groups

    assert PLACEHOLDER.sub("*", mask(f"{filler}4242 4242 4242 4242 {filler}")) == f"{filler}* {filler}"


def test_every_number_of_a_long_run_is_found():
    assert set(mask("4242 4242 4242 4242. " * 2_000).split()) == {mask("4242424242424242") + "."}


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
