"""Finds card numbers, phone numbers and national ids, however their digits are grouped or spelled."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise

_WORDS = dict(zip("zero one two three four five six seven eight nine oh".split(), "01234567890", strict=True))  # noqa: SIM905
DIGIT_WORDS = "|".join(_WORDS)
_INITIALS = "".join(word[0] for word in _WORDS)
_GROUP = rf"[0-9]+|(?a:{DIGIT_WORDS})\b"  # ASCII, or a long s would pass for the one in "six"
_GROUPS = re.compile(_GROUP, re.IGNORECASE)
# Starts at a word's start, which in text that is still JSON-escaped may be just after a "\n".
_RUN = re.compile(
    rf"(?=[0-9+({_INITIALS}])"  # changes no match, but rules out most places at a glance
    rf"(?:(?<![^\W_])(?<![0-9][.:])|(?<=\\[nrt])|(?<=[\u3040-\u9fff]))\+?\(?(?:{_GROUP})"
    rf"(?:(?:[-.\u2010-\u2015\s()]|, ){{1,3}}(?:{_GROUP}))*+",
    re.IGNORECASE,
)
_LETTER = re.compile("[A-Za-z]")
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
        groups: Iterator[re.Match[str]] = _GROUPS.finditer(text, *run.span())
        if _LETTER.match(text, run.end()):  # the last group starts a word, as in "3rd"
            groups = (group for group, _ in pairwise(groups))
        is_id = bool(_ID_CONTEXT.search(context + text[max(0, run.start() - 50) : run.start()]))
        yield from _find_in_run(run, groups, regions, is_id)


def _find_in_run(
    run: re.Match[str], groups: Iterator[re.Match[str]], regions: tuple[str, ...], is_id: bool
) -> Iterator[Found]:
    """A run can hold more than the number, as when a card's expiry follows it. The longest reading wins."""
    ahead: list[re.Match[str]] = []
    digits: list[str] = []
    first, plus = True, run.string.startswith("+", run.start())
    while True:
        # A run can be megabytes long, so only as much is held as one number can span, and one group more.
        for group in islice(groups, _MOST_DIGITS + 1 - len(ahead)):
            ahead.append(group)
            digits.append(_WORDS.get(group[0].lower(), group[0]))
        if not ahead:
            return
        for count in range(min(len(ahead), _MOST_DIGITS), 0, -1):
            whole = first and count == len(ahead)
            if found := _classify(digits[:count], regions, plus and first, is_id and first, whole):
                yield Found(run.start() if first else ahead[0].start(), ahead[count - 1].end(), *found)
                break
        del ahead[:count], digits[:count]
        first = False


def _classify(
    groups: list[str], regions: tuple[str, ...], plus: bool, is_id: bool, whole: bool
) -> tuple[str, str] | None:
    number = "".join(groups)
    if not _FEWEST_DIGITS <= len(number) <= _MOST_DIGITS:
        return None
    shape = tuple(map(len, groups))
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
        if phonenumbers.is_valid_number(parsed):
            as_dialled = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL)
            if len(number) >= sum(map(str.isdigit, as_dialled)):  # with the leading 0, where one is dialled
                return written
        if written_as_phone and phonenumbers.is_possible_number(parsed):
            possible = possible or written
    return possible
