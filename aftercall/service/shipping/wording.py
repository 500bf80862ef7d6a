"""A check's figures as words, so that the command and the dashboard say the same."""

from collections.abc import Iterable

from aftercall.schema.measures import Measure

_MOST_NAMES = 8


def listed(names: Iterable[str]) -> str:
    shown = [f"“{name}”" for name in names]
    more = f" and {len(shown) - _MOST_NAMES:,} more" if len(shown) > _MOST_NAMES else ""
    return ", ".join(shown[:_MOST_NAMES]) + more or "none"


def level(measure: Measure, mean: float) -> str:
    """Rounding never turns almost all into all, or a few into none."""
    if not measure.is_rate:
        return f"{mean:.2f}"
    return f"{100 * min(max(mean, 0.001), 0.999):.1f}%" if 0 < mean < 1 else f"{mean:.0%}"


def distance(measure: Measure, size: float) -> str:
    return f"{100 * abs(size):.1f} points" if measure.is_rate else f"{abs(size):.2f}"


def change(measure: Measure, gap: float) -> str:
    return "0" if abs(gap) < 1e-9 else ("+" if gap > 0 else "-") + distance(measure, gap)


def chance(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
