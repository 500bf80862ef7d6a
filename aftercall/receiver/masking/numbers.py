"""Decides which runs of digits, or which parts of them, are card numbers, phone numbers and national ids."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, count, pairwise
from operator import add

from aftercall.receiver.masking.cues import NOT_PERSONAL, REACH, Cue, cue_in, has_unit
from aftercall.receiver.masking.phones import read_phone
from aftercall.receiver.masking.speech import FEWEST_DIGITS, MOST_DIGITS, Run, next_run

Value = tuple[str, str]
"""A kind, and digits that are the same however they were written."""
Part = tuple[int, int, Value]
"""Where a value starts and stops."""
Shape = tuple[int, ...]
"""The length of each group."""

_LONGEST_PHONE = 17  # with the prefix for calling abroad
_CARD_STARTS = ("2", "3", "4", "5", "6")
_AMEX_STARTS = ("34", "37")
_CARD_SHAPES = {(4, 4, 4, 4), (4, 6, 5)}
_PHONE_SHAPES = {(3, 3, 4), (1, 3, 3, 4), (3, 3, 2, 2)}
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")
_ROUND_ENDINGS = ("0", "15", "25", "45", "75", "49", "95", "99")
_TIMESTAMP = re.compile(r"1\d{9}(?:\d{3})?")
_GAPS = re.compile("[ ,~-]")
# Groupings that mark a number out from the digits around it. They are matched against a run's groups and gaps.
_SHAPES = re.compile(
    r"(?<!\d)(?=(\d{4}(?:\D\d{4}){3}|\d{4}\D\d{6}\D\d{5}|\d{8}\D\d{8}|\d{9,19}"
    r"|(?:1[ -])?\d{3}[ ~-]\d{3}[ ~-]?\d{4}|\d{3}[ -]\d\d[ -]\d{4}|\d{3}-\d{4}"
    r"|0[1-9]\d{1,3}[ -]\d{3,4}[ -]?\d{3,4})(?!\d))"
)
# More digits than a card with its expiry and code, said twice, are a table.
_MOST_DIGITS_SAID = 48


def find_numbers(text: str, regions: tuple[str, ...], field_cue: Cue) -> Iterator[Part]:
    """In order. `field_cue` is what the name of the text's field says about it."""
    text = text.replace("İ", "I").lower()  # the one letter that would grow, and shift every position after it
    cue, read_to, done, position = field_cue, 0, 0, 0
    while run := next_run(text, position):
        # No word is read twice. In "555-0132 or 555-0133", the second number takes the cue of the first.
        if run.start - read_to > (len(" or on ") if read_to else 0):
            own_cue = cue_in(text[max(read_to, run.start - REACH) : run.start])
            cue = own_cue or ("" if field_cue in NOT_PERSONAL else field_cue)
        read_to = run.end
        for first, stop, value in _parts(run, "quantity" if has_unit(text, run.end) else cue, regions):
            start, end = run.span(first, stop)
            if start >= done:
                yield start, end, value
                done = end
        position = max(done, run.next_start)


def _parts(run: Run, cue: Cue, regions: tuple[str, ...]) -> list[Part]:
    """A run can hold more than the number, as when a card's expiry follows it."""
    groups, digits = run.groups, "".join(run.groups)
    if len(digits) <= MOST_DIGITS and (value := _read(groups, run.gaps, run.plus, run.spelled, cue, regions)):
        return [(0, len(groups), value)]
    parts: list[Part] = []
    if len(groups) > 1 and len(digits) > FEWEST_DIGITS:
        if len(digits) <= _MOST_DIGITS_SAID and not run.plus and not run.spelled:
            parts = [*_by_shape(run, cue, regions)] or _at_the_ends(run, digits, cue, regions)
        else:
            parts = sorted([*_at_the_ends(run, digits, cue, regions), *_by_shape(run, cue, regions)], key=_leftmost)
    if not parts and (value := _by_cue(run, digits, cue, regions)):
        return [(0, len(groups), value)]
    return parts


def _leftmost(part: Part) -> tuple[int, int]:
    return part[0], -part[1]


def _read(groups: list[str], gaps: str, plus: bool, spelled: bool, cue: Cue, regions: tuple[str, ...]) -> Value | None:
    """What these groups are as a whole."""
    digits, shape = "".join(groups), tuple(map(len, groups))
    if plus:
        number, valid = read_phone(digits, True, regions)
        return ("PHONE", number) if valid or (number and cue != "quantity" and "," not in gaps) else None
    if len(digits) >= 13 and digits.startswith(_CARD_STARTS) and _is_card(digits, groups, shape, gaps, spelled, cue):
        return "CARD", digits
    if len(digits) in (9, 11, 12) and _is_id(digits, groups, shape, gaps, cue):
        return "ID", digits
    if _rules_out_phone(digits, groups, shape, gaps, spelled, cue):
        return None
    number, in_use = read_phone(digits, False, regions)
    is_phone = in_use or (number and _looks_like_phone(digits, groups, shape, gaps, spelled, cue))
    return ("PHONE", number) if is_phone else None


def _rules_out_phone(digits: str, groups: list[str], shape: Shape, gaps: str, spelled: bool, cue: Cue) -> bool:
    if len(digits) > _LONGEST_PHONE:
        return True
    if shape == (3, 4) and _is_range(groups[0], groups[1], cue):
        return True
    if cue == "PHONE" or (shape in _PHONE_SHAPES and not gaps.strip("-")):
        return False
    if cue in NOT_PERSONAL and (shape not in _PHONE_SHAPES or cue == "quantity"):
        return True
    # Between commas, only words, single digits, a phone's groups or a leading zero tell a number from a list.
    is_read_out = spelled or max(shape) == 1 or shape in _PHONE_SHAPES or digits[0] == "0"
    return _is_series(groups) or ("," in gaps and (_all_round(groups) or not is_read_out))


def _looks_like_phone(digits: str, groups: list[str], shape: Shape, gaps: str, spelled: bool, cue: Cue) -> bool:
    """Enough to be one though no such number is in use, as when a digit was misheard."""
    if shape in _PHONE_SHAPES and not gaps.strip("-"):
        return True
    if shape == (3, 4):
        return cue == "PHONE" or (gaps != "," and digits[0] > "1")
    has_prefix = digits[0] == "0" and len(digits) >= 10 and len(groups) > 1 and "," not in gaps
    is_like = (
        max(shape) == 1 or (spelled and len(digits) >= 9 and len(groups) > 2) or shape in _PHONE_SHAPES or has_prefix
    )
    return is_like and cue not in NOT_PERSONAL and not _all_round(groups)


def _is_card(digits: str, groups: list[str], shape: Shape, gaps: str, spelled: bool, cue: Cue) -> bool:
    usual_length = len(digits) == (15 if digits.startswith(_AMEX_STARTS) else 16)
    if cue == "CARD":
        return usual_length or shape in _CARD_SHAPES or _luhn(digits)
    if not _luhn(digits):
        # Grouped or said like a card, it is one even with a digit misheard.
        like_card = (shape in _CARD_SHAPES and "," not in gaps) or (usual_length and (spelled or max(shape) == 1))
        return like_card and cue not in NOT_PERSONAL and not _is_list(groups)
    if len(groups) == 1:
        return usual_length or cue not in NOT_PERSONAL
    # One in ten lists passes the checksum.
    if _is_series(groups) or _are_years(groups) or ("," in gaps and (cue in NOT_PERSONAL or _all_round(groups))):
        return False
    if "," in gaps and not spelled and max(shape) > 1:
        return usual_length and (shape in _CARD_SHAPES or set(shape) <= {2, 4, 8})
    return usual_length or (cue not in NOT_PERSONAL and (spelled or max(shape) == 1 or shape[0] == 4))


def _is_id(digits: str, groups: list[str], shape: Shape, gaps: str, cue: Cue) -> bool:
    if cue == "ID" or (shape == (3, 2, 4) and ("," not in gaps or not cue)):  # United States
        return True
    if cue or "," in gaps:
        return False
    brazil, canada, india = shape == (3, 3, 3, 2), shape == (3, 3, 3), shape == (4, 4, 4) and digits[0] != "0"
    return (brazil and gaps == "---") or ((brazil or india or (canada and _luhn(digits))) and not _is_list(groups))


def _by_shape(run: Run, cue: Cue, regions: tuple[str, ...]) -> Iterator[Part]:
    groups, gaps = run.groups, run.gaps
    if max(map(len, groups)) < 3:
        return
    written = "".join(map(add, groups, gaps + " "))
    starts: list[int] = []
    stop = 0
    for found in _SHAPES.finditer(written):
        starts = starts or [*accumulate((len(group) + 1 for group in groups), initial=0)]
        if (first := bisect_left(starts, found.start())) < stop:
            continue
        inside = _GAPS.split(found[1])
        end = first + len(inside)
        if len(inside) == len(groups) or (len(inside) == 4 and len(inside[0]) == 4 and not _stands_out(run, first)):
            continue
        if len(inside) == 2 and "-" in gaps[max(0, first - 1) : first] + gaps[end - 1 : end]:
            continue  # it is the middle of a longer code
        if value := _read(inside, gaps[first : end - 1], False, run.spelled, cue, regions):
            yield first, (stop := end), value


def _stands_out(run: Run, first: int) -> bool:
    """Four groups of four in a longer run are a card only if they pass the checksum, or the run says they belong."""
    before, inside, after = run.gaps[max(0, first - 1) : first], run.gaps[first : first + 3], run.gaps[first + 3 :][:1]
    if "," not in inside and inside[0] not in before + after:
        return True
    return ("," not in inside or len(run.groups) <= 8) and _luhn("".join(run.groups[first : first + 4]))


def _at_the_ends(run: Run, digits: str, cue: Cue, regions: tuple[str, ...]) -> list[Part]:
    """Digits that are read out have no shape, but other words run into them: "six seven one, one moment"."""
    groups, total = run.groups, len(digits)
    is_read_out = run.spelled or total == len(groups)
    if not run.plus and (cue in NOT_PERSONAL or not (is_read_out or cue) or _is_list(groups)):
        return []
    if not (run.plus or run.spelled or cue) and total > _MOST_DIGITS_SAID:
        return []
    group_at = dict(zip(accumulate(map(len, groups), initial=0), count()))

    def first_of(places: Iterable[tuple[int, int]]) -> Part | None:
        for start, end in places:
            is_whole_groups = start in group_at and end in group_at and end - start < total
            if is_whole_groups and (value := _checked(digits[start:end], run.plus and not start, cue, regions)):
                return start, end, value
        return None

    lengths = (9,) if cue == "ID" else (16, 15) if cue == "CARD" else (16, 15, 11, 10)
    last = None if run.plus else first_of((total - length, total) for length in lengths)
    if last and 0 < last[0] < total / 2 and digits.startswith(digits[: last[0]], last[0]):
        return [(0, len(groups), last[2])]  # the speaker broke off and began again
    found: list[Part] = []
    done = 0
    while part := first_of((done, done + n) for n in (range(15, 7, -1) if run.plus and not done else lengths)):
        found.append(part)
        done = part[1]
    if last and last[0] >= done:
        found.append(last)
    left = total - sum(end - start for start, end, _ in found)
    # So many digits that are read out and fit nothing are likely a misheard number.
    is_misheard = is_read_out and not run.plus and left > FEWEST_DIGITS and total <= _MOST_DIGITS_SAID
    if is_misheard and (found or (run.spelled and total >= 15)):
        return [(0, len(groups), ("PHONE" if cue == "PHONE" else "CARD", digits))]
    return [(group_at[start], group_at[end], value) for start, end, value in found]


def _checked(digits: str, plus: bool, cue: Cue, regions: tuple[str, ...]) -> Value | None:
    """Goes by the digits alone, for a part of a run."""
    if not plus and cue == "ID":
        return "ID", digits
    if not plus and len(digits) >= 15:
        is_card = digits.startswith(_AMEX_STARTS if len(digits) == 15 else _CARD_STARTS) and _luhn(digits)
        return ("CARD", digits) if is_card else None
    number, in_use = read_phone(digits, plus, regions)
    return ("PHONE", number) if in_use else None


def _by_cue(run: Run, digits: str, cue: Cue, regions: tuple[str, ...]) -> Value | None:
    """A number that is called a card or a phone number is one, even with a digit lost or from another country."""
    if run.plus and len(digits) >= 10 and not cue:
        cue = "PHONE"
    if cue == "CARD":
        fits = 12 <= len(digits) <= _MOST_DIGITS_SAID
    else:
        fits = cue == "PHONE" and len(digits) <= 15 and not _TIMESTAMP.fullmatch(run.groups[0])
    if not fits or _is_list(run.groups):
        return None
    return cue, (cue == "PHONE" and read_phone(digits, run.plus, regions)[0]) or digits


def _is_range(low: str, high: str, cue: Cue) -> bool:
    endings = ("00", "30") if cue == "PHONE" else _ROUND_ENDINGS
    return high[0] != "0" and low.endswith(endings) and high.endswith(endings)


def _is_list(groups: list[str]) -> bool:
    return _are_years(groups) or _all_round(groups) or _is_series(groups)


def _are_years(groups: list[str]) -> bool:
    return len(groups) > 2 and all(len(group) == 4 and "1900" < group < "2100" for group in groups)


def _all_round(groups: list[str]) -> bool:
    """As prices and times are. Single digits may be hours, as in "five, five thirty", unless three are in a row."""
    singles = rounds = 0
    for group in groups:
        if len(group) == 1 and singles < 2:
            singles += 1
        elif 1 < len(group) <= 5 and group.endswith(_ROUND_ENDINGS):
            singles, rounds = 0, rounds + 1
        else:
            return False
    return rounds >= 2


def _is_series(groups: list[str]) -> bool:
    """Counts up or down in equal steps, or is a long list in order."""
    if len(groups) < 3:
        return False
    steps = (after - before for before, after in pairwise(int(group[:MOST_DIGITS]) for group in groups))
    first = next(steps)
    if len(groups) >= 5 and groups[0][0] != "0":
        return all(step * first > 0 for step in steps)
    return first != 0 and all(step == first for step in steps)


def _luhn(digits: str) -> bool:
    codes = digits.encode()
    return (sum(codes[-1::-2]) + sum(codes[-2::-2].translate(_DOUBLED)) - ord("0") * len(codes)) % 10 == 0
