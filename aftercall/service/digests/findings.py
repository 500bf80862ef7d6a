"""What one week has to tell: its rates against the week before, its standouts, and its experiments."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aftercall import stats
from aftercall.schema.calls.dimensions import USER_ID
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.features.digests import Week
from aftercall.schema.features.experiments import Experiment
from aftercall.schema.measures import Measure
from aftercall.schema.totals import Totals, Trend
from aftercall.service.calls import agents, dimensions
from aftercall.service.context import Context
from aftercall.service.experiments import results, setup
from aftercall.service.features import measures, monitors, outcomes
from aftercall.stats.samples import Sample
from aftercall.stats.slices import Standout

# Each search and each experiment reads calls, and together they must stay within one request's look-ups.
MOST_SEARCHES = 60
MOST_EXPERIMENTS = 10
_MOST_AGENTS = 100_000
_MOST_OUTCOMES = 20
_EXPERIMENTS_LOOKED_AT = 1_000


@dataclass(frozen=True, slots=True)
class Figure:
    """One measure, this week and the week before."""

    agent_id: str | None
    """A goal belongs to one agent. A monitor or an outcome is over all of the digest's."""
    measure: Measure
    now: Trend
    before: Trend
    clear_gain: float = 0
    """As a share of the scale, and negative if it got worse. It is 0 if chance could explain the change."""

    @property
    def is_comparable(self) -> bool:
        return min(self.now.judged, self.before.judged) >= stats.MIN_JUDGED

    @property
    def bad_calls(self) -> float:
        """A score counts in part, by how far it is from the best."""
        high = _sample(self.now, self.measure).total
        return self.now.judged - high if self.measure.higher_is_better else high


@dataclass(frozen=True, slots=True)
class AgentWeek:
    id: str
    now: Totals
    before: Totals


@dataclass(frozen=True, slots=True, kw_only=True)
class Findings:
    week: Week
    agents: list[AgentWeek]
    """Those that had calls in either week."""
    figures: list[Figure]
    standouts: list[tuple[Figure, Standout]]
    experiments: list[results.Results]
    experiments_left_out: int


async def of_week(context: Context, week: Week, agent_ids: tuple[str, ...]) -> Findings:
    active = await _agent_weeks(context, week, agent_ids)
    goals = await asyncio.gather(*(_goals(context, week, agent.id) for agent in active if agent.now.ended))
    figures = [figure for its in goals for figure in its] + await _other_figures(context, week, agent_ids)
    figures = await asyncio.to_thread(with_clear_gains, figures)
    live = await _experiments(context, week, agent_ids)
    return Findings(
        week=week,
        agents=active,
        figures=figures,
        standouts=await _standouts(context, week, agent_ids, figures),
        experiments=[await results.of(context, experiment) for experiment in live[:MOST_EXPERIMENTS]],
        experiments_left_out=len(live[MOST_EXPERIMENTS:]),
    )


def with_clear_gains(figures: Sequence[Figure]) -> list[Figure]:
    """The figures share one chance of a false alarm, or a large fleet would have some every week."""
    compared = sum(figure.is_comparable for figure in figures)

    def tested(figure: Figure) -> Figure:
        before, now = _sample(figure.before, figure.measure), _sample(figure.now, figure.measure)
        interval = stats.gap_interval(before, now, stats.RATE, compared) if figure.is_comparable else None
        if interval is None or interval.low <= 0 <= interval.high:
            return figure
        return replace(figure, clear_gain=(now.mean - before.mean) * (1 if figure.measure.higher_is_better else -1))

    return [*map(tested, figures)]


def _sample(trend: Trend, measure: Measure) -> Sample:
    """Totals keep no squares. These are exact for a rate, and give a score the widest spread that it could have."""
    total = (trend.total - trend.judged * measure.low) / (measure.high - measure.low)
    total = min(max(total, 0), trend.judged)
    return Sample(trend.judged, total, total)


async def _agent_weeks(context: Context, week: Week, agent_ids: tuple[str, ...]) -> list[AgentWeek]:
    ids = agent_ids or [agent.agent_id for agent in await agents.page(context, _MOST_AGENTS, "")]

    async def of_agent(id: str) -> AgentWeek:
        now, before = [await agents.counts(context, id, each.calls()) for each in (week, week.previous())]
        return AgentWeek(id, now or Totals(), before or Totals())

    return [agent for agent in await asyncio.gather(*map(of_agent, ids)) if agent.now.ended or agent.before.ended]


async def _goals(context: Context, week: Week, agent_id: str) -> list[Figure]:
    """Worst first."""
    now, before = [await agents.goal_trends(context, agent_id, each.calls()) for each in (week, week.previous())]
    earlier = {trend.measure: trend for trend in before or ()}
    return [
        Figure(agent_id, Measure.of_goal(t.measure.removeprefix(GOAL_PREFIX)), t, earlier.get(t.measure, Trend()))
        for t in now or ()
    ]


async def _other_figures(context: Context, week: Week, agent_ids: tuple[str, ...]) -> list[Figure]:
    enabled = [monitor for monitor in (await monitors.current(context)).values() if monitor.enabled]
    telling = [
        outcome
        for outcome in await outcomes.listed(context, None)
        if not outcome.only_yes and (not agent_ids or dict(outcome.received.first_days).keys() & agent_ids)
    ]

    async def of_measure(measure: Measure) -> Figure:
        now, before = [await measures.trend(context, measure, w.calls(agent_ids)) for w in (week, week.previous())]
        return Figure(None, measure, now, before)

    wanted = [*map(Measure.of_outcome, telling[:_MOST_OUTCOMES]), *map(Measure.of_monitor, enabled)]
    return [figure for figure in await asyncio.gather(*map(of_measure, wanted)) if figure.now.judged]


async def _standouts(
    context: Context, week: Week, agent_ids: tuple[str, ...], figures: Sequence[Figure]
) -> list[tuple[Figure, Standout]]:
    """The clearest slice of each figure, among those with the most bad calls. The widest harm comes first."""
    large = [figure for figure in figures if figure.now.judged >= 2 * stats.MIN_JUDGED and figure.bad_calls]
    searched = sorted(large, key=lambda figure: -figure.bad_calls)[:MOST_SEARCHES]
    found = []
    for figure in searched:
        calls = week.calls(agent_ids).of_agent(figure.agent_id)
        slices = await dimensions.standouts(context, figure.measure, calls, searches=len(searched))
        # A message in a channel cannot be erased, so it names no caller.
        if clearest := next((each for each in slices if each.key != USER_ID), None):
            found.append((figure, clearest))

    def harm(figure: Figure, standout: Standout) -> float:
        return standout.calls * abs(standout.gap) / (figure.measure.high - figure.measure.low)

    return sorted(found, key=lambda pair: -harm(*pair))


async def _experiments(context: Context, week: Week, agent_ids: tuple[str, ...]) -> list[Experiment]:
    """Those that run, or were concluded since the week began. Newest first."""
    return [
        experiment
        for experiment in await setup.page(context, _EXPERIMENTS_LOOKED_AT, None)
        if experiment.ends_at is None or experiment.ends_at >= week.start
        if not agent_ids or any(version.agent_id in agent_ids for version in experiment.calls().versions or ())
    ]
