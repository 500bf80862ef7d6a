"""Choosing the verdicts to ask for again."""

from dataclasses import dataclass, replace
from datetime import datetime

from aftercall.clickhouse.calls.measures import judge_number
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import TIME, literal, strings
from aftercall.clickhouse.work import judge_models, judging
from aftercall.clickhouse.work.runs import Candidate, RunPlan
from aftercall.schema.calls.conversation import BEFORE_CONDITION, Goal
from aftercall.schema.features.jobs import MAX_RUN_CALLS
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.schema.times import EPOCH

NOT_QUEUED = "id NOT IN (SELECT session_id FROM jobs FINAL WHERE replaces IS NOT NULL)"
AGENT_WORDINGS = """
    SELECT concat('goal:', goal.name, ':', agent_id) AS key, goal.description AS description,
        goal.when AS condition
    FROM agent_goals FINAL ARRAY JOIN goals AS goal
"""


@dataclass(frozen=True, slots=True)
class Request:
    calls: Selection
    measures: tuple[Measure, ...]
    every_goal: bool
    description: str
    """A new wording for the goal, if one is given."""
    when: str | None
    """A new condition for it, which may be empty. None keeps the one that it has."""
    judged_before: datetime | None
    """Verdicts older than this are asked for again even if today's model gave them on today's wording."""


async def select(db: Database, request: Request, prompt_version: int) -> RunPlan:
    """Calls that another re-judge has queued are left out, so that no verdict is asked for twice."""
    models = await judge_models.names(db, (await judging.state(db)).judge_model)
    todays_judges = ", ".join(judge_number(literal(model), f"{prompt_version:d}", "new") for model in models)
    stale = (
        f"NOT has([{todays_judges}], {judge_number()}) OR judged_at < {literal(request.judged_before or EPOCH, TIME)}"
    )
    sql = f"""
        WITH verdicts.measure AS measures, {await _questions_now(db, request)} AS questions, arrayFilter(
            (place, new, judge_model, judge_prompt, question, judged_at) -> new != '' AND ({stale}),
            arrayEnumerate(measures), questions,
            verdicts.judge_model, verdicts.judge_prompt, verdicts.question, verdicts.judged_at
        ) AS places
        SELECT id, agent_id, prompt_version, started_at, transcript_bytes, [] AS lacks, length(places) AS own_questions,
            arrayMap(place -> (toString(measures[place]), questions[place]), places) AS asked_again,
            arrayMax(arrayMap(place -> verdicts.judged_at[place], places)) AS replaces
        FROM sessions FINAL
        WHERE {where(replace(request.calls, counted=True))} AND {NOT_QUEUED} AND notEmpty(places)
            AND end_reason != 'NOT_REACHED'
        ORDER BY started_at DESC, id DESC LIMIT {MAX_RUN_CALLS}
    """
    return RunPlan(await db.scan("rejudge_candidates", Candidate, sql))


async def _questions_now(db: Database, request: Request) -> str:
    """For each of the call's verdicts, what would be asked today. It is empty for those that are not to be asked."""
    wordings = await db.tuples("agent_wordings", tuple[str, str, str], AGENT_WORDINGS)
    questions = {key: Goal("", description, when=when).question for key, description, when in wordings}
    agents_own = _look_up("concat(key, ':', agent)", questions, "old")
    is_the_agents = "goals.source[indexOf(goals.name, substring(key, 6))] = 'AGENT'"
    goal = _reworded(f"if({is_the_agents}, {agents_own}, old)", request)
    chosen = {measure.key: measure.question for measure in request.measures}
    is_chosen_goal = f"startsWith(key, 'goal:') AND ({request.every_goal} OR key IN {strings([*chosen])})"
    revision = _look_up("key", chosen, "''")
    return f"""arrayMap(
        (key, old, agent) -> if({is_chosen_goal}, {goal}, {revision}), CAST(measures AS Array(String)),
        CAST(verdicts.question AS Array(String)), arrayWithConstant(length(measures), toString(agent_id))
    )"""


def _reworded(question: str, request: Request) -> str:
    """A goal's question, with the parts that the request replaces."""
    if not request.description and request.when is None:
        return question
    mark = literal(BEFORE_CONDITION)
    parts = f"splitByChar({mark}, {question})"
    description = literal(request.description) if request.description else f"{parts}[1]"
    condition = f"{parts}[2]" if request.when is None else literal(request.when)
    return f"concat({description}, if({condition} = '', '', concat({mark}, {condition})))"


def _look_up(key: str, known: dict[str, str], otherwise: str) -> str:
    keys, values = strings([*known]), strings([*known.values()])
    return f"transform({key}, {keys}, {values}, {otherwise})" if known else otherwise
