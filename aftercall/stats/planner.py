"""How many more calls an experiment needs."""

from bisect import bisect_left
from dataclasses import dataclass
from math import sqrt

from aftercall.schema.errors import Invalid
from aftercall.stats.samples import RATE, Sample, Scale
from aftercall.stats.sequential import MIN_JUDGED, difference

_MOST_CALLS = 1_000_000
_Z_FOR_80_PERCENT_POWER = 0.8416


@dataclass(frozen=True, slots=True)
class Plan:
    more_calls: int | None
    """Judged calls to add to each arm that still takes calls. None when no number up to a million will do."""
    summary: str


def plan(
    gap: float,
    *,
    baseline: float,
    scale: Scale = RATE,
    variance: float | None = None,
    judged: tuple[int, int] = (0, 0),
    taking_calls: tuple[bool, bool] = (True, True),
    rows: int = 1,
) -> Plan:
    """The calls that give a true `gap` about an 80% chance of naming a winner. Raises `Invalid`.

    `gap` is the smallest one that the user cares about, never the one observed. `baseline` and `variance` are arm A's,
    all in the scale's units. A score with no `variance` is planned at the widest spread possible. Pairs are A then B.
    """
    if not 0 < gap <= scale.width / 2:
        raise Invalid(f"The gap must be over 0 and at most {scale.width / 2:g}.", "gap")
    if not scale.low <= baseline <= scale.high:
        raise Invalid(f"The baseline must be between {scale.low:g} and {scale.high:g}.", "baseline")
    target, mean_a = gap / scale.width, (baseline - scale.low) / scale.width
    # Towards the middle of the scale, where a gap is hardest to see.
    mean_b = mean_a + target if mean_a <= 0.5 else mean_a - target

    def imagined(count: int, mean: float) -> Sample:
        spread = mean * (1 - mean) if scale.is_rate or variance is None else variance / scale.width**2
        return Sample.of(count, mean, spread)

    def enough(more: int) -> bool:
        count_a, count_b = (count + more * live for count, live in zip(judged, taking_calls, strict=True))
        if min(count_a, count_b) < MIN_JUDGED:
            return False
        result = difference(imagined(count_a, mean_a), imagined(count_b, mean_b), rows)
        return target >= result.margin + _Z_FOR_80_PERCENT_POWER * sqrt(result.variance)

    more_calls = bisect_left(range(_MOST_CALLS), True, key=enough) if enough(_MOST_CALLS) else None
    return Plan(more_calls, _summary(more_calls, all(taking_calls)))


def _summary(more_calls: int | None, both_take_calls: bool) -> str:
    if more_calls is None and both_take_calls:
        return f"A gap this small needs over {_MOST_CALLS:,} more calls per arm"
    if more_calls is None:
        return "An arm that has finished is too small to show a gap of this size"
    if more_calls == 0:
        return "There are already enough calls to show a gap of this size"
    calls = f"About {_two_figures_up(more_calls):,} more {'call' if more_calls == 1 else 'calls'}"
    return f"{calls} per arm" if both_take_calls else f"{calls} in the arm that is still running"


def _two_figures_up(number: int) -> int:
    step: int = 10 ** max(0, len(str(number)) - 2)
    return number + -number % step
