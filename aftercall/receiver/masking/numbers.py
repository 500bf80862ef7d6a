"""Finds card numbers, phone numbers and national ids, however their digits are grouped or spelled."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

_WORDS = dict(zip("zero one two three four five six seven eight nine oh".split(), "01234567890", strict=True))  # noqa: SIM905
DIGIT_WORDS = "|".join(_WORDS)
_GROUP = rf"[0-9]+|(?:{DIGIT_WORDS})\b"
_GROUPS = re.compile(_GROUP, re.IGNORECASE)
# Starts at a word's start, which in text that is still JSON-escaped may be just after a "\n".
_RUN = re.compile(
    rf"(?:(?<![^\W_])(?<![0-9][.:])|(?<=\\[nrt])|(?<=[\u3040-\u9fff]))\+?\(?(?:{_GROUP})"
    rf"(?:(?:[-.\u2010-\u2015\s()]|, ){{1,3}}(?:{_GROUP}))*+",
    re.IGNORECASE,
)
_NOT_PERSONAL = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d)?|\d\d?[-.]\d\d?[-.]\d{4}|\d+\.\d+|(?:\d{1,3}\.){3}\d{1,3}")
_ID_CONTEXT = re.compile(r"(?:\bssn|social|\bsin\b|national|aadhaar|\bcpf|tax.?id)\D{0,40}\Z", re.IGNORECASE)
_ID_SHAPES = {(3, 2, 4), (3, 3, 3, 2), (4, 4, 4)}  # United States, Brazil, India
_CARD_SHAPES = {(4, 4, 4, 4), (4, 6, 5)}
_FEWEST_DIGITS, _MOST_DIGITS = 7, 19


@dataclass(frozen=True, slots=True)
class Found:
    start: int
    end: int
    kind: str
    value: str
    """The same however it was written."""


def find_numbers(text: str, regions: tuple[str, ...], context: str = "") -> Iterator[Found]:
    """`context` is what came before the text, such as the name of its field."""
    for run in _RUN.finditer(text):
        if len(run[0]) < _FEWEST_DIGITS or _NOT_PERSONAL.fullmatch(run[0]):
            continue
        groups = list(_GROUPS.finditer(text, *run.span()))
        if re.match(r"[A-Za-z]", text[run.end() : run.end() + 1]):  # the last group starts a word, as in "3rd"
            groups.pop()
        is_id = bool(_ID_CONTEXT.search(context + text[max(0, run.start() - 50) : run.start()]))
        yield from _find_in_run(run, groups, regions, is_id)


def _find_in_run(
    run: re.Match[str], groups: list[re.Match[str]], regions: tuple[str, ...], is_id: bool
) -> Iterator[Found]:
    """A run can hold more than the number, as when a card's expiry follows it. The longest reading wins."""
    digits = [_WORDS.get(group[0].lower(), group[0]) for group in groups]
    first = 0
    while first < len(groups):
        plus = first == 0 and run[0].startswith("+")
        for last in range(min(len(groups), first + _MOST_DIGITS), first, -1):
            whole = first == 0 and last == len(groups)
            if found := _classify(tuple(digits[first:last]), regions, plus, is_id and first == 0, whole):
                yield Found(run.start() if first == 0 else groups[first].start(), groups[last - 1].end(), *found)
                first = last - 1
                break
        first += 1


def _classify(
    groups: tuple[str, ...], regions: tuple[str, ...], plus: bool, is_id: bool, whole: bool
) -> tuple[str, str] | None:
    number, shape = "".join(groups), tuple(map(len, groups))
    if not _FEWEST_DIGITS <= len(number) <= _MOST_DIGITS:
        return None
    if not plus:
        # Grouped like a card, it is one even with a digit misheard.
        if number[0] in "23456" and (shape in _CARD_SHAPES or (_is_card_length(number, whole) and _luhn(number))):
            return "CARD", number
        if is_id and len(number) in (9, 11, 12) and whole:
            return "ID", number
        if shape == (3, 2, 4) or (whole and (shape in _ID_SHAPES or (shape == (3, 3, 3) and _luhn(number)))):
            return "ID", number
    # Any ten digits picked from a list of small numbers might pass for a phone number.
    if not whole and not plus and max(shape) < 3:
        return None
    written_as_phone = plus or shape in ((3, 3, 4), (1, 3, 3, 4)) or (whole and (shape == (3, 4) or max(shape) == 1))
    phone = _phone("+" * plus + number, regions, written_as_phone)
    return ("PHONE", phone) if phone else None


def _is_card_length(number: str, whole: bool) -> bool:
    """One in ten numbers passes the checksum, so part of a longer run must have a common length."""
    return len(number) >= 13 if whole else len(number) == (15 if number[0] == "3" else 16)


def _luhn(number: Sequence[str]) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number)))
    return sum(value - 9 * (value > 9) for value in doubled) % 10 == 0


@lru_cache(maxsize=4096)
def _phone(number: str, regions: tuple[str, ...], written_as_phone: bool) -> str | None:
    import phonenumbers

    possible = None
    for region in regions:
        try:
            parsed = phonenumbers.parse(number, region)
        except phonenumbers.NumberParseException:
            continue
        written = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.E164)
        as_dialled = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL)
        complete = len(number) >= sum(map(str.isdigit, as_dialled))  # with the leading 0, where one is dialled
        if complete and phonenumbers.is_valid_number(parsed):
            return written
        if written_as_phone and phonenumbers.is_possible_number(parsed):
            possible = possible or written
    return possible
