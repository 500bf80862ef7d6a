"""Test calls: the versions that have some, and where each call stands with each measure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from aftercall.clickhouse.calls.measures import measure_sql
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import literal
from aftercall.schema.calls.dimensions import SCENARIO
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.measures import Measure, State
from aftercall.schema.selection import Selection
from aftercall.schema.totals import Completion


@dataclass(frozen=True, slots=True, kw_only=True)
class TestedVersion(Completion):
    label: str
    calls: int
    scenarios: int
    last_call_at: datetime


@dataclass(frozen=True, slots=True)
class SimulatedCall:
    """Each list has one entry for each measure."""

    id: str
    version: str
    scenario: str
    status: SessionStatus
    states: list[State]
    values: list[float]
    judges: list[int]


async def versions(db: Database, agent_id: str, limit: int) -> list[TestedVersion]:
    """The most recently tested come first."""
    sql = f"""
        SELECT prompt_version AS label, count() AS calls, sum(goals_met) AS met, sum(goals_unmet) AS unmet,
            uniqExact(nullIf(toString(dimensions[{literal(SCENARIO)}]), '')) AS scenarios,
            max(started_at) AS last_call_at
        FROM {_test_calls(Selection(agent_ids=(agent_id,)))} AND prompt_version != ''
        GROUP BY label ORDER BY last_call_at DESC, label LIMIT {limit:d}
    """
    return await db.scan("tested_versions", TestedVersion, sql)


async def goal_names(db: Database, calls: Selection, limit: int) -> list[str]:
    sql = f"SELECT DISTINCT arrayJoin(goals.name) AS name FROM {_test_calls(calls)} ORDER BY name LIMIT {limit:d}"
    return await db.column("tested_goals", str, sql)


async def load(db: Database, calls: Selection, measures: Sequence[Measure], limit: int) -> list[SimulatedCall]:
    """Oldest first."""
    rows = [measure_sql(measure) for measure in measures]
    sql = f"""
        SELECT id, prompt_version AS version, dimensions[{literal(SCENARIO)}] AS scenario, status,
            [{", ".join(row.state for row in rows)}] AS states, [{", ".join(row.value for row in rows)}] AS `values`,
            [{", ".join(row.judge for row in rows)}] AS judges
        FROM {_test_calls(calls)} ORDER BY started_at, id LIMIT {limit:d}
    """
    return await db.scan("simulated_calls", SimulatedCall, sql)


def _test_calls(calls: Selection) -> str:
    """Those that reached someone. They are few among the real ones, so their keys are found before rows are merged."""
    chosen = where(replace(calls, simulated=True))
    keys = f"(agent_id, started_at, id) IN (SELECT agent_id, started_at, id FROM sessions WHERE {chosen})"
    return f"sessions FINAL WHERE {keys} AND {chosen} AND end_reason != 'NOT_REACHED'"
