"""Tells each kind of mistake in a file once, however many entries have it."""

import re
from dataclasses import dataclass, field

_MOST_KINDS = 50
_PLACES_NAMED = 5
# Problems that differ only in a position, or in the keys that they quote, are one kind.
_DETAILS = re.compile(r"\d+|the keys '.*'")


@dataclass(slots=True)
class _Kind:
    problem: str
    places: list[str] = field(default_factory=list)
    count: int = 0

    def __str__(self) -> str:
        first, *others = self.places
        if not others:
            return f"{first}: {self.problem}"
        unnamed = self.count - len(self.places)
        rest = ", ".join(others) + f" and {unnamed:,} more" * bool(unnamed)
        return f"{first}: {self.problem.removesuffix('.')}. Likewise {rest}."


class Problems:
    def __init__(self) -> None:
        self.count = 0
        self._kinds: dict[str, _Kind] = {}
        self._last = ("", "")

    def add(self, where: str, problem: str) -> None:
        key = _DETAILS.sub("", problem)
        if (where, key) == self._last:  # an OTLP entry is sent in several parts
            return
        self._last = where, key
        if key not in self._kinds and len(self._kinds) >= _MOST_KINDS:
            key = ""
        kind = self._kinds.setdefault(key, _Kind(problem))
        self.count, kind.count = self.count + 1, kind.count + 1
        if kind.count <= _PLACES_NAMED:
            kind.places.append(where)

    def lines(self) -> list[str]:
        more = "More kinds of problem were found. Mend these first."
        return [str(kind) if key else more for key, kind in self._kinds.items()]
