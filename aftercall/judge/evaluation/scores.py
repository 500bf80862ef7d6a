"""Counts a judge's right and wrong verdicts. A label with no verdict is failed, and enters no rate."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from aftercall.judge.evaluation.run import Outcome
from aftercall.stats import Interval, wilson


@dataclass(frozen=True, slots=True)
class Share:
    count: int
    of: int
    interval: Interval

    @classmethod
    def among(cls, outcomes: Sequence[Outcome], counts: Callable[[Outcome], bool]) -> Self:
        sizes = Counter(outcome.conversation.id for outcome in outcomes)
        hits = Counter(outcome.conversation.id for outcome in outcomes if counts(outcome))
        count, total = hits.total(), sizes.total()
        effect = _design_effect([(hits[id], size) for id, size in sizes.items()]) if total else 1
        return cls(count, total, wilson(count / effect, total / effect))


def _design_effect(conversations: Sequence[tuple[int, int]]) -> float:
    """How many goals are worth one independent goal, from each conversation's hits and goals. They err together."""
    total = sum(size for _, size in conversations)
    rate = sum(hits for hits, _ in conversations) / total
    if rate in (0, 1) or len(conversations) == 1:  # nothing shows how alike they are, so they count as fully alike
        return sum(size**2 for _, size in conversations) / total
    return max(1, sum((hits - rate * size) ** 2 for hits, size in conversations) / (total * rate * (1 - rate)))


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    correct: Share
    false_met: Share
    """Of the judged goals that are labelled unmet."""
    false_unmet: Share
    """Of the judged goals that are labelled met."""
    false_applies: Share
    """Of the judged goals whose condition is labelled as not holding."""
    false_not_applicable: Share
    """Of the judged goals whose condition is labelled as holding."""
    failed: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Self:
        judged = [outcome for outcome in outcomes if outcome.answer]
        on_met = [outcome for outcome in judged if outcome.label.expected]
        on_unmet = [outcome for outcome in judged if outcome.label.expected is False]
        on_absent = [outcome for outcome in judged if outcome.label.expected is None]
        on_present = [outcome for outcome in on_met + on_unmet if outcome.label.when]
        return cls(
            correct=Share.among(judged, lambda outcome: outcome.met == outcome.label.expected),
            false_met=Share.among(on_unmet, lambda outcome: outcome.met is True),
            false_unmet=Share.among(on_met, lambda outcome: outcome.met is False),
            false_applies=Share.among(on_absent, lambda outcome: outcome.applies is True),
            false_not_applicable=Share.among(on_present, lambda outcome: outcome.applies is False),
            failed=len(outcomes) - len(judged),
        )


def scores_by(group_of: Callable[[Outcome], str | None], outcomes: Sequence[Outcome]) -> dict[str, Score]:
    """In the order of the groups' names. Empty when no outcome names a group."""
    groups: defaultdict[str, list[Outcome]] = defaultdict(list)
    if any(map(group_of, outcomes)):
        for outcome in outcomes:
            groups[group_of(outcome) or "(none)"].append(outcome)
    return {name: Score.of(groups[name]) for name in sorted(groups)}
