"""The one place where a selection becomes SQL."""

from collections.abc import Iterable

from aftercall.clickhouse.calls import search
from aftercall.clickhouse.calls.measures import COUNTS, measure_sql
from aftercall.clickhouse.engine.literals import TIME, literal, strings
from aftercall.schema.measures import Measure, State
from aftercall.schema.selection import CallOutcome, Selection, VersionKey, WindowStart

HAS_GOAL_VERDICTS = "(goals_met + goals_unmet > 0)"
FAILURE = "if(fault != '', fault, judge_error)"
# A message's first clause names the cause. Its numbers vary from call to call, except for an HTTP status.
FAILURE_CAUSE = rf"""lower(hex(cityHash64(replaceRegexpAll(
    splitByRegexp('[.:] ', {FAILURE})[1], '\\b(\\d+([,.]\\d+)+|\\d\\d?)\\b', ''
))))"""


def where(calls: Selection) -> str:
    """A condition on a row of `sessions`."""
    return " AND ".join(f"({part})" for part in _conditions(calls)) or "1"


def _conditions(calls: Selection) -> Iterable[str]:
    if calls.agent_ids is not None:
        yield f"agent_id IN {strings(calls.agent_ids)}"
    if calls.session_ids is not None:
        yield f"id IN {strings(calls.session_ids)}"
    if calls.started_from:
        yield f"started_at >= {literal(calls.started_from, TIME)}"
    if calls.started_before:
        yield f"started_at < {literal(calls.started_before, TIME)}"
    if calls.known_from:
        yield _known_from(calls.known_from, calls.measure)
    if calls.known_before:
        yield f"NOT ({_known_from(calls.known_before, calls.measure)})"
    if calls.account_id is not None:
        yield f"account_id = {literal(calls.account_id)}"
    if calls.versions is not None:
        yield has_version(calls.versions)
    for wanted in calls.dimensions:
        yield f"dimensions[{literal(wanted.key)}] IN {strings(wanted.values)}"
    if calls.statuses is not None:
        yield f"status IN {strings(calls.statuses)}"
    if calls.failure_cause is not None:
        yield f"status = 'FAILED' AND {FAILURE_CAUSE} = {literal(calls.failure_cause)}"
    if calls.end_reasons is not None:
        yield f"ended AND end_reason IN {strings(calls.end_reasons)}"
    if calls.simulated is not None:
        yield "simulated" if calls.simulated else "NOT simulated"
    if calls.counted:
        yield COUNTS
    if calls.has_goal_verdicts:
        yield HAS_GOAL_VERDICTS
    if calls.goal_name is not None:
        any_verdict = CallOutcome.JUDGED if calls.has_goal_verdicts else None
        outcome = {None: any_verdict, True: CallOutcome.GOOD, False: CallOutcome.BAD}[calls.goal_met]
        declared = f"has(goals.name, {literal(calls.goal_name)})"
        yield where(Selection().having(outcome, Measure.of_goal(calls.goal_name))) if outcome else declared
    elif calls.goal_met is not None:
        yield "goals_met > 0" if calls.goal_met else "goals_unmet > 0"
    if calls.measure:
        measure, states = measure_sql(calls.measure), literal([*map(int, calls.states)], "Array(UInt8)")
        yield measure.judged if calls.states == (State.JUDGED,) else f"{measure.state} IN {states}"
        if calls.value_from is not None:
            yield f"{measure.value} >= {literal(calls.value_from, 'Float64')}"
        if calls.value_below is not None:
            yield f"{measure.value} < {literal(calls.value_below, 'Float64')}"
    if calls.search:
        among = Selection(
            agent_ids=calls.agent_ids, started_from=calls.started_from, started_before=calls.started_before
        )
        yield search.matches(calls.search, where(among))


def _known_from(start: WindowStart, measure: Measure | None) -> str:
    if measure and (known_at := measure_sql(measure).known_at):
        return f"{known_at} >= {literal(start.at, TIME)}"
    return f"ended_at >= if(end_marked, {literal(start.at, TIME)}, {literal(start.idle_at, TIME)})"


def has_version(versions: Iterable[VersionKey]) -> str:
    """The agent comes first in each term, so that the primary key narrows the read."""
    labels: dict[str, list[str]] = {}
    for version in versions:
        labels.setdefault(version.agent_id, []).append(version.label)
    terms = (f"agent_id = {literal(id)} AND prompt_version IN {strings(found)}" for id, found in labels.items())
    return f"({' OR '.join(terms) or '0'})"
