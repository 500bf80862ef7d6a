"""Arms are not randomised, so a clear gap must survive a like-for-like comparison before it names a winner."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import erfc, sqrt
from operator import attrgetter

from aftercall.stats import trend
from aftercall.stats.cells import Cell, Counted, pool
from aftercall.stats.results import WithheldReason
from aftercall.stats.samples import Sample, Scale, paired_size
from aftercall.stats.sequential import ALPHA, Difference, difference

# The arms ran side by side if calls from the same hours carry at least this share of the evidence.
_SIDE_BY_SIDE_OVERLAP = 0.25

# Arm A's cells and arm B's, alike in some respect.
Stratum = tuple[list[Cell], list[Cell]]
_AnyStratum = tuple[Sequence[Counted], Sequence[Counted]]


@dataclass(frozen=True, slots=True)
class Check:
    """The gap tested again with one other explanation taken away."""

    reason: WithheldReason
    result: Difference | trend.Step | None
    """None when nothing is left to compare."""
    dimension: str = ""

    def upholds(self, raw: Difference) -> bool:
        return self.result is not None and self.result.confirms(raw)


@dataclass(frozen=True, slots=True)
class LikeForLike:
    before_after: bool
    """The arms mostly ran at different times."""
    checks: tuple[Check, ...]
    b_came_later: bool = False


def compares_agents(cells: Iterable[Cell]) -> bool:
    """True when both arms have judged calls and no agent has some in both."""
    agents: dict[str, set[str]] = {"A": set(), "B": set()}
    for cell in cells:
        agents[cell.arm].add(cell.agent)
    return all(agents.values()) and agents["A"].isdisjoint(agents["B"])


def like_for_like(cells: Sequence[Cell], scale: Scale, rows: int, agents_share_calls: bool = False) -> LikeForLike:
    """Compare the arms within each agent and judge, and within each day where they ran together."""
    if compares_agents(cells) and not agents_share_calls:
        return LikeForLike(before_after=False, checks=(Check(WithheldReason.DIFFERENT_AGENTS, None),))
    alike = ("judge",) if compares_agents(cells) else ("agent", "judge")
    concurrent = [stratum for stratum in _shared(cells, attrgetter(*alike, "day")) if _ran_together(*stratum)]
    if overlap(concurrent, cells) >= _SIDE_BY_SIDE_OVERLAP:
        check = Check(WithheldReason.CALL_MIX, difference(*balance(concurrent, scale), rows))
        return LikeForLike(before_after=False, checks=(check,))

    shared = _shared(cells, attrgetter(*alike))
    if not shared:
        return LikeForLike(before_after=True, checks=(Check(WithheldReason.NO_SHARED_JUDGE, None),))
    a, b = balance(shared, scale)
    days_a, days_b = _days(cells, scale)
    # The second check implies the first, which is here to tell the two reasons apart.
    checks = (
        Check(WithheldReason.CALL_MIX, difference(a, b, rows)),
        Check(WithheldReason.DAILY_SWINGS, difference(a, b, rows, daily_variance(cells, scale))),
        Check(WithheldReason.TREND, trend.step(days_a, days_b))
        if min(len(days_a), len(days_b)) >= trend.MIN_DAYS
        else Check(WithheldReason.TOO_FEW_DAYS, None),
    )
    return LikeForLike(before_after=True, checks=checks, b_came_later=trend.mean_day(days_b) >= trend.mean_day(days_a))


def failure_checks(a: Sample, b: Sample, failed_a: int, failed_b: int, rows: int) -> tuple[Check, ...]:
    """When the judge fails more often in one arm, assume that every failed call would have narrowed the gap."""
    if not _shares_differ(failed_a, a.count + failed_a, failed_b, b.count + failed_b):
        return ()
    return (Check(WithheldReason.JUDGE_FAILURES, _at_worst(a, b, failed_a, failed_b, rows)),)


def condition_checks(a: Sample, b: Sample, skipped_a: int, skipped_b: int, rows: int) -> tuple[Check, ...]:
    """When a condition holds more often in one arm, the other gets the calls that it lacks, all narrowing the gap."""
    all_a, all_b = a.count + skipped_a, b.count + skipped_b
    if not _shares_differ(skipped_a, all_a, skipped_b, all_b):
        return ()
    share = max(a.count / all_a, b.count / all_b)
    filled = _at_worst(a, b, share * all_a - a.count, share * all_b - b.count, rows)
    return (Check(WithheldReason.CONDITION_SHARE, filled),)


def _at_worst(a: Sample, b: Sample, more_a: float, more_b: float, rows: int) -> Difference:
    fill_a, fill_b = (1, 0) if b.mean > a.mean else (0, 1)
    return difference(a + Sample.of(more_a, fill_a), b + Sample.of(more_b, fill_b), rows)


def overlap(strata: Iterable[Stratum], cells: Sequence[Cell]) -> float:
    """The share of the evidence in `cells` that lies within these strata."""
    in_a = _judged(cell for cell in cells if cell.arm == "A")
    return sum(map(_weight, strata)) / paired_size(in_a, _judged(cells) - in_a)


def balance(strata: Sequence[_AnyStratum], scale: Scale) -> tuple[Sample, Sample]:
    """Both arms as they would be with the same mix of strata (Mantel-Haenszel weights)."""
    weights = [_weight(stratum) for stratum in strata]
    a, b = zip(*strata, strict=True)
    return _weighted(a, weights, scale), _weighted(b, weights, scale)


def daily_variance(cells: Iterable[Cell], scale: Scale) -> float:
    """What swings from day to day add to the variance of a gap between arms that ran on different days."""
    days = _strata(cells, attrgetter("day"))
    arms = [[pool(day, scale) for day in arm] for arm in zip(*days, strict=True)]
    totals = [sum(arm, Sample(0, 0, 0)) for arm in arms]
    busy = [(day, total) for arm, total in zip(arms, totals, strict=True) for day in arm if day.count]
    if len(busy) <= len(arms):
        return 0.0

    # A one-way analysis of variance: the spread between an arm's days, less what chance alone would give.
    calls = sum(total.count for total in totals)
    between = sum(day.count * (day.mean - total.mean) ** 2 for day, total in busy)
    within = sum(day.count * day.variance for day, _ in busy) / max(calls - len(busy), 1)
    size = calls - sum(day.count**2 / total.count for day, total in busy)
    swing = max(0.0, between - (len(busy) - len(arms)) * within) / size

    all_a, all_b = totals
    return swing * sum((a.count / all_a.count - b.count / all_b.count) ** 2 for a, b in zip(*arms, strict=True))


def _days(cells: Iterable[Cell], scale: Scale) -> list[trend.Days]:
    """Arm A's, then arm B's."""
    arms = zip(*_strata(cells, attrgetter("day")), strict=True)
    return [[(day[0].day.toordinal(), pool(day, scale)) for day in arm if day] for arm in arms]


def _strata(cells: Iterable[Cell], key: Callable[[Cell], Hashable]) -> list[Stratum]:
    strata: dict[Hashable, Stratum] = defaultdict(lambda: ([], []))
    for cell in cells:
        strata[key(cell)][cell.arm == "B"].append(cell)
    return list(strata.values())


def _shared(cells: Iterable[Cell], key: Callable[[Cell], Hashable]) -> list[Stratum]:
    return [stratum for stratum in _strata(cells, key) if all(stratum)]


def _ran_together(a: list[Cell], b: list[Cell]) -> bool:
    """False when one arm took over from the other during the day."""
    return _began_before_end(a, b) and _began_before_end(b, a)


def _began_before_end(one: list[Cell], other: list[Cell]) -> bool:
    return min([cell.first_call for cell in one]) <= max([cell.last_call for cell in other])


def _judged(cells: Iterable[Counted]) -> int:
    return sum([cell.judged for cell in cells])


def _weight(stratum: _AnyStratum) -> float:
    a, b = stratum
    return paired_size(_judged(a), _judged(b))


def _weighted(groups: Iterable[Sequence[Counted]], weights: Sequence[float], scale: Scale) -> Sample:
    whole = sum(weights)
    mean = mean_square = dilution = 0.0
    for group, weight in zip(groups, weights, strict=True):
        per_call = weight / whole / _judged(group)
        for cell in group:
            mean += per_call * cell.total
            mean_square += per_call * cell.squares
            dilution += per_call**2 * cell.judged
    # Unequal weights waste calls: this many equally weighted ones would be as precise.
    count = 1 / dilution
    return scale.sample(count, count * mean, count * mean_square)


def _shares_differ(part_a: float, all_a: float, part_b: float, all_b: float) -> bool:
    """A pooled two-sided z-test."""
    share = (part_a + part_b) / (all_a + all_b)
    variance = share * (1 - share) / paired_size(all_a, all_b)
    return variance > 0 and erfc(abs(part_b / all_b - part_a / all_a) / sqrt(2 * variance)) < ALPHA
