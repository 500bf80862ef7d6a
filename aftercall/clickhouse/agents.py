"""Which agents there are. It reads their newest calls alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from aftercall.clickhouse import listing, sessions
from aftercall.clickhouse.conditions import CallFilter
from aftercall.clickhouse.database import Database

_CALLS_SEARCHED_FOR_A_NAME = 10

SET_UP = (
    "SELECT agent_id FROM prompt_versions UNION DISTINCT SELECT agent_id FROM agent_goals FINAL WHERE notEmpty(goals)"
)

# Without FINAL, this also finds an agent whose calls have all moved or been erased.
CANDIDATES = f"""
    SELECT DISTINCT agent_id FROM (
        SELECT toString(agent_id) AS agent_id FROM (SELECT DISTINCT agent_id FROM sessions) UNION ALL ({SET_UP})
    )
    WHERE agent_id > {{after:String}} ORDER BY agent_id LIMIT {{limit:UInt32}}
"""

LATEST = f"""
    SELECT agent_id, max(started_at) AS last_call_at, argMaxIf(agent_name, started_at, agent_name != '') AS name
    FROM sessions PREWHERE {sessions.ROWS_OF} GROUP BY agent_id
"""


@dataclass(frozen=True, slots=True)
class Agent:
    agent_id: str
    last_call_at: datetime | None = None
    name: str = ""


async def load(db: Database, ids: Sequence[str]) -> dict[str, Agent]:
    """An agent exists once it has a call, a registered version or goals."""
    keys = await listing.keys_by_agent(db, ids, CallFilter(), limit=_CALLS_SEARCHED_FOR_A_NAME)
    found = {agent.agent_id: agent for agent in await db.select("agents", Agent, LATEST, **sessions.values_of(keys))}
    if unseen := [id for id in ids if id not in found]:
        sql = f"SELECT agent_id FROM ({SET_UP}) WHERE agent_id IN {{ids:Array(String)}}"
        found |= {id: Agent(id) for id in await db.column("agents_set_up", str, sql, ids=unseen)}
    return found


async def page(db: Database, limit: int, after: str) -> list[Agent]:
    """By id."""
    agents: list[Agent] = []
    while len(agents) < limit:
        ids = await db.column("agent_ids", str, CANDIDATES, after=after, limit=limit)
        found = await load(db, ids)
        agents += [found[id] for id in ids if id in found]
        if len(ids) < limit:
            break
        after = ids[-1]
    return agents[:limit]
