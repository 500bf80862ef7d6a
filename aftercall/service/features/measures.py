"""The one place where an input's name for a measure becomes the measure."""

from dataclasses import dataclass

from pydantic.alias_generators import to_camel

from aftercall import stats
from aftercall.clickhouse.features import goal_links, measures
from aftercall.clickhouse.figures import totals
from aftercall.schema.errors import Invalid
from aftercall.schema.measures import KEY_PREFIXES, Measure
from aftercall.schema.selection import Selection
from aftercall.schema.totals import Trend
from aftercall.service.checks import LONGEST_GOAL, checked_text, found
from aftercall.service.context import Context, batched, once

load = batched(measures.load)


@dataclass(frozen=True, slots=True)
class GoalLink:
    """Whether a measure differs between the calls that met a goal and those that did not."""

    goal_name: str
    met: Trend
    unmet: Trend
    interval: stats.Interval | None
    """Of the mean when met, less the mean when unmet. None while either side has too few calls."""


async def named(context: Context, *field: str, **names: str) -> Measure:
    """`names` are the given fields of a `MeasureInput`, and `field` is its path, for errors."""
    if len(names) != 1:
        raise Invalid(f"Give exactly one of {', '.join(map(to_camel, KEY_PREFIXES))}.", *field)
    ((part, name),) = names.items()
    return await find(context, part, name, *field, to_camel(part))


async def find(context: Context, part: str, name: str, *field: str) -> Measure:
    """`part` is the field of `MeasureInput` that would hold the name."""
    key = KEY_PREFIXES[part] + checked_text(name, LONGEST_GOAL, *field)
    return found(await load(context, key), part.partition("_")[0], *field)


async def trend(context: Context, measure: Measure, calls: Selection) -> Trend:
    return await batched(totals.trends)(context, measure, calls) or Trend()


async def not_applicable(context: Context, measure: Measure, calls: Selection) -> int:
    may_not_apply = measure.monitor.check.when if measure.monitor else measure.is_verdict
    return (await batched(totals.not_applicable)(context, measure, calls) or 0) if may_not_apply else 0


async def by_goal(context: Context, measure: Measure, calls: Selection) -> list[GoalLink]:
    goals, scale = await once(goal_links.by_goal)(context, measure, calls), stats.Scale(measure.low, measure.high)

    def link(name: str, met: goal_links.Sums, unmet: goal_links.Sums) -> GoalLink:
        interval = stats.gap_interval(scale.sample(*unmet), scale.sample(*met), scale, rows=len(goals))
        when_met, when_unmet = (Trend(judged=count, total=total) for count, total, _ in (met, unmet))
        return GoalLink(name, when_met, when_unmet, interval)

    return [link(*goal) for goal in goals]
