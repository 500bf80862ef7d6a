"""Finds what a description has copied from its call: the caller's phrases, and names, codes and numbers. No I/O.

It cannot tell whether a story in other words still points to someone, so a person has to read the result too.
"""

import calendar
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from aftercall.receiver.masking.speech import next_run
from aftercall.schema.calls.conversation import Role, Turn

_WORDS_IN_A_PHRASE = 6
_WORDS_IN_A_SHORT_TURN = 4
_DIGITS_IN_A_NUMBER = 3
# Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SENTENCE_END = re.compile(r"(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)[.!?]\s|\n")
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_SPOKEN_DIGITS = {
    word: str(digit)
    for digit, word in enumerate(("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"))
}
_COMMON = """i you your the a an if when it they this that we my ai id ok am pm mr mrs ms dr english spanish french
    german italian portuguese dutch polish russian arabic hindi chinese mandarin japanese korean turkish"""
# These are written with a capital, and point to nobody.
_NOT_NAMES = frozenset(map(str.lower, (*_COMMON.split(), *calendar.day_name, *calendar.month_name)))


class Original:
    """What one call holds. `labels` are other texts about it, such as its dimensions."""

    def __init__(self, turns: Sequence[Turn], labels: Iterable[str] = ()) -> None:
        texts = [*(_unescaped(text) for turn in turns for text in (turn.text, turn.tool_arguments)), *labels]
        self._text = _joined(_words(" ".join(texts)))
        self._words = set(self._text.split())
        as_written = [word for text in texts for word in _WORD.findall(_plain(text))]
        inside = {word.casefold() for text in texts for word in _inside_sentences(text) if _is_name(word)}
        self._names = inside - {word for word in as_written if word.islower()}
        self._numbers = " ".join({number for text in texts for number in _numbers(text)})
        said = [_words(turn.text) for turn in turns if turn.role is Role.USER]
        self._phrases = {phrase for words in said for phrase in _phrases(words, _WORDS_IN_A_PHRASE)}
        self._phrases |= {
            " ".join(words) for words in said if _WORDS_IN_A_SHORT_TURN <= len(words) < _WORDS_IN_A_PHRASE
        }

    def copied_in(self, text: str, details: Iterable[str] = ()) -> set[str]:
        """`details` are what the model itself took to be the caller's. Those that the call really holds count too."""
        words = _words(text)
        lengths = range(_WORDS_IN_A_SHORT_TURN, _WORDS_IN_A_PHRASE + 1)
        found = {phrase for length in lengths for phrase in _phrases(words, length)} & self._phrases
        # Speech recognition often gives no capitals, so it is the description that shows what is a name.
        found |= {word for word in _inside_sentences(text) if _is_name(word) and word.casefold() in self._words}
        found |= {word for word in _WORD.findall(_plain(text)) if _is_name(word) and word.casefold() in self._names}
        found |= {number for number in _numbers(text) if self._has_number(number)}
        written = _joined(words)
        for detail in details:
            for part in (detail, *filter(_is_name, _WORD.findall(_plain(detail)))):
                if len(needle := _joined(_words(part))) > 3 and needle in written and needle in self._text:
                    found.add(part)
        return found

    def _has_number(self, number: str) -> bool:
        """Four digits or more count as a part of a longer number too, like the end of a card's."""
        return number in self._numbers if len(number) > _DIGITS_IN_A_NUMBER else f" {number} " in f" {self._numbers} "


def _unescaped(text: str) -> str:
    """A tool's payload is JSON, which may spell a name with escapes."""
    return _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)


def _plain(text: str) -> str:
    """Without accents."""
    return text if text.isascii() else "".join(c for c in unicodedata.normalize("NFKD", text) if not _is_mark(c))


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _words(text: str) -> list[str]:
    return _WORD.findall(_plain(text).casefold())


def _joined(words: Iterable[str]) -> str:
    return f" {' '.join(words)} "


def _phrases(words: Sequence[str], length: int) -> Iterator[str]:
    return (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))


def _inside_sentences(text: str) -> Iterator[str]:
    return (word for sentence in _SENTENCE_END.split(_plain(text)) for word in _WORD.findall(sentence)[1:])


def _is_name(word: str) -> bool:
    """It has a capital, is in a script that has none, or is a code of letters and digits."""
    if word.isdecimal() or word.casefold() in _NOT_NAMES or (len(word) == 1 and word.isascii()):
        return False
    return not word.islower() if word.isalpha() else len(word) > 4


def _numbers(text: str) -> Iterator[str]:
    """As digits, both whole and in the groups in which they were written or spoken."""
    words = (_SPOKEN_DIGITS.get(word, word) for word in re.findall(r"\d+|[^\W\d_]+", _plain(text).casefold()))
    for is_number, run in groupby(words, str.isdecimal):
        if is_number:
            groups = [*run]
            yield from (number for number in (*groups, "".join(groups)) if len(number) >= _DIGITS_IN_A_NUMBER)
    lowered, position = text.lower(), 0
    while spoken := next_run(lowered, position):
        position = spoken.end
        yield "".join(spoken.groups)
