"""Counts a judge's right and wrong verdicts. A label with no verdict is failed, and enters no rate."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from aftercall.judge.evaluation.run import Outcome


@dataclass(frozen=True, slots=True)
class Share:
    count: int
    of: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    correct: Share
    false_met: Share
    """Of the judged goals that are labelled unmet."""
    false_unmet: Share
    """Of the judged goals that are labelled met."""
    failed: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Self:
        judged = [outcome for outcome in outcomes if outcome.answer]
        on_met = [outcome.met for outcome in judged if outcome.label.expected]
        on_unmet = [outcome.met for outcome in judged if not outcome.label.expected]
        return cls(
            correct=Share(on_met.count(True) + on_unmet.count(False), len(judged)),
            false_met=Share(on_unmet.count(True), len(on_unmet)),
            false_unmet=Share(on_met.count(False), len(on_met)),
            failed=len(outcomes) - len(judged),
        )


def scores_by(group_of: Callable[[Outcome], str | None], outcomes: Sequence[Outcome]) -> dict[str, Score]:
    """In the order of the groups' names. Empty when no outcome names a group."""
    groups: defaultdict[str, list[Outcome]] = defaultdict(list)
    if any(map(group_of, outcomes)):
        for outcome in outcomes:
            groups[group_of(outcome) or "(none)"].append(outcome)
    return {name: Score.of(groups[name]) for name in sorted(groups)}
