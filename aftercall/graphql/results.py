"""An experiment's results: counts and sums from SQL, and inference from `stats`."""

import asyncio
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum
from itertools import groupby
from typing import Any, Self

import strawberry

from aftercall import stats
from aftercall.clickhouse.calls.conditions import State
from aftercall.clickhouse.features import experiment_counts
from aftercall.clickhouse.features import monitors as stored_monitors
from aftercall.clickhouse.features.experiment_counts import Tally
from aftercall.clickhouse.features.experiments import calls_in
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.monitors import CallOutcome, Monitor, higher_is_better, with_outcome
from aftercall.graphql.pages import Connection
from aftercall.graphql.sessions import Session, sessions_page
from aftercall.schema import monitors
from aftercall.schema.experiments import Experiment
from aftercall.schema.times import now
from aftercall.stats import ExperimentVerdict, WithheldReason

strawberry.enum(ExperimentVerdict)
strawberry.enum(WithheldReason)

Subject = monitors.Monitor | str
_STILL_TAKING_CALLS = timedelta(days=3)


@strawberry.enum
class RowKind(Enum):
    GOAL = "GOAL"
    FLAG = "FLAG"
    SCORE = "SCORE"
    RULE = "RULE"


@dataclass(frozen=True, slots=True)
class Scan:
    """One read of an experiment's calls."""

    subjects: tuple[Subject, ...]
    tallies: list[Tally]

    def of_row(self, place: int) -> list[Tally]:
        return [tally for tally in self.tallies if tally.subject == place]

    def of_whole_calls(self) -> list[Tally]:
        return self.of_row(len(self.subjects))


async def subjects_of(info: Info, experiment: Experiment) -> tuple[Subject, ...]:
    known = await info.context.once(stored_monitors.current)
    return (*(known[id] for id in experiment.monitor_ids), *experiment.goal_names)


async def scan(info: Info, experiment: Experiment) -> Scan:
    subjects = await subjects_of(info, experiment)
    found = await info.context.once(experiment_counts.tally, subjects, calls_in(experiment), experiment.arm_b.versions)
    return Scan(subjects, found)


def by_state(found: list[Tally]) -> Counter[State]:
    counts: Counter[State] = Counter()
    for tally in found:
        counts[tally.state] += tally.calls
    return counts


@strawberry.interface(description="`value` is the rate (0 to 1) or the mean score; `coverage` is judged / eligible.")
class ArmCounts:
    eligible: int
    judged: int
    value: float | None
    coverage: float | None


def _arm_counts(found: list[Tally]) -> dict[str, Any]:
    states = by_state(found)
    eligible, judged = states.total(), states[State.JUDGED]
    total = sum(tally.total for tally in found if tally.state is State.JUDGED)
    return {
        "eligible": eligible,
        "judged": judged,
        "value": total / judged if judged else None,
        "coverage": judged / eligible if eligible else None,
    }


@strawberry.type(description="The calls that started on one UTC day. A day with none is left out.")
class ArmDay(ArmCounts):
    day: date


@strawberry.type
class ArmResult(ArmCounts):
    experiment: strawberry.Private[Experiment]
    subject: strawberry.Private[Subject]
    is_b: strawberry.Private[bool]
    found: strawberry.Private[list[Tally]]
    failed: int = strawberry.field(description="Calls that the judge was given up on.")
    unjudgeable: int = strawberry.field(description="Calls with no transcript, or without what a rule measures.")

    @classmethod
    def of(cls, experiment: Experiment, subject: Subject, row: list[Tally], *, is_b: bool) -> Self:
        found = [tally for tally in row if tally.in_arm_b == is_b]
        states = by_state(found)
        return cls(
            experiment=experiment,
            subject=subject,
            is_b=is_b,
            found=found,
            failed=states[State.FAILED],
            unjudgeable=states[State.UNJUDGEABLE],
            **_arm_counts(found),
        )

    @strawberry.field
    def days(self) -> list[ArmDay]:
        return [ArmDay(day=day, **_arm_counts([*same])) for day, same in groupby(self.found, lambda tally: tally.day)]

    @described
    async def sessions(
        self,
        info: Info,
        outcome: CallOutcome = CallOutcome.JUDGED,
        day: date | None = None,
        first: int = 50,
        after: str | None = None,
    ) -> Connection[Session]:
        """The calls behind this cell, or behind one day of it. Newest first."""
        calls = calls_in(self.experiment, self.experiment.arm_b if self.is_b else self.experiment.arm_a)
        if day:
            midnight = datetime.combine(min(day, now().date() + timedelta(days=2)), time(), UTC)
            end = midnight + timedelta(days=1)
            start = max(midnight, self.experiment.starts_at)
            calls = replace(calls, started_from=start, started_before=min(end, self.experiment.ends_at or end))
        return await sessions_page(info, with_outcome(calls, self.subject, outcome), first, after)


@strawberry.type
class Interval:
    low: float
    high: float


@strawberry.type
class Withheld:
    reason: WithheldReason
    checked_gap: float | None = strawberry.field(description="B minus A, under the check that failed.")


@strawberry.type
class Plan:
    more_calls: int | None = strawberry.field(description="Judged calls to add to each arm that still takes calls.")
    summary: str


@strawberry.type
class ExperimentResult:
    comparison: strawberry.Private[stats.Comparison]
    rows: strawberry.Private[int]
    name: str = strawberry.field(description="The monitor's or goal's name.")
    kind: RowKind
    monitor: Monitor | None
    higher_is_better: bool
    arm_a: ArmResult
    arm_b: ArmResult
    gap: float | None = strawberry.field(description="B minus A.")
    interval: Interval | None = strawberry.field(description="The gap's 95% interval, however often it is looked at.")
    p_value: float | None = strawberry.field(description="Valid however often it is looked at.")
    verdict: ExperimentVerdict
    withheld: Withheld | None
    summary: str = strawberry.field(description="The verdict as a person reads it.")
    explanation: str = strawberry.field(description="What it means, for a reader who knows no statistics.")
    caveats: list[str]

    @described
    async def fixed_p_value(self) -> float | None:
        """Fisher's or Welch's p-value. It holds for one planned look, and picks no winner."""
        return await asyncio.to_thread(stats.fixed_p, self.comparison)

    @described
    def plan(self, gap: float, baseline: float | None = None) -> Plan:
        """The calls needed to find a `gap` that you care about. `baseline` is arm A's value unless given."""
        a, b = self.comparison.a, self.comparison.b
        measured = a.judged >= stats.MIN_JUDGED
        if baseline is None:
            baseline = a.value if measured else None
        if baseline is None:
            return Plan(
                more_calls=None, summary=f"Give a baseline: {a.label} has under {stats.MIN_JUDGED} judged calls."
            )
        last_a, last_b = (max((t.last_call for t in arm.found), default=None) for arm in (self.arm_a, self.arm_b))
        # An arm whose versions were retired gets no more calls, however long the other runs.
        lead = last_b - last_a if last_a and last_b else timedelta()
        result = stats.plan(
            gap,
            baseline=baseline,
            scale=self.comparison.scale,
            variance=a.variance if measured else None,
            judged=(a.judged, b.judged),
            taking_calls=(lead < _STILL_TAKING_CALLS, -lead < _STILL_TAKING_CALLS),
            rows=self.rows,
        )
        return Plan(more_calls=result.more_calls, summary=result.summary)


def results(experiment: Experiment, calls: Scan) -> list[ExperimentResult]:
    rows = len(calls.subjects)
    return [_result(experiment, subject, calls.of_row(place), rows) for place, subject in enumerate(calls.subjects)]


def _result(experiment: Experiment, subject: Subject, row: list[Tally], rows: int) -> ExperimentResult:
    monitor = None if isinstance(subject, str) else subject
    kind = RowKind(monitor.check.kind) if monitor else RowKind.GOAL
    scored = monitor and kind is RowKind.SCORE
    a, b = (ArmResult.of(experiment, subject, row, is_b=is_b) for is_b in (False, True))
    comparison = stats.compare(
        [_cell(tally) for tally in row if tally.state is State.JUDGED],
        stats.Arm(experiment.arm_a.label, a.eligible, a.failed),
        stats.Arm(experiment.arm_b.label, b.eligible, b.failed),
        scale=stats.Scale(monitor.check.scale_min, monitor.check.scale_max) if monitor and scored else stats.RATE,
        higher_is_better=higher_is_better(subject),
        rows=rows,
    )
    interval, withheld = comparison.interval, comparison.withheld
    return ExperimentResult(
        comparison=comparison,
        rows=rows,
        name=monitor.name if monitor else str(subject),
        kind=kind,
        monitor=Monitor.of(monitor) if monitor else None,
        higher_is_better=higher_is_better(subject),
        arm_a=a,
        arm_b=b,
        gap=comparison.gap,
        interval=Interval(low=interval.low, high=interval.high) if interval else None,
        p_value=comparison.p_value,
        verdict=comparison.verdict,
        withheld=Withheld(reason=withheld.reason, checked_gap=withheld.checked_gap) if withheld else None,
        summary=comparison.summary,
        explanation=comparison.explanation,
        caveats=list(comparison.caveats),
    )


def _cell(tally: Tally) -> stats.Cell:
    sums = (tally.calls, tally.total, tally.squares, tally.first_call, tally.last_call)
    return stats.Cell("B" if tally.in_arm_b else "A", tally.agent, str(tally.judge), tally.day, *sums)
