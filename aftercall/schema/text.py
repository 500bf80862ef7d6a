"""Words and numbers in messages."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that cannot steer a terminal, turn the text after it around, or make XML invalid."""
    return _CONTROL.sub(" ", text)


def counted(number: int, noun: str = "call") -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
