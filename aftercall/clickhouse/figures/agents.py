"""Which agents there are. One exists once it has a call, a registered version or goals."""

import asyncio
from collections.abc import Sequence

from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import literal
from aftercall.clickhouse.figures import days
from aftercall.clickhouse.figures.rollups import CALLS
from aftercall.schema.selection import Selection
from aftercall.schema.totals import Agent

ACTIVE = """
    SELECT DISTINCT agent_id FROM sessions FINAL
    WHERE agent_id IN {ids:Array(String)} AND started_at > now() - INTERVAL 12 HOUR
"""
WITH_CALLS = """
    SELECT agent_id, max(last_call) AS last_call_at, argMaxIf(name, last_call, name != '') AS name FROM %s
    GROUP BY agent_id ORDER BY agent_id LIMIT {limit:UInt32}
"""
SET_UP = """
    SELECT DISTINCT agent_id FROM (
        SELECT agent_id FROM prompt_versions UNION ALL SELECT agent_id FROM agent_goals FINAL WHERE notEmpty(goals)
    ) WHERE %s ORDER BY agent_id LIMIT {limit:UInt32}
"""


async def existing(db: Database, ids: Sequence[str]) -> dict[str, bool]:
    """Most are known by a recent call, which is quicker to find."""
    found = set(await db.column("active_agents", str, ACTIVE, ids=ids))
    if quiet := [id for id in ids if id not in found]:
        found.update(await load(db, quiet))
    return dict.fromkeys(found, True)


async def load(db: Database, ids: Sequence[str]) -> dict[str, Agent]:
    chosen = Selection(agent_ids=tuple(ids))
    found = await _with_calls(db, chosen, len(ids))
    return found if len(found) == len(ids) else await _set_up(db, chosen, len(ids)) | found


async def page(db: Database, limit: int, after: str) -> list[Agent]:
    """By id."""
    set_up, with_calls = await asyncio.gather(*(read(db, Selection(), limit, after) for read in (_set_up, _with_calls)))
    found = set_up | with_calls
    return [found[id] for id in sorted(found)[:limit]]


async def _with_calls(db: Database, calls: Selection, limit: int, after: str = "") -> dict[str, Agent]:
    source = (await days.of(db, calls)).source(CALLS, "last_call", "name", only=f"agent_id > {literal(after)}")
    return {agent.agent_id: agent for agent in await db.select("agents", Agent, WITH_CALLS % source, limit=limit)}


async def _set_up(db: Database, calls: Selection, limit: int, after: str = "") -> dict[str, Agent]:
    sql = SET_UP % f"{where(calls)} AND agent_id > {literal(after)}"
    return {id: Agent(id) for id in await db.column("agents_set_up", str, sql, limit=limit)}
