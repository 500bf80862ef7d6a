"""The one place where a selection becomes SQL."""

from collections.abc import Iterable

from aftercall.clickhouse.calls import search
from aftercall.clickhouse.calls.measures import COUNTS, measure_sql
from aftercall.clickhouse.engine.params import TIME, Params
from aftercall.schema.measures import Measure, State
from aftercall.schema.selection import CallOutcome, Selection, VersionKey, WindowStart

HAS_GOAL_VERDICTS = "(goals_met + goals_unmet > 0)"
FAILURE = "if(fault != '', fault, judge_error)"
# A message's first clause names the cause. Its numbers vary from call to call, except for an HTTP status.
FAILURE_CAUSE = rf"""lower(hex(cityHash64(replaceRegexpAll(
    splitByRegexp('[.:] ', {FAILURE})[1], '\\b(\\d+([,.]\\d+)+|\\d\\d?)\\b', ''
))))"""


def where(calls: Selection, bind: Params) -> str:
    """A condition on a row of `sessions`."""
    return " AND ".join(f"({part})" for part in _conditions(calls, bind)) or "1"


def _conditions(calls: Selection, bind: Params) -> Iterable[str]:
    if calls.agent_ids is not None:
        yield f"agent_id IN {bind(calls.agent_ids, 'Array(String)')}"
    if calls.session_ids is not None:
        yield f"id IN {bind(calls.session_ids, 'Array(String)')}"
    if calls.started_from:
        yield f"started_at >= {bind(calls.started_from, TIME)}"
    if calls.started_before:
        yield f"started_at < {bind(calls.started_before, TIME)}"
    if calls.known_from:
        yield _known_from(calls.known_from, calls.measure, bind)
    if calls.known_before:
        yield f"NOT ({_known_from(calls.known_before, calls.measure, bind)})"
    if calls.account_id is not None:
        yield f"account_id = {bind(calls.account_id)}"
    if calls.versions is not None:
        yield has_version(calls.versions, bind)
    for wanted in calls.dimensions:
        yield f"dimensions[{bind(wanted.key)}] IN {bind(wanted.values, 'Array(String)')}"
    if calls.statuses is not None:
        yield f"status IN {bind(calls.statuses, 'Array(String)')}"
    if calls.failure_cause is not None:
        yield f"status = 'FAILED' AND {FAILURE_CAUSE} = {bind(calls.failure_cause)}"
    if calls.end_reasons is not None:
        yield f"ended AND end_reason IN {bind(calls.end_reasons, 'Array(String)')}"
    if calls.simulated is not None:
        yield "simulated" if calls.simulated else "NOT simulated"
    if calls.counted:
        yield COUNTS
    if calls.has_goal_verdicts:
        yield HAS_GOAL_VERDICTS
    if calls.goal_name is not None:
        any_verdict = CallOutcome.JUDGED if calls.has_goal_verdicts else None
        outcome = {None: any_verdict, True: CallOutcome.GOOD, False: CallOutcome.BAD}[calls.goal_met]
        declared = f"has(goals.name, {bind(calls.goal_name)})"
        yield where(Selection().having(outcome, Measure.of_goal(calls.goal_name)), bind) if outcome else declared
    elif calls.goal_met is not None:
        yield "goals_met > 0" if calls.goal_met else "goals_unmet > 0"
    if calls.measure:
        measure, states = measure_sql(calls.measure, bind), bind([*map(int, calls.states)], "Array(UInt8)")
        yield measure.judged if calls.states == (State.JUDGED,) else f"{measure.state} IN {states}"
        if calls.value_from is not None:
            yield f"{measure.value} >= {bind(calls.value_from, 'Float64')}"
        if calls.value_below is not None:
            yield f"{measure.value} < {bind(calls.value_below, 'Float64')}"
    if calls.search:
        among = Selection(
            agent_ids=calls.agent_ids, started_from=calls.started_from, started_before=calls.started_before
        )
        yield search.matches(calls.search, where(among, bind), bind)


def _known_from(start: WindowStart, measure: Measure | None, bind: Params) -> str:
    if measure and (known_at := measure_sql(measure, bind).known_at):
        return f"{known_at} >= {bind(start.at, TIME)}"
    return f"ended_at >= if(end_marked, {bind(start.at, TIME)}, {bind(start.idle_at, TIME)})"


def has_version(versions: Iterable[VersionKey], bind: Params) -> str:
    """The agent comes first in each term, so that the primary key narrows the read."""
    labels: dict[str, list[str]] = {}
    for version in versions:
        labels.setdefault(version.agent_id, []).append(version.label)
    terms = (
        f"agent_id = {bind(id)} AND prompt_version IN {bind(found, 'Array(String)')}" for id, found in labels.items()
    )
    return f"({' OR '.join(terms) or '0'})"
