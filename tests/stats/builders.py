"""Cells and comparisons with little ceremony."""

from datetime import UTC, datetime, timedelta

from aftercall.stats import RATE, Arm, Cell, compare

FIRST_DAY = datetime(2026, 3, 2, tzinfo=UTC)


def cell(arm, judged, total, squares=None, *, agent="support", judge="judge", day=0, hours=(8, 18)):
    midnight = FIRST_DAY + timedelta(days=day)
    first, last = (midnight + timedelta(hours=hour) for hour in hours)
    return Cell(arm, agent, judge, midnight.date(), judged, total, total if squares is None else squares, first, last)


def compared(
    cells, *, scale=RATE, higher_is_better=False, rows=1, failed=(0, 0), unjudged=(0, 0), skipped=(0, 0), **more
):
    """Arm A is "Old" and arm B is "New"."""
    a, b = (
        Arm(label, sum(cell.judged for cell in cells if cell.arm == arm) + failures + waiting, failures, absent)
        for arm, label, failures, waiting, absent in zip("AB", ("Old", "New"), failed, unjudged, skipped, strict=True)
    )
    return compare(cells, a, b, scale=scale, higher_is_better=higher_is_better, rows=rows, **more)
