"""Goals that are set on an agent, for clients that cannot tag."""

from collections.abc import Collection

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.calls.conversation import Goal

GOALS = "SELECT agent_id, goals FROM agent_goals FINAL WHERE agent_id IN {agent_ids:Array(String)}"


async def load(db: Database, agent_ids: Collection[str]) -> dict[str, tuple[Goal, ...]]:
    return dict(await db.tuples("agent_goals", tuple[str, tuple[Goal, ...]], GOALS, agent_ids=list(agent_ids)))


async def of_agent(db: Database, agent_id: str) -> tuple[Goal, ...]:
    return (await load(db, [agent_id])).get(agent_id, ())
