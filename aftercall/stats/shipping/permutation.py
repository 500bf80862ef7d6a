"""The exact one-sided permutation test within groups.

If the versions are equal, any of a group's calls could as well have been the candidate's. The p-value is the share of
those choices, over all groups, that give the candidate a total as low as its own. For a rate, that is Fisher's test in
one group, and McNemar's exact test over pairs.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from math import ceil, lgamma
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aftercall.stats.shipping.groups import Group

_MOST_STEPS = 20
# Counting a group's choices of scores takes time in the square of its smaller side.
_MOST_CHOSEN = 40
_NEGLIGIBLE = 1e-18


class _Totals(NamedTuple):
    """The chance of each whole number from `lowest` up."""

    lowest: int
    chances: NDArray[np.float64]


def p_worse(groups: Sequence[Group]) -> float:
    """Each group needs calls on both sides."""
    steps = _as_steps({value for group in groups for value in group.baseline + group.candidate})
    top, totals_of = max(steps.values(), default=0), cache(_totals)
    observed, parts = 0, []
    for group in groups:
        chosen, others = ([steps[value] for value in side] for side in (group.candidate, group.baseline))
        if len(chosen) > len(others):
            # The smaller side is quicker to count, and a high baseline says the same as a low candidate.
            chosen, others = [top - step for step in others], [top - step for step in chosen]
        for some, rest in _blocks(chosen, others):
            if len({*some, *rest}) > 1:
                observed += sum(some)
                parts.append(totals_of(tuple(sorted(some + rest)), len(some)))
    if not parts:
        return 1.0
    lowest, chances = _added(parts)
    return min(1.0, float(chances[: max(0, observed - lowest + 1)].sum()))


def _as_steps(values: set[float]) -> dict[float, int]:
    """On the coarsest even grid that holds them all, or else rounded. That ignores sides, so the test stays exact."""
    if len(values) < 2:
        return dict.fromkeys(values, 0)
    found = np.array([*values])
    shares = (found - found.min()) / np.ptp(found)
    fitting = (
        count for count in range(1, _MOST_STEPS) if np.abs(shares * count - np.rint(shares * count)).max() < 1e-6
    )
    return dict(zip(values, np.rint(shares * next(fitting, _MOST_STEPS)).astype(int).tolist(), strict=True))


def _blocks(chosen: list[int], others: list[int]) -> Iterator[tuple[list[int], list[int]]]:
    """A large group of scores is dealt at random into smaller ones, which is still exact and costs little power."""
    if len(chosen) <= _MOST_CHOSEN or len({*chosen, *others}) <= 2:
        yield chosen, others
        return
    random, count = Random(0), ceil(len(chosen) / _MOST_CHOSEN)
    chosen, others = (random.sample(sorted(side), len(side)) for side in (chosen, others))
    yield from ((chosen[start::count], others[start::count]) for start in range(count))


def _totals(pool: tuple[int, ...], count: int) -> _Totals:
    """Of `count` values that are drawn from a sorted pool."""
    low, width = pool[0], pool[-1] - pool[0]
    highs, lows = pool.count(pool[-1]), pool.count(low)
    if highs + lows == len(pool):
        ways = np.zeros(count * width + 1)
        drawn = range(max(0, count - lows), min(count, highs) + 1)
        logs = np.array([_log_choices(highs, high) + _log_choices(lows, count - high) for high in drawn])
        ways[np.array(drawn) * width] = np.exp(logs - logs.max())
    else:
        by_count = np.zeros((count + 1, count * width + 1))
        by_count[0, 0] = 1
        for step in pool:
            by_count[1:, step - low :] += by_count[:-1, : by_count.shape[1] - step + low]
        ways = by_count[count]
    return _Totals(count * low, ways / ways.sum())


def _log_choices(among: int, count: int) -> float:
    return lgamma(among + 1) - lgamma(count + 1) - lgamma(among - count + 1)


def _added(parts: Sequence[_Totals]) -> _Totals:
    """Adding by halves, and dropping the far tails, keeps the time in step with the number of calls."""
    if len(parts) == 1:
        return parts[0]
    left, right = _added(parts[: len(parts) // 2]), _added(parts[len(parts) // 2 :])
    chances = np.convolve(left.chances, right.chances).astype(np.float64, copy=False)
    kept = np.flatnonzero(chances > _NEGLIGIBLE)
    return _Totals(left.lowest + right.lowest + int(kept[0]), chances[kept[0] : kept[-1] + 1])
