"""Counts of calls and of goal verdicts, for a batch of agents at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar

from aftercall.clickhouse.conditions import CallFilter, Values
from aftercall.clickhouse.database import Database

UNJUDGED = "notEmpty(goals.name) AND empty(goal_verdicts.met)"
VERDICTS = "sum(countEqual(goal_verdicts.met, true)) AS met, sum(length(goal_verdicts.met)) - met AS unmet"
TOTALS = f"""
    countIf(status = 'OPEN') AS open, countIf(status = 'PENDING') AS pending, countIf(status = 'JUDGED') AS judged,
    countIf(status = 'FAILED') AS failed, countIf(status = 'NO_TRANSCRIPT') AS no_transcript,
    countIf(status = 'NOTHING_TO_JUDGE') AS nothing_to_judge,
    countIf(notEmpty(goal_verdicts.met)) AS with_verdicts, {VERDICTS},
    countIf(status = 'PENDING' AND {UNJUDGED}) AS goals_pending,
    countIf(status = 'FAILED' AND {UNJUDGED}) AS goals_failed,
    countIf(status = 'NO_TRANSCRIPT' AND {UNJUDGED}) AS goals_without_transcript
"""

EACH_VERDICT = "sessions FINAL ARRAY JOIN goal_verdicts.name AS goal, goal_verdicts.met AS goal_met"
GOAL_COUNTS = "countIf(goal_met) AS met, count() - met AS unmet"


@dataclass(frozen=True, slots=True, kw_only=True)
class Completion:
    agent_id: str = ""
    met: int = 0
    unmet: int = 0

    @property
    def rate(self) -> float | None:
        judged = self.met + self.unmet
        return self.met / judged if judged else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals(Completion):
    open: int = 0
    pending: int = 0
    judged: int = 0
    failed: int = 0
    no_transcript: int = 0
    nothing_to_judge: int = 0
    with_verdicts: int = 0
    goals_pending: int = 0
    goals_failed: int = 0
    goals_without_transcript: int = 0

    @property
    def ended(self) -> int:
        return self.pending + self.judged + self.failed + self.no_transcript + self.nothing_to_judge


@dataclass(frozen=True, slots=True, kw_only=True)
class DayTotals(Completion):
    day: date
    calls: int
    goal: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class GoalTotals(Completion):
    goal: str


@dataclass(frozen=True, slots=True, kw_only=True)
class GoalWording(Completion):
    goal: str
    description: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Activity(Completion):
    mean_duration_ms: float | None
    input_tokens: int | None
    output_tokens: int | None


Row = TypeVar("Row", bound=Completion)


async def overall(db: Database, calls: CallFilter) -> Totals:
    bind = Values()
    (row,) = await db.select(
        "totals", Totals, f"SELECT {TOTALS} FROM sessions FINAL WHERE {calls.sql(bind)}", **bind.bound
    )
    return row


async def by_agent(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, Totals]:
    found = await _grouped(db, Totals, agent_ids, calls, TOTALS)
    return {id: rows[0] if rows else Totals() for id, rows in found.items()}


async def activity(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, Activity | None]:
    columns = """
        avgOrNullIf(dateDiff('millisecond', started_at, ended_at), ended AND ended_at > started_at) AS mean_duration_ms,
        sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens
    """
    found = await _grouped(db, Activity, agent_ids, calls, columns)
    return {id: rows[0] if rows else None for id, rows in found.items()}


async def by_day(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[DayTotals]]:
    columns = f"toDate(started_at) AS day, countIf(status != 'OPEN') AS calls, {VERDICTS}"
    return await _grouped(db, DayTotals, agent_ids, calls, columns, by=", day", order="day")


async def by_goal(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[GoalTotals]]:
    """Worst first."""
    order = "met / (met + unmet), goal LIMIT 200 BY agent_id"
    return await _grouped(db, GoalTotals, agent_ids, calls, f"goal, {GOAL_COUNTS}", EACH_VERDICT, ", goal", order)


async def by_goal_and_day(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[DayTotals]]:
    columns = f"goal, toDate(started_at) AS day, count() AS calls, {GOAL_COUNTS}"
    return await _grouped(db, DayTotals, agent_ids, calls, columns, EACH_VERDICT, ", goal, day", "day")


async def goal_names(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[str]]:
    """Each declared goal, judged or not."""
    source = "sessions FINAL ARRAY JOIN goals.name AS goal"
    found = await _grouped(db, GoalTotals, agent_ids, calls, "goal", source, ", goal", "goal LIMIT 1000 BY agent_id")
    return {id: [row.goal for row in rows] for id, rows in found.items()}


async def wordings(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[GoalWording]]:
    """Each declared goal with its latest description, judged or not."""
    source = "sessions FINAL ARRAY JOIN goals.name AS goal, goals.description AS wording"
    columns = "goal, argMax(wording, started_at) AS description"
    return await _grouped(db, GoalWording, agent_ids, calls, columns, source, ", goal", "goal LIMIT 1000 BY agent_id")


async def _grouped(
    db: Database,
    row: type[Row],
    agent_ids: Sequence[str],
    calls: CallFilter,
    columns: str,
    source: str = "sessions FINAL",
    by: str = "",
    order: str = "agent_id",
) -> dict[str, list[Row]]:
    bind = Values()
    where = replace(calls, agent_ids=tuple(agent_ids)).sql(bind)
    sql = f"SELECT agent_id, {columns} FROM {source} WHERE {where} GROUP BY agent_id{by} ORDER BY {order}"
    found: dict[str, list[Row]] = {id: [] for id in agent_ids}
    for totals in await db.select(row.__name__, row, sql, **bind.bound):
        found[totals.agent_id].append(totals)
    return found
