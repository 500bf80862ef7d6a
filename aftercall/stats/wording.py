"""Verdicts as sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import floor, log10

from aftercall.stats.results import ArmResult, Withheld, WithheldReason
from aftercall.stats.samples import Scale
from aftercall.stats.sequential import ALPHA, MIN_JUDGED, Difference

BEFORE_AFTER = "These arms mostly ran at different times; something other than the prompt may explain the gap."
COMPARES_AGENTS = "The arms have no agent in common, so agents are being compared too."

_LOW_COVERAGE = 0.8
_UNEVEN_COVERAGE = 0.1

# For each reason: its name in the summary, how the second gap was reached, and what to make of it.
_WITHHELD = {
    WithheldReason.NO_SHARED_JUDGE: (
        "the arms were judged differently",
        "",
        "no agent has calls in both arms that were judged by the same model with the same wording, so the judge "
        "may explain the gap. Judge both arms again with the current one.",
    ),
    WithheldReason.CALL_MIX: (
        "the arms had different agents, judges or days",
        "like for like",
        "the lead does not hold up among comparable calls, so the mix of agents, judges or days may explain it.",
    ),
    WithheldReason.DAILY_SWINGS: (
        "results swing from day to day",
        "like for like",
        "the arms ran at different times, and results swing enough from day to day to explain the gap. "
        "Run the arms side by side, or for more days.",
    ),
    WithheldReason.JUDGE_FAILURES: (
        "the judge failed more often in one arm",
        "at worst",
        "the judge failed more often in one arm, and the calls that it failed on could erase the lead.",
    ),
}


@dataclass(frozen=True, slots=True)
class Words:
    summary: str
    explanation: str


@dataclass(frozen=True, slots=True)
class Standing:
    """Where two arms stand once each has enough calls. Pairs are A then B; means are on the 0 to 1 scale."""

    scale: Scale
    labels: tuple[str, str]
    means: tuple[float, float]
    difference: Difference
    higher_is_better: bool

    @property
    def b_leads(self) -> bool:
        return (self.difference.gap > 0) == self.higher_is_better


def needs_calls(a: ArmResult, b: ArmResult) -> Words:
    return Words(
        f"Needs {MIN_JUDGED} judged calls on each side",
        f"Too few calls have been judged to compare: {a.judged:,} for {a.label} and {b.judged:,} for {b.label}.",
    )


def no_clear_difference(standing: Standing) -> Words:
    interval, (a, b) = standing.difference.interval, standing.labels
    lower, higher = (_gap(standing.scale.width * abs(end), standing.scale) for end in (interval.low, interval.high))
    return Words(
        "No clear difference",
        f"{_values(standing)}. Chance could explain that, but the arms may still differ: "
        f"{b} could be anywhere from {lower} lower than {a} to {higher} higher.",
    )


def winner(standing: Standing, before_after: bool) -> Words:
    scale, raw, leader = standing.scale, standing.difference, standing.labels[standing.b_leads]
    least, most = sorted(scale.width * abs(end) for end in (raw.interval.low, raw.interval.high))
    doubt = ", but the arms mostly ran at different times" if before_after else ""
    return Words(
        f"{leader} is ahead by {_gap(scale.width * abs(raw.gap), scale)} ({_p_value(raw.p_value)}){doubt}",
        f"{_values(standing)}, and {'higher' if standing.higher_is_better else 'lower'} is better. "
        f"Chance is unlikely to explain that: the true lead of {leader} is probably between "
        f"{_gap(least, scale)} and {_gap(most, scale)}.",
    )


def withheld(standing: Standing, why: Withheld) -> Words:
    scale, leader = standing.scale, standing.labels[standing.b_leads]
    name, method, meaning = _WITHHELD[why.reason]
    gaps = f"gap {_gap(scale.width * standing.difference.gap, scale, signed=True)} overall"
    if why.checked_gap is not None:
        gaps += f", {_gap(why.checked_gap, scale, signed=True)} {method}"
    return Words(f"Winner withheld: {name} ({gaps})", f"{_values(standing)}. {leader} looks better, but {meaning}")


def coverage_warnings(a: ArmResult, b: ArmResult) -> Iterator[str]:
    for arm in (a, b):
        if arm.coverage is not None and arm.coverage < _LOW_COVERAGE:
            yield (
                f"Only {arm.judged:,} of the {arm.eligible:,} eligible calls of {arm.label} have been judged; "
                "the rest may differ."
            )
    # Rounded, since in floating point 0.8 - 0.7 is over 0.1.
    if a.coverage is not None and b.coverage is not None and round(abs(a.coverage - b.coverage), 9) > _UNEVEN_COVERAGE:
        yield f"Coverage is uneven: {a.coverage:.0%} for {a.label} and {b.coverage:.0%} for {b.label}."


def _values(standing: Standing) -> str:
    scale, (a, b) = standing.scale, standing.labels
    value_a, value_b = (_number(scale.low + scale.width * mean, scale) for mean in standing.means)
    if scale.is_rate:
        return f"The rate is {value_a}% for {a} and {value_b}% for {b}"
    return f"The mean score is {value_a} for {a} and {value_b} for {b}"


def _gap(gap: float, scale: Scale, *, signed: bool = False) -> str:
    return _number(gap, scale, signed=signed) + (" points" if scale.is_rate else "")


def _number(value: float, scale: Scale, *, signed: bool = False) -> str:
    """A rate as a percentage, or a score with about three digits across its scale."""
    factor = 100 if scale.is_rate else 1
    decimals = 1 if scale.is_rate else max(0, 2 - floor(log10(scale.width / 2)))
    return f"{value * factor:{'+' if signed else ''}z,.{decimals}f}"


def _p_value(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    # A winner's p-value must not round up to the threshold that it passed.
    return f"p = {p:.3f}" if round(p, 3) < ALPHA else f"p < {ALPHA}"
