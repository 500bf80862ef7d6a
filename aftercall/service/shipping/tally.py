"""Sorts two versions' test calls into what can be compared on one measure, and what is lacking. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from statistics import fmean

from aftercall.clickhouse.features.simulated_calls import SimulatedCall
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.measures import Measure, State
from aftercall.service.shipping.wording import level
from aftercall.stats.shipping import Group

Sides = tuple[Sequence[SimulatedCall], Sequence[SimulatedCall]]
"""The baseline's calls, and the candidate's."""


class Lack(Enum):
    """Why a call has no verdict that can be used. The value completes "2 calls of v2 …"."""

    FAILED = "could not be judged. Retry failed calls on the Judging page"
    NO_TRANSCRIPT = "had no whole transcript"
    NEVER_ASKED = "ended before this was asked. Evaluate the monitor's missing calls"
    UNDECLARED = "did not declare this goal, as the baseline's calls do"
    OTHER_JUDGE = "had another judge or wording than the baseline's. Judge both versions again"


@dataclass(slots=True)
class Side:
    values: list[float] = field(default_factory=list)
    not_applicable: int = 0
    lacks: Counter[Lack] = field(default_factory=Counter)

    @property
    def judged(self) -> int:
        return len(self.values)

    @property
    def lacking(self) -> int:
        """Calls with no verdict at all."""
        return self.lacks.total() - self.lacks[Lack.OTHER_JUDGE]

    @property
    def mean(self) -> float | None:
        return fmean(self.values) if self.values else None


@dataclass(frozen=True, slots=True)
class WorseScenario:
    scenario: str
    measure: Measure
    baseline_mean: float
    candidate_mean: float
    baseline_call_id: str
    """The latest of its best calls."""
    candidate_call_id: str
    """The latest of its worst calls."""

    @property
    def change(self) -> str:
        return f"{level(self.measure, self.baseline_mean)} to {level(self.measure, self.candidate_mean)}"


class Tally:
    def __init__(self, measure: Measure, place: int, scenarios: Mapping[str, Sides]) -> None:
        """`place` is the measure's in each call's lists. Calls that are not paired are under the empty name."""
        self.measure, self._place = measure, place
        self.baseline, self.candidate = Side(), Side()
        self.groups: list[Group] = []
        self.worse_scenarios: list[WorseScenario] = []
        # Dropping a goal must not be a way to pass it.
        self._dropped = not any(self._has_it(call) for _, candidate in scenarios.values() for call in candidate)
        for name, calls in scenarios.items():
            self._add(name, *calls)

    def _add(self, scenario: str, baseline: Sequence[SimulatedCall], candidate: Sequence[SimulatedCall]) -> None:
        place = self._place
        expected = bool(baseline) and (any if self._dropped else all)(map(self._has_it, baseline))
        before, before_lacking = self._count(self.baseline, baseline, must_declare=False)
        after, after_lacking = self._count(self.candidate, candidate, must_declare=expected)
        by_judge: defaultdict[int, Group] = defaultdict(Group)
        for call in before:
            by_judge[call.judges[place]].baseline.append(self._goodness(call))
        for call in after:
            by_judge[call.judges[place]].candidate.append(self._goodness(call))
        groups = sorted(by_judge.values(), key=lambda group: not group.has_both) or [Group()]
        groups[0].baseline_lacking, groups[0].candidate_lacking = before_lacking, after_lacking
        self.groups += groups
        if before and (unmatched := sum(len(group.candidate) for group in groups if not group.baseline)):
            self.candidate.lacks[Lack.OTHER_JUDGE] += unmatched
        if scenario and groups[0].has_both:
            before = [call for call in before if by_judge[call.judges[place]].has_both]
            self._note_if_worse(scenario, before, after)

    def _count(
        self, side: Side, calls: Sequence[SimulatedCall], *, must_declare: bool
    ) -> tuple[list[SimulatedCall], int]:
        """Gives the calls that have a value, and how many lack one."""
        judged, lacking = [], 0
        for call in calls:
            state = call.states[self._place]
            if state is State.JUDGED:
                judged.append(call)
                side.values.append(call.values[self._place])
            elif call.status in (SessionStatus.OPEN, SessionStatus.PENDING):
                continue
            elif lack := _lack(state, call.status, must_declare):
                side.lacks[lack] += 1
                lacking += 1
            elif state is not State.INELIGIBLE:
                side.not_applicable += 1
        return judged, lacking

    def _note_if_worse(self, scenario: str, before: list[SimulatedCall], after: list[SimulatedCall]) -> None:
        means = [fmean([call.values[self._place] for call in calls]) for calls in (before, after)]
        if (means[1] - means[0]) * (1 if self.measure.higher_is_better else -1) < -1e-9:
            best, worst = max(reversed(before), key=self._goodness), min(reversed(after), key=self._goodness)
            self.worse_scenarios.append(WorseScenario(scenario, self.measure, means[0], means[1], best.id, worst.id))

    def _goodness(self, call: SimulatedCall) -> float:
        measure = self.measure
        share = (call.values[self._place] - measure.low) / (measure.high - measure.low)
        return share if measure.higher_is_better else 1 - share

    def _has_it(self, call: SimulatedCall) -> bool:
        return call.states[self._place] is not State.INELIGIBLE


def _lack(state: State, status: SessionStatus, must_declare: bool) -> Lack | None:
    if state is State.NOT_APPLICABLE or (state is State.INELIGIBLE and not must_declare):
        return None
    if status is SessionStatus.NO_TRANSCRIPT:
        return Lack.NO_TRANSCRIPT
    # What is left of UNJUDGEABLE is a rule with nothing to measure, such as latency in a text simulation.
    return {State.INELIGIBLE: Lack.UNDECLARED, State.FAILED: Lack.FAILED, State.MISSING: Lack.NEVER_ASKED}.get(state)
