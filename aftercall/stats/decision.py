"""From an experiment's rows to one decision. The primary row decides, and the others guard against harm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import ceil

from aftercall.stats.planner import Plan
from aftercall.stats.results import Comparison, ExperimentVerdict
from aftercall.stats.wording import gap_text


class Decision(StrEnum):
    ADOPT_B = "ADOPT_B"
    KEEP_A = "KEEP_A"
    TRADE_OFF = "TRADE_OFF"
    WAIT = "WAIT"


@dataclass(frozen=True, slots=True)
class NamedRow:
    name: str
    comparison: Comparison


@dataclass(frozen=True, slots=True)
class Wait:
    """What it would take for the primary row to show a gap of this size."""

    gap: float
    plan: Plan
    days: float | None
    """At the recent pace. None if an arm that needs calls is getting none."""


@dataclass(frozen=True, slots=True)
class Advice:
    decision: Decision
    summary: str
    wait_days: float | None = None


def decide(primary: NamedRow, guards: Sequence[NamedRow], wait: Wait | None, *, concluded: bool = False) -> Advice:
    found, undecided = primary.comparison, "Undecided" if concluded else "Wait"
    a, b = found.a.label, found.b.label
    harmed = _names(guard for guard in guards if guard.comparison.verdict is ExperimentVerdict.A_WINS)
    if found.verdict is ExperimentVerdict.A_WINS:
        return Advice(Decision.KEEP_A, f"Keep {a}: {_lead(primary, 'it')}.")
    if found.verdict is not ExperimentVerdict.B_WINS:
        if harmed:
            return Advice(Decision.KEEP_A, f"Keep {a}: {b} is worse on {harmed}, and has not won on “{primary.name}”.")
        return _no_winner(f"{undecided}: “{primary.name}” has no winner.", found, None if concluded else wait)
    if harmed:
        return Advice(Decision.TRADE_OFF, f"A trade-off: {_lead(primary, b)}, but {b} is worse on {harmed}.")
    if unknown := _names(guard for guard in guards if _may_hide_harm(guard.comparison)):
        return Advice(Decision.WAIT, f"{undecided}: {_lead(primary, b)}, but harm on {unknown} cannot be assessed yet.")
    return Advice(Decision.ADOPT_B, f"Adopt {b}: {_lead(primary, 'it')}{', and no guard loses' if guards else ''}.")


def _may_hide_harm(guard: Comparison) -> bool:
    """A guard that is not measured, or that leans against B in an unfair comparison, has not been passed."""
    if guard.verdict is ExperimentVerdict.WINNER_WITHHELD:
        return bool(guard.worst_loss)
    return guard.verdict is ExperimentVerdict.NEEDS_CALLS


def _no_winner(opening: str, found: Comparison, wait: Wait | None) -> Advice:
    if found.withheld or not wait:
        return Advice(Decision.WAIT, f"{opening} {found.summary}.")
    goal = f"To find a gap of {gap_text(wait.gap, found.scale)}"
    needs = wait.plan.summary[0].lower() + wait.plan.summary[1:]
    pace = "" if wait.days is None else f", or {_duration(wait.days)} at the recent pace"
    return Advice(Decision.WAIT, f"{opening} {goal}: {needs}{pace}.", wait.days)


def _lead(row: NamedRow, leader: str) -> str:
    found = row.comparison
    size = gap_text(abs(found.gap or 0), found.scale)
    if found.since_change:
        return f"“{row.name}” is {size} {found.since_change.lower()} since the change"
    return f"{leader} is ahead by {size} on “{row.name}”"


def _names(rows: Iterable[NamedRow]) -> str:
    return ", ".join(f"“{row.name}”" for row in rows)


def _duration(days: float) -> str:
    return "within a day" if days <= 1 else f"about {ceil(days):,} days"
