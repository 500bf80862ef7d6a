"""Goals that are set on an agent, for clients that cannot tag."""

from collections.abc import Collection
from dataclasses import dataclass

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.calls.conversation import Goal

GOALS = "SELECT agent_id, goals FROM agent_goals FINAL WHERE agent_id IN {agent_ids:Array(String)}"


@dataclass(frozen=True, slots=True)
class _AgentGoals:
    agent_id: str
    goals: tuple[Goal, ...]


async def load(db: Database, agent_ids: Collection[str]) -> dict[str, tuple[Goal, ...]]:
    rows = await db.select("agent_goals", _AgentGoals, GOALS, agent_ids=list(agent_ids))
    return {row.agent_id: row.goals for row in rows}


async def of_agent(db: Database, agent_id: str) -> tuple[Goal, ...]:
    return (await load(db, [agent_id])).get(agent_id, ())
