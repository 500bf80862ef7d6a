"""Counts a judge's right and wrong verdicts. A label with no verdict is failed, and enters no rate."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from aftercall.judge.evaluation.run import LabelResult
from aftercall.stats import Interval, wilson


@dataclass(frozen=True, slots=True)
class Share:
    count: int
    of: int
    interval: Interval

    @classmethod
    def among(cls, results: Sequence[LabelResult], counts: Callable[[LabelResult], bool]) -> Self:
        sizes = Counter(result.conversation.id for result in results)
        hits = Counter(result.conversation.id for result in results if counts(result))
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
    """Counted among the judged goals that are labelled unmet."""
    false_unmet: Share
    """Counted among the judged goals that are labelled met."""
    false_applies: Share
    """Counted among the judged goals whose condition is labelled as not holding."""
    false_not_applicable: Share
    """Counted among the judged goals whose condition is labelled as holding."""
    failed: int

    @classmethod
    def of(cls, results: Sequence[LabelResult]) -> Self:
        judged = [result for result in results if result.answer]
        on_met = [result for result in judged if result.label.expected]
        on_unmet = [result for result in judged if result.label.expected is False]
        on_absent = [result for result in judged if result.label.expected is None]
        on_present = [result for result in on_met + on_unmet if result.label.when]
        return cls(
            correct=Share.among(judged, lambda result: result.met == result.label.expected),
            false_met=Share.among(on_unmet, lambda result: result.met is True),
            false_unmet=Share.among(on_met, lambda result: result.met is False),
            false_applies=Share.among(on_absent, lambda result: result.applies is True),
            false_not_applicable=Share.among(on_present, lambda result: result.applies is False),
            failed=len(results) - len(judged),
        )


def scores_by(group_of: Callable[[LabelResult], str | None], results: Sequence[LabelResult]) -> dict[str, Score]:
    """In the order of the groups' names. Empty when no result names a group."""
    groups: defaultdict[str, list[LabelResult]] = defaultdict(list)
    if any(map(group_of, results)):
        for result in results:
            groups[group_of(result) or "(none)"].append(result)
    return {name: Score.of(groups[name]) for name in sorted(groups)}
