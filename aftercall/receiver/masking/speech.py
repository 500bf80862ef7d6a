"""Finds runs of digits as people write and say them: in groups, as words, and with pauses and fillers between."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

FEWEST_DIGITS, MOST_DIGITS = 7, 19
# A run can be megabytes long, so it is read in stretches.
_GROUPS_AT_ONCE = 2_000

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_ZEROS = "zero|oh|nought|o"
_VALUES = {
    **dict.fromkeys(_ZEROS.split("|"), 0),
    **dict(zip(f"{_UNITS}|{_TEENS}|{_TENS}".split("|"), [*range(1, 20), *range(20, 100, 10)], strict=True)),
}
_REPEATS = {"double": 2, "triple": 3, "treble": 3, "quadruple": 4}
NUMBER_WORDS = "|".join([*_VALUES, *_REPEATS])

_DASH_WORDS = "dash|hyphen|dot|slash|space"
JOINING_WORDS = (
    f"{_DASH_WORDS}|u+[mh]+|e+r+m*|a+h+|e+h+|h+m+|m+|and|then|like|okay|ok|so|yeah|yes|right|sorry|wait|well|pause"
    "|inaudible|cough|coughs|followed by|you know|i mean|let me see|let['’]s see|let me check|hold on|hang on"
    "|it['’]s|it is|that['’]s|next|again|what was it|what is it|where was i|just a sec|just a second"
    "|bear with me|excuse me"
)

_BELOW_100 = rf"(?:(?:{_TENS})(?:[ -](?:{_UNITS})\b)?|{_TEENS}|{_UNITS})\b"
# "Eight hundred five five five" is 800 555, so a single digit joins a hundred only after "and".
_BELOW_1000 = rf"{_BELOW_100}(?: hundred\b(?: (?:and |(?={_TENS}|{_TEENS})){_BELOW_100})?)?"
_SPELLED = (
    rf"{_BELOW_1000}(?: thousand\b(?: (?:and |(?={_TENS}|{_TEENS}|(?:{_UNITS}) hundred)){_BELOW_1000})?)?"
    rf"|(?:{_ZEROS})\b(?!')|(?:{'|'.join(_REPEATS)})[ -](?:{_UNITS}|{_ZEROS}|[0-9])\b"
)
# Digits that start a word, as in "3rd", are no group, but an extension may follow them.
_GROUP = rf"(?:[0-9]++(?:(?![a-z])|(?=(?:x|ext)\.? ?[0-9]))|(?=[zotfsendq])(?:{_SPELLED}))"
_GAP = rf"(?:[-.,/;()\[\]\s\u2010-\u2015\u2026]|\\[nrt]|(?<![a-z])(?=[a-z])(?:{JOINING_WORDS})\b){{1,16}}+"
_OTHER_FIGURE = (
    r"(?=[0-9]{1,19}+[-./:,][0-9])(?:"
    r"[0-9]{4}[-/.][01]?[0-9][-/.][0-3]?[0-9]|[0-9]{1,2}[-./][0-9]{1,2}[-./](?:19|20)[0-9]{2}"  # a date
    r"|[0-9]{1,2}/[0-9]{1,2}(?:/[0-9]{2})?(?!/[0-9])"  # a short date, or a card's expiry
    r"|[0-9]{1,2}(?::[0-9]{2}){1,2}(?:\.[0-9]+)?"  # a time
    r"|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}(?:\.[0-9]+)?(?!,[0-9])"  # an amount
    r"|[1-9][0-9]{0,2}(?:\.[0-9]{3}){2,4}(?![-.][0-9])"  # the same with dots
    r"|(?<!\) )(?<!\+)[0-9]+\.[0-9]+(?!\.[0-9])"  # a decimal
    r"|(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?!\.[0-9])"  # an IP address
    r")(?![0-9])"
)
# Starts at a word's start, which in text that is still JSON-escaped may be just after a "\n".
_RUN = re.compile(
    r"(?=[0-9+(zotfsendqp])"  # changes no match, but rules out most places at a glance
    r"(?:(?<![^\W_])(?<![0-9][.:])|(?<=\\[nrt])|(?<=[\u3040-\u9fff]))"
    rf"(?:{_OTHER_FIGURE}|(\+ ?|plus |\(\+)?\(?"
    rf"({_GROUP}(?:{_GAP}(?:(?<=[0-9][-./])|(?!{_OTHER_FIGURE})){_GROUP}){{0,{_GROUPS_AT_ONCE - 1}}}+))"
)
# A group must start a word, or the "o" of "so" would be a zero.
_PIECES = re.compile(rf"(?:(?<![a-z])|(?<=\\[nrt]))({_GROUP})")
_DASH = re.compile(rf" ?(?:[-./()\u2010-\u2013]|\)[-.]|{_DASH_WORDS}) ?")
_LIST_GAP = re.compile(r"\s*(?:[,;\n]|\\n|,? and )\s*|\s{3,}|\t")


@dataclass(slots=True)
class Run:
    start: int
    end: int
    plus: bool
    groups: list[str]
    """Each as digits: "forty two" is one group, and so is "double five"."""
    gaps: str
    """What follows each group but the last: " " for a space, "-" for a dash, "," as in a list, "~" for a pause."""
    spelled: bool
    _pieces: list[str]
    _offsets: list[int] | None = None

    @property
    def next_start(self) -> int:
        """Where to read on. A run that was cut may have been cut inside a number."""
        count = len(self.groups)
        return self.end if count < _GROUPS_AT_ONCE else self.span(count - MOST_DIGITS, count)[0]

    def span(self, first: int, stop: int) -> tuple[int, int]:
        """Where those groups stand in the text."""
        if not first and stop == len(self.groups):
            return self.start, self.end
        if self._offsets is None:
            self._offsets = [*accumulate(map(len, self._pieces), initial=self.end - sum(map(len, self._pieces)))]
        return self._offsets[2 * first + 1] if first else self.start, self._offsets[2 * stop]


def next_run(text: str, position: int) -> Run | None:
    """The first with enough digits to be personal. The text is in lower case."""
    for found in _RUN.finditer(text, position):
        written = found[2]
        if not written or len(written) < FEWEST_DIGITS:
            continue
        if written.isdigit():
            return Run(*found.span(), bool(found[1]), [written], "", False, ["", written, ""])
        pieces = _PIECES.split(written)
        groups = pieces[1::2]
        if spelled := not "".join(groups).isdigit():
            groups = [group if group.isdigit() else _as_digits(group) for group in groups]
        if sum(map(len, groups)) >= FEWEST_DIGITS:
            return Run(*found.span(), bool(found[1]), groups, "".join(map(_gap, pieces[2:-1:2])), spelled, pieces)
    return None


@lru_cache(maxsize=4096)
def _gap(text: str) -> str:
    return " " if text == " " else "-" if _DASH.fullmatch(text) else "," if _LIST_GAP.fullmatch(text) else "~"


@lru_cache(maxsize=4096)
def _as_digits(spelled: str) -> str:
    words = spelled.replace("-", " ").split()
    if words[0] in _REPEATS:
        return str(_VALUES.get(words[1], words[1])) * _REPEATS[words[0]]
    thousands = rest = 0
    for word in words:
        if word == "thousand":
            thousands, rest = rest * 1000, 0
        else:
            rest = rest * 100 if word == "hundred" else rest + _VALUES.get(word, 0)
    return str(thousands + rest)
