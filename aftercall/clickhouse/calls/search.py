"""The condition that a search puts on a row of `sessions`."""

import re

from aftercall.clickhouse.engine.params import Params

# A shorter start would match ids by chance, whenever a short word is searched for.
_SHORTEST_ID_START = 4
_SEARCHED = ("turns.text", "turns.tool_arguments", "turns.tool_name")
# Each mark is found by any other of its group, since speech recognizers and keyboards differ.
_ALIKE = ("'\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}\N{MODIFIER LETTER APOSTROPHE}", '"“”')
_LOOSE = re.compile(rf"(\s+|[{''.join(_ALIKE)}])")


def matches(search: str, bind: Params) -> str:
    """By the id, the start of the id, or a phrase in one turn, whatever its case, spacing and style of quotes."""
    is_long = len(search) >= _SHORTEST_ID_START
    by_id = f"startsWith(lower(id), lower({bind(search)}))" if is_long else f"id = {bind(search)}"
    has_phrase = _has_phrase(search, bind)
    return " OR ".join([by_id, *(f"arrayExists(text -> {has_phrase}, {column})" for column in _SEARCHED)])


def _has_phrase(search: str, bind: Params) -> str:
    """A condition on `text`."""
    parts = _LOOSE.split(search)
    words, pattern = parts[::2], "".join(map(_pattern, parts))
    # Lowering ASCII alone is far quicker.
    if all(map(str.isascii, words)):
        return f"match(lower(text), {bind(''.join(_pattern(part.lower()) for part in parts))})"
    has_longest_word = f"positionCaseInsensitiveUTF8(text, {bind(max(words, key=len))}) > 0"
    return f"{has_longest_word} AND match(text, {bind(f'(?i){pattern}')})"


def _pattern(part: str) -> str:
    if part.isspace():
        return r"[\s\pZ]+"
    return next((f"[{marks}]" for marks in _ALIKE if part in set(marks)), re.escape(part))
