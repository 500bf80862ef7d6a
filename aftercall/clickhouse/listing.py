"""Pages of calls, newest first."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from aftercall.clickhouse.conditions import TIME, CallFilter, Values
from aftercall.clickhouse.database import Database
from aftercall.clickhouse.sessions import newest_rows
from aftercall.schema.session import Session

Position = tuple[datetime, str]
NEWEST_FIRST = "ORDER BY started_at DESC, id DESC"


async def page(db: Database, calls: CallFilter, limit: int, after: Position | None, offset: int = 0) -> list[Session]:
    return await _select(db, calls, after, f"LIMIT {limit:d} OFFSET {offset:d}")


async def page_by_agent(
    db: Database, agent_ids: Sequence[str], calls: CallFilter, limit: int, after: Position | None
) -> dict[str, list[Session]]:
    cut = f"LIMIT {limit:d}" if len(agent_ids) == 1 else f"LIMIT {limit:d} BY agent_id"
    pages: dict[str, list[Session]] = {id: [] for id in agent_ids}
    for session in await _select(db, replace(calls, agent_ids=tuple(agent_ids)), after, cut):
        pages[session.agent_id].append(session)
    return pages


async def _select(db: Database, calls: CallFilter, after: Position | None, cut: str) -> list[Session]:
    """Finds the page's keys from narrow columns, and only then reads its transcripts."""
    bind = Values()
    where = calls.sql(bind)
    if after:
        time = bind(after[0], TIME)
        where += f" AND started_at <= {time} AND (started_at < {time} OR id < {bind(after[1])})"
    keys = f"SELECT agent_id, started_at, id FROM sessions FINAL WHERE {where} {NEWEST_FIRST} {cut}"
    sql = newest_rows(f"(agent_id, started_at, id) IN ({keys})") + NEWEST_FIRST
    return await db.select("calls_page", Session, sql, **bind.bound)
