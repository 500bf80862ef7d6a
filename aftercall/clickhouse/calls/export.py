"""Every call that matches, a page at a time, in the order of the table's key.

Each page is a range of that key, so no page reads what another one did, whatever the filter.
"""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.calls.sessions import COLUMNS, Key
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.schema.calls.session import Session
from aftercall.schema.selection import Selection

KEYS_PER_READ = 20_000
PAGE_CALLS = 2_000
_PAGE_BYTES = 8 << 20
_IN_KEY_ORDER = "ORDER BY agent_id, started_at, id"


@dataclass(frozen=True, slots=True)
class _Key(Key):
    transcript_bytes: int


async def pages(db: Database, calls: Selection) -> AsyncIterator[list[Session]]:
    """A page may be empty."""
    after = None
    while keys := await _keys(db, calls, after):
        for last in _page_ends(keys):
            yield await _page(db, calls, after, last)
            after = last


async def _keys(db: Database, calls: Selection, after: _Key | None) -> list[_Key]:
    """The keys only set where pages end, so they may include replaced rows, and calls that the filter leaves out."""
    span = Selection(agent_ids=calls.agent_ids, started_from=calls.started_from, started_before=calls.started_before)
    # The merge takes a block from every part. With small blocks, it reads little past the limit.
    sql = f"""
        SELECT agent_id, started_at, id, transcript_bytes FROM sessions
        WHERE {where(span)} AND {_compare(after, ">", ">")} {_IN_KEY_ORDER} LIMIT {KEYS_PER_READ}
        SETTINGS max_block_size = 1024, read_in_order_use_buffering = 0
    """
    return await db.select("export_keys", _Key, sql)


def _page_ends(keys: list[_Key]) -> Iterator[_Key]:
    count = size = 0
    for key in keys:
        count, size = count + 1, size + key.transcript_bytes
        if count == PAGE_CALLS or size >= _PAGE_BYTES or key is keys[-1]:
            yield key
            count = size = 0


async def _page(db: Database, calls: Selection, after: _Key | None, last: _Key) -> list[Session]:
    inside = f"{_compare(after, '>', '>')} AND {_compare(last, '<', '<=')}"
    sql = f"SELECT {COLUMNS} FROM sessions FINAL PREWHERE {inside} WHERE {where(calls)} {_IN_KEY_ORDER}"
    return await db.scan("export_page", Session, sql)


def _compare(key: _Key | None, beyond: str, by_id: str) -> str:
    """Spelled out column by column, which is the form that the primary index can use."""
    if key is None:
        return "1"
    agent, time = literal(key.agent_id), literal(key.started_at, TIME)
    return f"""(agent_id {beyond} {agent} OR (agent_id = {agent} AND (
        started_at {beyond} {time} OR (started_at = {time} AND id {by_id} {literal(key.id)}))))"""
