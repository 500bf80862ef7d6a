"""A week's findings in words. They are made of names and figures, and hold nothing that was said on a call."""

from collections import defaultdict
from collections.abc import Sequence

from aftercall import stats
from aftercall.schema.features.digests import Line, Message, Section, Week
from aftercall.schema.links import page_path
from aftercall.schema.measures import Measure
from aftercall.schema.text import counted
from aftercall.schema.totals import Trend
from aftercall.service.context import Context
from aftercall.service.digests import findings, slack
from aftercall.service.digests.findings import AgentWeek, Figure, Findings
from aftercall.service.experiments.results import Results
from aftercall.stats.slices import Standout

_MOST_NEWS = 10
_MOST_LINES = 100
_GOALS_PER_AGENT = 3
_LONGEST_NAME = 60
_LONGEST_ADVICE = 400


async def message(context: Context, week: Week, agent_ids: tuple[str, ...]) -> Message:
    """As much of it as Slack takes, so that a preview shows what is sent."""
    return slack.fitted(in_words(await findings.of_week(context, week, agent_ids)), context.settings.public_url)


def in_words(found: Findings) -> Message:
    week, changed = found.week, sorted(found.figures, key=lambda figure: -abs(figure.clear_gain))
    worse = [_change(figure, week) for figure in changed if figure.clear_gain < 0]
    better = [_change(figure, week) for figure in changed if figure.clear_gain > 0]
    by_agent = defaultdict(list)
    for figure in found.figures:
        by_agent[figure.agent_id].append(figure)
    # An agent that has gone silent may be broken, so it comes before the busiest.
    agents = sorted(found.agents, key=lambda agent: (not _went_silent(agent), -agent.now.ended, agent.id))
    sections = (
        _section("Clearly worse", worse, _MOST_NEWS),
        _section("Clearly better", better, _MOST_NEWS),
        _section("What stands out", [_standout(*pair, week) for pair in found.standouts], _MOST_NEWS),
        Section("Experiments", tuple(map(_experiment, found.experiments)), found.experiments_left_out),
        _section("Goals met", [_agent(agent, by_agent[agent.id], week) for agent in agents], _MOST_LINES),
        _section("Outcomes and monitors", [_line(f, _compared(f), week) for f in by_agent[None]], _MOST_LINES),
    )
    return Message(
        first_day=week.first_day,
        last_day=week.last_day,
        summary=_summary(found, len(worse), len(better)),
        sections=tuple(section for section in sections if section.lines),
        path=_path(week, "agents"),
    )


def _section(title: str, lines: Sequence[Line], most: int) -> Section:
    return Section(title, tuple(lines[:most]), len(lines[most:]))


def _summary(found: Findings, worse: int, better: int) -> str:
    totals, before = [agent.now for agent in found.agents], sum(agent.before.ended for agent in found.agents)
    sentences = [f"{counted(sum(each.ended for each in totals))}, against {before:,} the week before."]
    if worse or better:
        sentences.append(f"Clear changes: {worse:,} for the worse, {better:,} for the better. Others may be chance.")
    elif any(figure.is_comparable for figure in found.figures):
        sentences.append("No figure has changed by more than chance could explain.")
    else:
        sentences.append("There are too few judged calls to compare the two weeks.")
    if lacking := sum(each.goals_pending + each.goals_failed + each.goals_without_transcript for each in totals):
        sentences.append(f"The goals' rates leave out {counted(lacking)} with no verdict.")
    return " ".join(sentences)


def _change(figure: Figure, week: Week) -> Line:
    now, before = (
        f"{_mean(trend, figure.measure)} over {counted(trend.judged)}" for trend in (figure.now, figure.before)
    )
    reworded = figure.agent_id is not None and figure.now.question != figure.before.question
    return _line(figure, f"{now}, from {before}" + ". The goal's wording has changed too" * reworded, week)


def _standout(figure: Figure, standout: Standout, week: Week) -> Line:
    mean, rest = (_number(value, figure.measure) for value in (standout.mean, standout.rest))
    its_calls = f"{counted(standout.calls)} with {_cut(standout.key)} = {_cut(standout.value)}"
    return _line(figure, f"{mean} over {its_calls}, against {rest} for the rest", week)


def _experiment(results: Results) -> Line:
    experiment = results.experiment
    if advice := results.advice():
        text = advice.summary
    else:
        won = (row for row in results.rows if row.comparison.has_winner)
        wins = " ".join(f"On “{row.measure.name}”, {row.comparison.summary}." for row in won)
        text = f"It has no primary row, so no decision. {wins or 'No row has a winner.'}"
    subject = _cut(experiment.name) + " (concluded)" * bool(experiment.ends_at)
    return Line(subject, _cut(text, _LONGEST_ADVICE), page_path("experiments", experiment.id))


def _agent(agent: AgentWeek, goals: Sequence[Figure], week: Week) -> Line:
    # The worst goals are shown, and 0 of 1 must not crowd out a rate that means something.
    goals = sorted(goals, key=lambda goal: goal.now.judged < stats.MIN_JUDGED)
    parts = [f"{_cut(goal.measure.name)} {_compared(goal)}" for goal in goals[:_GOALS_PER_AGENT]]
    if rest := len(goals[_GOALS_PER_AGENT:]):
        parts.append(f"and {rest:,} more")
    calls = f"{counted(agent.now.ended)} (was {agent.before.ended:,})"
    return Line(_cut(agent.id), ". ".join(filter(None, (calls, ", ".join(parts)))), _path(week, "agents", agent.id))


def _went_silent(agent: AgentWeek) -> bool:
    return not agent.now.ended and agent.before.ended >= stats.MIN_JUDGED


def _compared(figure: Figure) -> str:
    now, before = (_mean(trend, figure.measure) for trend in (figure.now, figure.before))
    return f"{now} (was {before})" if figure.before.judged else now


def _mean(trend: Trend, measure: Measure) -> str:
    """Few calls are given as counts, since 67% would hide that it is 2 of 3."""
    if trend.judged >= stats.MIN_JUDGED:
        return _number(trend.total / trend.judged, measure)
    if measure.is_rate:
        return f"{trend.total:.0f} of {trend.judged}"
    return f"{_number(trend.total / trend.judged, measure)} over only {counted(trend.judged)}"


def _number(value: float, measure: Measure) -> str:
    return f"{value:.1%}" if measure.is_rate else f"{value:,.2f}"


def _line(figure: Figure, text: str, week: Week) -> Line:
    measure, name = figure.measure, _cut(figure.measure.name)
    if figure.agent_id is not None:
        path = _path(week, "agents", figure.agent_id, "goals", measure.name)
        return Line(f"{_cut(figure.agent_id)} · {name}", text, path)
    page = ("monitors", measure.monitor.id) if measure.monitor else ("outcomes", measure.name)
    return Line(name, text, _path(week, *page))


def _path(week: Week, *parts: str) -> str:
    return page_path(*parts, **{"range": "custom", "from": str(week.first_day), "to": str(week.last_day)})


def _cut(text: str, longest: int = _LONGEST_NAME) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
