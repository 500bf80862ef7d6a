"""Choosing the verdicts to ask for again."""

from dataclasses import dataclass, replace
from datetime import datetime

from aftercall.clickhouse.calls.conditions import TIME, CallFilter, Params
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.work import judge_models, judging
from aftercall.clickhouse.work.runs import Candidate, Selection
from aftercall.schema.jobs import MAX_RUN_CALLS
from aftercall.schema.monitors import Monitor
from aftercall.schema.subjects import Subject
from aftercall.schema.times import EPOCH

NOT_QUEUED = "id NOT IN (SELECT session_id FROM jobs FINAL WHERE replaces IS NOT NULL)"
GOAL = "Tuple(name String, description String, source String)"
AGENT_WORDINGS = """
    SELECT concat(goal.name, ':', agent_id) AS key, goal.description AS description
    FROM agent_goals FINAL ARRAY JOIN goals AS goal
"""


@dataclass(frozen=True, slots=True)
class Request:
    calls: CallFilter
    subject: Subject | None
    """None for every goal and model monitor."""
    description: str
    """A new wording for the goal, if one is given."""
    judged_before: datetime | None
    """Verdicts older than this are asked for again even if today's model gave them on today's wording."""


@dataclass(frozen=True, slots=True)
class _Wording:
    key: str
    description: str


async def select(db: Database, request: Request) -> Selection:
    """Calls that another re-judge has queued are left out, so that no verdict is asked for twice."""
    bind = Params()
    current = await judge_models.names(db, (await judging.state(db)).judge_model)
    stale = f"NOT has({bind(current, 'Array(String)')}, toString(model))"
    stale += f" OR judged_at < {bind(request.judged_before or EPOCH, TIME)}"
    sql = f"""
        SELECT id, agent_id, prompt_version, started_at, transcript_bytes, [] AS lacks,
            length(goal_places) + length(monitor_places) AS own_questions,
            arrayMap(place -> CAST((names[place], wordings[place], sources[place]), '{GOAL}'), goal_places) AS goals,
            arrayMap(place -> asked_monitors[place], monitor_places) AS monitor_ids,
            arrayMax(arrayConcat(
                arrayMap(place -> goal_times[place], goal_places),
                arrayMap(place -> monitor_times[place], monitor_places)
            )) AS replaces
        FROM (
            SELECT id, agent_id, prompt_version, started_at, transcript_bytes,
                goal_verdicts.name AS names, goal_verdicts.judged_at AS goal_times,
                monitor_verdicts.monitor_id AS asked_monitors, monitor_verdicts.judged_at AS monitor_times,
                arrayMap(name -> toString(goals.source[indexOf(goals.name, name)]), names) AS sources,
                {await _wordings(db, request, bind)} AS wordings,
                {_goal_places(request.subject, stale, bind)} AS goal_places,
                {_monitor_places(await _monitors(db, request.subject), stale, bind)} AS monitor_places
            FROM sessions FINAL
            WHERE {replace(request.calls, counted=True).sql(bind)} AND {NOT_QUEUED}
                AND (notEmpty(goal_places) OR notEmpty(monitor_places))
            ORDER BY started_at DESC, id DESC LIMIT {MAX_RUN_CALLS}
        ) ORDER BY started_at DESC, id DESC
    """
    return Selection(await db.scan("rejudge_candidates", Candidate, sql, **bind.bound))


async def _wordings(db: Database, request: Request, bind: Params) -> str:
    """What each of the call's judged goals would be asked as now."""
    if request.description:
        return f"arrayMap(name -> {bind(request.description)}, names)"
    known = await db.select("agent_wordings", _Wording, AGENT_WORDINGS)
    if not known:
        return "goal_verdicts.description"
    keys = bind([wording.key for wording in known], "Array(String)")
    descriptions = bind([wording.description for wording in known], "Array(String)")
    agents = f"transform(concat(toString(name), ':', toString(agent_id)), {keys}, {descriptions}, old)"
    wording = f"(name, old, source) -> if(source = 'AGENT', {agents}, old)"
    return f"arrayMap({wording}, names, goal_verdicts.description, sources)"


def _goal_places(subject: Subject | None, stale: str, bind: Params) -> str:
    chosen = "1" if subject is None else f"name = {bind(subject)}" if isinstance(subject, str) else "0"
    return f"""arrayFilter(
        (place, name, model, judged_at, old, new) -> {chosen} AND ({stale} OR old != new),
        arrayEnumerate(names), names, goal_verdicts.judge_model, goal_times, goal_verdicts.description, wordings
    )"""


async def _monitors(db: Database, subject: Subject | None) -> list[Monitor]:
    if subject is None:
        return [monitor for monitor in (await monitors.current(db)).values() if monitor.enabled and monitor.needs_model]
    return [] if isinstance(subject, str) else [subject]


def _monitor_places(chosen: list[Monitor], stale: str, bind: Params) -> str:
    ids = bind([monitor.id for monitor in chosen], "Array(String)")
    revisions = bind([f"{monitor.id}:{monitor.revision}" for monitor in chosen], "Array(String)")
    revised = f"NOT has({revisions}, concat(toString(monitor), ':', toString(revision)))"
    return f"""arrayFilter(
        (place, monitor, model, judged_at, revision) -> has({ids}, toString(monitor)) AND ({stale} OR {revised}),
        arrayEnumerate(asked_monitors), asked_monitors, monitor_verdicts.judge_model, monitor_times,
        monitor_verdicts.revision
    )"""
