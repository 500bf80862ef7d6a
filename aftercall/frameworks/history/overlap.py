"""Where a model's input meets the transcript so far. Both are given as the text of their spoken messages."""

import re

from msgspec import Struct

_FURTHEST_REWIND = 8  # messages; a bound keeps the work on each input linear
_NOT_WORDS = re.compile(r"\W+")


class Overlap(Struct, frozen=True):
    """The transcript's first `kept` messages end just as the input's first `known` do."""

    kept: int
    known: int


def find_overlap(transcript: list[str], said: list[str], *, settled: int, resumes: bool) -> Overlap | None:
    """The overlap that leaves the least of the input new.

    It may pass over the transcript's last messages, back to the `settled` ones. An input that `resumes` after a tool's
    result is expected to say nothing new; any other is expected to end with a new message.
    """
    ends = range(len(transcript), max(settled - 1, len(transcript) - _FURTHEST_REWIND, 0), -1)
    if not ends or not said:
        return None
    if said[: len(transcript)] == transcript and len(said) <= len(transcript) + 1:
        return Overlap(len(transcript), len(transcript))

    def meets(kept: int, known: int) -> bool:
        if transcript[kept - 1] != said[known - 1]:
            return False
        # One equal message proves little, unless nothing comes before it or it is the request being worked on.
        return known == 1 or (resumes and known == len(said)) or (kept > 1 and transcript[kept - 2] == said[known - 2])

    if meets(len(transcript), len(said)):
        return Overlap(len(transcript), len(said))
    lengths = range(len(said), 0, -1) if resumes else [*range(len(said) - 1, 0, -1), len(said)]
    return next((Overlap(kept, known) for known in lengths for kept in ends if meets(kept, known)), None)


def letters(text: str) -> str:
    """Text without the spaces, punctuation and case that change on the way through speech synthesis."""
    return _NOT_WORDS.sub("", text).casefold() or text.strip()
