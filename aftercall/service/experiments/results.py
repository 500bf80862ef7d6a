"""An experiment's results: counts and sums from the store, and inference from `stats`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from itertools import compress, groupby

from aftercall import stats
from aftercall.clickhouse.features import experiment_counts
from aftercall.clickhouse.features.experiment_counts import Count
from aftercall.schema.features.experiments import Arm, Experiment
from aftercall.schema.measures import Measure, MeasureKind, State
from aftercall.schema.selection import CallOutcome, Selection
from aftercall.schema.times import now
from aftercall.service.calls import dimensions
from aftercall.service.checks import found
from aftercall.service.context import Context, once
from aftercall.service.experiments import definitions
from aftercall.stats.mix import MixCell

_DAY = timedelta(days=1)
_STILL_TAKING_CALLS = 3 * _DAY
_ONLY_YES = "Every value of this outcome is yes. If only successes are sent, declare that silence means no."
_RECENT = 7 * _DAY
# As shares of the scale. The observed gap is never planned for, since it is mostly chance while there is no winner.
_GAPS_TO_WAIT_FOR = (0.1, 0.05, 0.02, 0.01)


@dataclass(frozen=True, slots=True)
class Figures:
    """Of some calls, on one measure."""

    counts: Sequence[Count]

    def count(self, state: State) -> int:
        return sum(count.calls for count in self.counts if count.state is state)

    @property
    def eligible(self) -> int:
        return sum(count.calls for count in self.counts) - self.not_applicable

    @property
    def not_applicable(self) -> int:
        return self.count(State.NOT_APPLICABLE)

    @property
    def applicable_share(self) -> float | None:
        return self.judged / (self.judged + self.not_applicable) if self.judged + self.not_applicable else None

    @property
    def judged(self) -> int:
        return self.count(State.JUDGED)

    @property
    def value(self) -> float | None:
        total = sum(count.total for count in self.counts if count.state is State.JUDGED)
        return total / self.judged if self.judged else None

    @property
    def coverage(self) -> float | None:
        return self.judged / self.eligible if self.eligible else None

    def judged_per_day(self) -> float:
        """Over the last week, or since the first call if that was later."""
        time = now()
        recent = [count for count in self.counts if count.last_call > time - _RECENT]
        since = min((count.first_call for count in recent), default=time)
        return Figures(recent).judged / (max(time - since, timedelta(hours=1)) / _DAY)

    def by_day(self) -> dict[date, "Figures"]:
        return {day: Figures([*same]) for day, same in groupby(self.counts, lambda count: count.day)}


@dataclass(frozen=True, slots=True)
class ArmFigures(Figures):
    measure: Measure
    calls: Selection

    def calls_having(self, outcome: CallOutcome, day: date | None) -> Selection:
        calls = self.calls
        if day:
            start = datetime.combine(min(day, now().date() + 2 * _DAY), time(), UTC)
            end = min(start + _DAY, calls.started_before or start + _DAY)
            calls = replace(calls, started_from=max(start, calls.started_from or start), started_before=end)
        return calls.having(outcome, self.measure)


@dataclass(frozen=True, slots=True)
class Row:
    measure: Measure
    arm_a: ArmFigures
    arm_b: ArmFigures
    comparison: stats.Comparison
    rows: int
    definition_change: str
    is_primary: bool

    def plan(self, gap: float, baseline: float | None) -> stats.Plan | str:
        """Or why there can be none."""
        a, b = self.comparison.a, self.comparison.b
        measured = a.judged >= stats.MIN_JUDGED
        if (baseline := a.value if baseline is None and measured else baseline) is None:
            return f"Give a baseline: {a.label} has under {stats.MIN_JUDGED} judged calls."
        return stats.plan(
            gap,
            baseline=baseline,
            scale=self.comparison.scale,
            variance=a.variance if measured else None,
            judged=(a.judged, b.judged),
            taking_calls=self._taking_calls(),
            rows=self.rows,
        )

    def wait(self) -> stats.Wait | None:
        """For the largest round gap that the calls so far are too few to find."""
        scale, known = self.comparison.scale, self.arm_a.judged >= stats.MIN_JUDGED
        arms = compress((self.arm_a, self.arm_b), self._taking_calls())
        pace = min(arm.judged_per_day() for arm in arms)
        for gap in (share * scale.width for share in _GAPS_TO_WAIT_FOR):
            # With no baseline yet, the middle of the scale is the case that needs most calls.
            plan = self.plan(gap, None if known else scale.low + scale.width / 2)
            if isinstance(plan, stats.Plan) and plan.more_calls != 0:
                return stats.Wait(gap, plan, plan.more_calls / pace if plan.more_calls and pace else None)
        return None

    def _taking_calls(self) -> tuple[bool, bool]:
        """An arm whose versions were retired gets no more calls, however long the other runs."""
        last_a, last_b = (max((c.last_call for c in arm.counts), default=None) for arm in (self.arm_a, self.arm_b))
        lead = last_b - last_a if last_a and last_b else timedelta()
        return lead < _STILL_TAKING_CALLS, -lead < _STILL_TAKING_CALLS


@dataclass(frozen=True)
class Results:
    """From one read of an experiment's calls."""

    experiment: Experiment
    measures: tuple[Measure, ...]
    counts: list[Count]
    current: Sequence[Measure]
    """The same measures as they are defined now."""
    mixes: Mapping[Measure, Sequence[MixCell]] = field(default_factory=dict)

    def whole_calls(self, arm: Arm | None = None) -> Figures:
        """Each call at its worst state in any row."""
        return Figures(self._counts(len(self.measures), arm))

    @cached_property
    def rows(self) -> list[Row]:
        return [self._row(place, measure) for place, measure in enumerate(self.measures)]

    def advice(self) -> stats.Advice | None:
        if not (primary := next((row for row in self.rows if row.is_primary), None)):
            return None
        guards = [stats.NamedRow(row.measure.name, row.comparison) for row in self.rows if not row.is_primary]
        deciding = stats.NamedRow(primary.measure.name, primary.comparison)
        return stats.decide(deciding, guards, primary.wait(), concluded=bool(self.experiment.ends_at))

    def weakest_coverage(self) -> float | None:
        arms = (self.experiment.arm_a, self.experiment.arm_b)
        judged = [place for place, measure in enumerate(self.measures) if measure.is_verdict]
        cells = (Figures(self._counts(place, arm)) for place in judged for arm in arms)
        return min((cell.coverage for cell in cells if cell.coverage is not None), default=None)

    def _counts(self, place: int, arm: Arm | None = None) -> list[Count]:
        is_b = arm == self.experiment.arm_b
        return [count for count in self.counts if count.row == place and (arm is None or count.in_arm_b == is_b)]

    def _row(self, place: int, measure: Measure) -> Row:
        arms = (self.experiment.arm_a, self.experiment.arm_b)
        a, b = (ArmFigures(self._counts(place, arm), measure, self.experiment.calls(arm)) for arm in arms)
        comparison = stats.compare(
            [_cell(count) for count in self._counts(place) if count.state is State.JUDGED],
            stats.Arm(arms[0].label, a.eligible, a.count(State.FAILED), a.not_applicable),
            stats.Arm(arms[1].label, b.eligible, b.count(State.FAILED), b.not_applicable),
            scale=stats.RATE if measure.is_rate else stats.Scale(measure.low, measure.high, unit=measure.unit),
            higher_is_better=measure.higher_is_better,
            rows=len(self.measures),
            agents_share_calls=self.experiment.agents_share_calls,
            dimensions=self.mixes.get(measure, ()),
        )
        if measure.outcome and measure.outcome.only_yes:
            comparison = replace(comparison, caveats=(_ONLY_YES, *comparison.caveats))
        change, is_primary = self._definition_change(place, measure), measure.key == self.experiment.primary_key
        return Row(measure, a, b, comparison, len(self.measures), change, is_primary)

    def _definition_change(self, place: int, measure: Measure) -> str:
        experiment, judged = self.experiment, [count for count in self._counts(place) if count.state is State.JUDGED]
        if measure.kind is not MeasureKind.GOAL:
            change = definitions.change(experiment, self.current[place])
        else:
            since = experiment.ends_at or experiment.created_at
            change = f"“{measure.name}” was reworded" if any(count.reworded_at >= since for count in judged) else ""
        if change and experiment.ends_at:
            return f"{change} after the experiment was concluded. This row keeps the earlier definition."
        if change:
            return f"{change} during the experiment. This row follows the new definition."
        if (wordings := len({count.wording for count in judged})) > 1:
            return f"These calls were judged on {wordings} different wordings of “{measure.name}”."
        return ""


async def counted(context: Context, experiment: Experiment) -> Results:
    """Enough for counts of calls. Its rows have not been checked for a mix of dimensions."""
    measures = await definitions.measures_of(context, experiment)
    counts = await once(experiment_counts.count)(context, measures, experiment.calls(), experiment.arm_b.versions)
    return Results(experiment, measures, counts, await definitions.current(context, experiment.measure_keys))


async def of(context: Context, experiment: Experiment) -> Results:
    results = await counted(context, experiment)
    # Dimensions can only take a win away, so they are read for the rows that have one.
    won = tuple(row.measure for row in results.rows if row.comparison.has_winner)
    return replace(results, mixes=await dimensions.mixes_of_arms(context, experiment, won)) if won else results


async def calls_behind(context: Context, experiment: Experiment, arm: Arm, key: str, outcome: CallOutcome) -> Selection:
    """The calls behind one cell, found without counting the whole experiment."""
    rows = {measure.key: measure for measure in await definitions.measures_of(context, experiment)}
    return experiment.calls(arm).having(outcome, found(rows.get(key), "row", "row"))


async def advice(context: Context, experiment: Experiment) -> stats.Advice | None:
    return (await of(context, experiment)).advice() if experiment.primary_key else None


def _cell(count: Count) -> stats.Cell:
    sums = (count.calls, count.total, count.squares, count.first_call, count.last_call)
    return stats.Cell("B" if count.in_arm_b else "A", count.agent, count.judge, count.day, *sums)
