"""An experiment's results: counts and sums from the store, and inference from `stats`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby

from aftercall import stats
from aftercall.clickhouse.features import experiment_counts
from aftercall.clickhouse.features.experiment_counts import Count
from aftercall.schema.experiments import Arm, Experiment
from aftercall.schema.measures import Measure, State
from aftercall.schema.monitors import Monitor
from aftercall.schema.selection import CallOutcome, Selection
from aftercall.schema.times import now
from aftercall.service.calls import dimensions
from aftercall.service.context import Context, once
from aftercall.service.features import definitions, monitors
from aftercall.stats.mix import MixCell

_DAY = timedelta(days=1)
_STILL_TAKING_CALLS = 3 * _DAY
_WINS = (stats.ExperimentVerdict.A_WINS, stats.ExperimentVerdict.B_WINS)


@dataclass(frozen=True, slots=True)
class Figures:
    """Of some calls, on one measure."""

    counts: Sequence[Count]

    def count(self, state: State) -> int:
        return sum(count.calls for count in self.counts if count.state is state)

    @property
    def eligible(self) -> int:
        return sum(count.calls for count in self.counts)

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

    def plan(self, gap: float, baseline: float | None) -> stats.Plan | str:
        """Or why there can be none."""
        a, b = self.comparison.a, self.comparison.b
        measured = a.judged >= stats.MIN_JUDGED
        if (baseline := a.value if baseline is None and measured else baseline) is None:
            return f"Give a baseline: {a.label} has under {stats.MIN_JUDGED} judged calls."
        last_a, last_b = (max((c.last_call for c in arm.counts), default=None) for arm in (self.arm_a, self.arm_b))
        # An arm whose versions were retired gets no more calls, however long the other runs.
        lead = last_b - last_a if last_a and last_b else timedelta()
        return stats.plan(
            gap,
            baseline=baseline,
            scale=self.comparison.scale,
            variance=a.variance if measured else None,
            judged=(a.judged, b.judged),
            taking_calls=(lead < _STILL_TAKING_CALLS, -lead < _STILL_TAKING_CALLS),
            rows=self.rows,
        )


@dataclass(frozen=True, slots=True)
class Results:
    """From one read of an experiment's calls."""

    experiment: Experiment
    measures: tuple[Measure, ...]
    counts: list[Count]
    monitors: Mapping[str, Monitor]
    """As they are now."""
    mixes: Mapping[Measure, Sequence[MixCell]] = field(default_factory=dict)

    def whole_calls(self, arm: Arm | None = None) -> Figures:
        """Each call at its worst state in any row."""
        return Figures(self._counts(len(self.measures), arm))

    def rows(self) -> list[Row]:
        return [self._row(place, measure) for place, measure in enumerate(self.measures)]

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
            stats.Arm(arms[0].label, a.eligible, a.count(State.FAILED)),
            stats.Arm(arms[1].label, b.eligible, b.count(State.FAILED)),
            scale=stats.RATE if measure.is_rate else stats.Scale(measure.low, measure.high),
            higher_is_better=measure.higher_is_better,
            rows=len(self.measures),
            agents_share_calls=self.experiment.agents_share_calls,
            dimensions=self.mixes.get(measure, ()),
        )
        return Row(measure, a, b, comparison, len(self.measures), self._definition_change(place, measure))

    def _definition_change(self, place: int, measure: Measure) -> str:
        experiment, judged = self.experiment, [count for count in self._counts(place) if count.state is State.JUDGED]
        if measure.monitor:
            change = definitions.monitor_change(experiment, self.monitors[measure.monitor.id])
        elif measure.outcome:
            change = definitions.outcome_change(experiment, measure.outcome.declared)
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


async def of(context: Context, experiment: Experiment) -> Results:
    measures = await definitions.measures_of(context, experiment)
    counts = await once(experiment_counts.count)(context, measures, experiment.calls(), experiment.arm_b.versions)
    found = Results(experiment, measures, counts, await monitors.current(context))
    # Dimensions can only take a win away, so they are read for the rows that have one.
    won = [row.measure for row in found.rows() if row.comparison.verdict in _WINS]
    return replace(found, mixes={each: await dimensions.mix_of_arms(context, experiment, each) for each in won})


def _cell(count: Count) -> stats.Cell:
    sums = (count.calls, count.total, count.squares, count.first_call, count.last_call)
    return stats.Cell("B" if count.in_arm_b else "A", count.agent, count.judge, count.day, *sums)
