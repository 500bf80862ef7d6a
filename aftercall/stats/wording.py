"""Verdicts as sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from math import floor, log10

from aftercall.schema.calls.call_metrics import Unit
from aftercall.stats.results import ArmResult, SinceChange, Withheld, WithheldReason
from aftercall.stats.samples import RATE, Scale
from aftercall.stats.sequential import ALPHA, MIN_JUDGED, Difference
from aftercall.stats.trend import MIN_DAYS

BEFORE_AFTER = "These arms mostly ran at different times; something other than the prompt may explain the gap."
COMPARES_AGENTS = "The arms have no agent in common, so agents are being compared too."
NO_SHARED_AGENT = "The arms have no agent in common, so neither can win unless calls are split between them at random."

_MINUTE_MS = 60_000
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
    WithheldReason.DIMENSION_MIX: (
        "the arms' calls differ in “{key}”",
        "within its values",
        "the lead does not hold up among calls with the same “{key}”, so one arm may just have had easier calls. "
        "If “{key}” describes the change itself, mark it so.",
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
    WithheldReason.CONDITION_SHARE: (
        "its condition holds more often in one arm",
        "at worst",
        "the condition held on a larger share of one arm's calls. A prompt can change which calls it applies to, "
        "and that could explain the lead.",
    ),
    WithheldReason.DIFFERENT_AGENTS: (
        "the arms have no agent in common",
        "",
        "different agents usually get different kinds of call, which may explain the gap. "
        "If calls are split between these agents at random, say so in the experiment's setup.",
    ),
    WithheldReason.TOO_FEW_DAYS: (
        f"before and after needs {MIN_DAYS} days on each side",
        "",
        f"the arms ran at different times, and one has judged calls on fewer than {MIN_DAYS} days. "
        "That is too few to tell the prompt from a good or a bad day. Run the arms side by side, or for more days.",
    ),
    WithheldReason.TREND: (
        "a trend may explain the gap",
        "without the trend",
        "the arms ran at different times, and a steady trend over those days could explain the gap as well as a step "
        "at the change. Run the arms side by side, or for more days.",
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
    lower, higher = (gap_text(standing.scale.width * abs(end), standing.scale) for end in (interval.low, interval.high))
    return Words(
        "No clear difference",
        f"{_values(standing)}. Chance could explain that, but the arms may still differ: "
        f"{b} could be anywhere from {lower} lower than {a} to {higher} higher.",
    )


def winner(standing: Standing) -> Words:
    scale, raw, leader = standing.scale, standing.difference, standing.labels[standing.b_leads]
    return Words(
        f"{leader} is ahead by {gap_text(scale.width * abs(raw.gap), scale)} ({_p_value(raw.p_value)})",
        f"{_values(standing)}, and {'higher' if standing.higher_is_better else 'lower'} is better. "
        f"Chance is unlikely to explain that: the true lead of {leader} is probably {_likely_size(standing)}.",
    )


def since_change(standing: Standing, direction: SinceChange, b_came_later: bool) -> Words:
    scale, raw, later = standing.scale, standing.difference, standing.labels[b_came_later]
    size = gap_text(scale.width * abs(raw.gap), scale)
    return Words(
        f"{size} {direction.lower()} since the change to {later} ({_p_value(raw.p_value)})",
        f"{_values(standing)}, and {'higher' if standing.higher_is_better else 'lower'} is better. Neither chance nor "
        f"a steady trend is likely to explain that: the difference is probably {_likely_size(standing)}.",
    )


def withheld(standing: Standing, why: Withheld) -> Words:
    scale, leader = standing.scale, standing.labels[standing.b_leads]
    name, method, meaning = (words.replace("{key}", why.dimension) for words in _WITHHELD[why.reason])
    gaps = f"gap {gap_text(scale.width * standing.difference.gap, scale, signed=True)} overall"
    if why.checked_gap is not None:
        gaps += f", {gap_text(why.checked_gap, scale, signed=True)} {method}"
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
        share_a, share_b = _number(a.coverage, RATE), _number(b.coverage, RATE)
        yield f"Coverage is uneven: {share_a}% for {a.label} and {share_b}% for {b.label}."


def without_float_noise(value: float) -> float:
    """So that an exact half, such as 28.75, is rounded the same way wherever it is shown."""
    return round(value, 12)


def _likely_size(standing: Standing) -> str:
    scale, interval = standing.scale, standing.difference.interval
    least, most = sorted(scale.width * abs(end) for end in (interval.low, interval.high))
    return f"between {gap_text(least, scale)} and {gap_text(most, scale)}"


def _values(standing: Standing) -> str:
    scale, (a, b) = standing.scale, standing.labels
    value_a, value_b = (_number(scale.low + scale.width * mean, scale) for mean in standing.means)
    if scale.is_rate:
        return f"The rate is {value_a}% for {a} and {value_b}% for {b}"
    if scale.unit:
        ceiling = _number(scale.high, scale)
        return f"With each call counted as at most {ceiling}, the mean is {value_a} for {a} and {value_b} for {b}"
    return f"The mean score is {value_a} for {a} and {value_b} for {b}"


def gap_text(gap: float, scale: Scale, *, signed: bool = False) -> str:
    return _number(gap, scale, signed=signed) + (" points" if scale.is_rate else "")


def _number(value: float, scale: Scale, *, signed: bool = False) -> str:
    """A rate as a percentage, or a score with about three digits across its scale."""
    factor = 100 if scale.is_rate else 1
    decimals = 1 if scale.is_rate else max(0, 2 - floor(log10(scale.width / 2)))
    # A half rounds away from zero, as it does in the dashboard's tables.
    rounded = (Decimal(str(without_float_noise(value))) * factor).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)
    text = f"{rounded:{'+' if signed else ''}z,f}"
    if scale.unit is Unit.USD:
        return re.sub(r"(?=\d)", "$", text, count=1)
    if scale.unit is Unit.MILLISECONDS:
        return f"{text} ms" if scale.high <= _MINUTE_MS else f"{value / 1000:{'+' if signed else ''}z,.1f} s"
    return text


def _p_value(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    # A winner's p-value must not round up to the threshold that it passed.
    return f"p = {p:.3f}" if round(p, 3) < ALPHA else f"p < {ALPHA}"
