"""When two rows have the same key, the one with the higher version is kept."""

from collections.abc import Iterator
from itertools import count

BELOW_EVERY_LEADER = 0
"""For work that the API asks of the leader."""
ABOVE_EVERY_LEADER = (1 << 64) - 1
"""For what the API takes away, and no leader may bring back."""


def of_term(term: int) -> Iterator[int]:
    """The term is in the high bits, so a deposed leader's rows lose."""
    return count(term << 44)
