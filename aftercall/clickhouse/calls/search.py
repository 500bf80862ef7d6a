"""The condition that a search puts on a row of `sessions`."""

import re

from aftercall.clickhouse.engine.literals import literal

# A shorter start would match ids by chance, whenever a short word is searched for.
_SHORTEST_ID_START = 4
_MOST_ID_STARTS = 16
# The index can find a part of a word only if the part is made of these.
_INDEXED = re.compile("[A-Za-z0-9]{3,}")
_MOST_WORDS = 4
_HOUR = "agent_id, toStartOfHour(started_at)"
_SEARCHED = ("turns.text", "turns.tool_arguments", "turns.tool_name")
# Each mark is found by any other of its group, since speech recognizers and keyboards differ.
_ALIKE = ("'\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}\N{MODIFIER LETTER APOSTROPHE}", '"“”')
_LOOSE = re.compile(rf"(\s+|[{''.join(_ALIKE)}])")


def matches(search: str, among: str) -> str:
    """By the id, the start of the id, or a phrase in one turn, whatever its case, spacing and style of quotes.

    `among` is a condition on the agent and the start, which only narrows the read.
    """
    is_long = len(search) >= _SHORTEST_ID_START
    by_id = f"startsWith(lower(id), lower({literal(search)}))" if is_long else f"id = {literal(search)}"
    has_phrase = _has_phrase(search)
    found = " OR ".join([by_id, *(f"arrayExists(text -> {has_phrase}, {column})" for column in _SEARCHED)])
    if not (words := sorted(set(_INDEXED.findall(search)), key=lambda word: (-len(word), word))[:_MOST_WORDS]):
        return found
    # The index finds the hours that may hold a match, and only those hours' transcripts are read.
    has_words = " AND ".join(f"spoken_words LIKE {literal(f'%{word.lower()}%')}" for word in words)
    id_starts = " OR ".join(f"startsWith(id, {literal(start)})" for start in _in_every_case(search))
    return f"""({_HOUR}) IN (
        SELECT DISTINCT {_HOUR} FROM sessions WHERE {among} AND {has_words}
        UNION ALL SELECT {_HOUR} FROM session_keys WHERE ({id_starts}) AND {by_id}
        SETTINGS text_index_like_min_pattern_length = 3
    ) AND ({found})"""


def _in_every_case(text: str) -> list[str]:
    """The start of the text with its first few letters in either case, so that a sorted table can look each one up."""
    starts = [""]
    for character in text:
        if len(starts) >= _MOST_ID_STARTS:
            break
        spellings = {character.lower(), character.upper()} if character.isascii() else {character}
        starts = [start + spelling for start in starts for spelling in sorted(spellings)]
    return starts


def _has_phrase(search: str) -> str:
    """A condition on `text`."""
    parts = _LOOSE.split(search)
    words, pattern = parts[::2], "".join(map(_pattern, parts))
    # Lowering ASCII alone is far quicker.
    if all(map(str.isascii, words)):
        return f"match(lower(text), {literal(''.join(_pattern(part.lower()) for part in parts))})"
    # This quick test does not know that a final sigma is a sigma.
    longest = max(re.split("[Σσς ]", " ".join(words)), key=len)
    has_longest_word = f"positionCaseInsensitiveUTF8(text, {literal(longest)}) > 0"
    return f"{has_longest_word} AND match(text, {literal(f'(?i){pattern}')})"


def _pattern(part: str) -> str:
    if part.isspace():
        return r"[\s\pZ]+"
    return next((f"[{marks}]" for marks in _ALIKE if part in set(marks)), re.escape(part))
