"""Reads what a check needs, and refuses one that makes no sense."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from aftercall.clickhouse.features import simulated_calls
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.calls.dimensions import parse_filters
from aftercall.schema.errors import Invalid
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection, VersionKey
from aftercall.service.checks import checked_text
from aftercall.service.context import Context, once
from aftercall.service.features import monitors
from aftercall.service.shipping import limits
from aftercall.service.shipping.comparison import Terms, VersionCheck, compare

MAX_CALLS = 20_000
MAX_ROWS = 100
MAX_VERDICTS = 400_000
_MOST_VERSIONS = 50
_MOST_GOAL_NAMES = 10_000
# Counted against a request's limit, so that one request cannot ask for many large checks.
_NODES_PER_CHECK = 3_000


async def tested_versions(context: Context, agent_id: str) -> list[simulated_calls.TestedVersion]:
    return await once(simulated_calls.versions)(context, agent_id, _MOST_VERSIONS)


async def check(
    context: Context,
    agent_id: str,
    candidate: str,
    baseline: str | None = None,
    floors: limits.Limits = (),
    ceilings: limits.Limits = (),
    only: Sequence[str] = (),
    started_from: datetime | None = None,
    dimensions: Sequence[Mapping[str, Any]] = (),
    expected_calls: int = 0,
    partial: bool = False,
) -> VersionCheck:
    context.count_nodes(_NODES_PER_CHECK)
    agent_id = checked_text(agent_id, MAX_ID_BYTES, "input", "agentId")
    candidate = checked_text(candidate, MAX_ID_BYTES, "input", "candidate")
    # An empty baseline is most often a variable that was not set, and must not turn the comparison off.
    baseline = "" if baseline is None else checked_text(baseline, MAX_ID_BYTES, "input", "baseline")
    if baseline == candidate:
        raise Invalid("The baseline and the candidate are the same version.", "input", "baseline")
    chosen = Selection(
        versions=tuple(VersionKey(agent_id, label) for label in (baseline, candidate) if label),
        started_from=started_from,
        dimensions=parse_filters(dimensions, "input", "dimensions"),
    )
    terms = Terms(candidate=candidate, baseline=baseline, expected_calls=expected_calls, partial=partial)
    known = await _measures(context, agent_id, chosen)
    try:
        worst = limits.by_key(floors, ceilings, known)
        wanted = {limits.named(name, known, "only").key for name in only}
    except Invalid:
        # A name may belong to calls that are still to come, so what they lack is told first.
        so_far = compare((), await _calls(context, chosen, ()), terms)
        if so_far.open_calls or so_far.candidate_calls < max(1, expected_calls):
            return so_far
        raise
    measures = [measure for measure in known if not wanted or measure.key in wanted or measure.key in worst]
    calls = await _calls(context, chosen, measures)
    return await asyncio.to_thread(compare, measures, calls, replace(terms, limits=worst))


async def _measures(context: Context, agent_id: str, chosen: Selection) -> list[Measure]:
    """The goals that the calls declare, and the monitors that now check the agent."""
    goals = await simulated_calls.goal_names(context.db, chosen, _MOST_GOAL_NAMES)
    checking = [m for m in (await monitors.current(context)).values() if m.enabled and m.covers(agent_id)]
    return [*map(Measure.of_goal, goals), *map(Measure.of_monitor, sorted(checking, key=lambda m: (m.name, m.id)))]


async def _calls(
    context: Context, chosen: Selection, measures: Sequence[Measure]
) -> list[simulated_calls.SimulatedCall]:
    if len(measures) > MAX_ROWS:
        message = f"A check takes up to {MAX_ROWS} goals and monitors, and this has {len(measures):,}. Name only some."
        raise Invalid(message, "input", "only")
    most = min(MAX_CALLS, MAX_VERDICTS // max(1, len(measures)))
    if len(calls := await simulated_calls.load(context.db, chosen, measures, most + 1)) > most:
        message = f"These versions have over {most:,} test calls, which is the limit. Choose some by date or dimension."
        raise Invalid(message, "input", "startedFrom")
    return calls
