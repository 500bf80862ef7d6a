"""Pages of calls, newest first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.calls.sessions import Key
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.schema.calls.session import Session
from aftercall.schema.selection import Selection
from aftercall.schema.times import EPOCH, now

Position = tuple[datetime, str]

# FINAL cannot read backwards and stop. Looking at the last hours first keeps a page's cost apart from the store's size.
_WINDOWS = (timedelta(hours=2), timedelta(hours=12), timedelta(days=3), timedelta(days=15))
_FEW_CALLS_WITHIN = timedelta(days=3, hours=2)
_INSTANT = timedelta(milliseconds=1)


async def page(
    db: Database, calls: Selection, limit: int, after: Position | None, offset: int = 0, *, details: bool = False
) -> list[Session]:
    keys: list[Key] = []
    for window in [calls] if offset else await _parts(db, calls, after):
        keys += await _keys(db, window, after, f"LIMIT {limit - len(keys):d} OFFSET {offset:d}")
        if len(keys) == limit:
            break
    return await sessions.load_without_text(db, keys, details=details)


async def page_by_agent(
    db: Database, agent_ids: Sequence[str], calls: Selection, limit: int, after: Position | None, *, details: bool
) -> dict[str, list[Session]]:
    found: dict[str, list[Key]] = {id: [] for id in agent_ids}
    for window in await _parts(db, calls, after):
        if short := tuple(id for id, keys in found.items() if len(keys) < limit):
            cut = f"LIMIT {limit:d}" if len(short) == 1 else f"LIMIT {limit:d} BY agent_id"
            for key in await _keys(db, replace(window, agent_ids=short), after, cut):
                found[key.agent_id].append(key)
    pages, listed = defaultdict(list), [key for keys in found.values() for key in keys[:limit]]
    for session in await sessions.load_without_text(db, listed, details=details):
        pages[session.agent_id].append(session)
    return pages


async def _parts(db: Database, calls: Selection, after: Position | None) -> list[Selection]:
    """The windows, and in its place among them the call outside the range whose whole id is searched for."""
    parts = list(windows(calls, after))
    if not calls.search or not (calls.started_from or calls.started_before):
        return parts
    for key in set(await sessions.keys_of(db, [calls.search])):
        alone = replace(
            calls, session_ids=(key.id,), started_from=key.started_at, started_before=key.started_at + _INSTANT
        )
        if calls.started_before and key.started_at >= calls.started_before:
            parts.insert(0, alone)
        elif calls.started_from and key.started_at < calls.started_from:
            parts.append(alone)
    return parts


def windows(calls: Selection, after: Position | None) -> Iterator[Selection]:
    """The filter's range of time in parts, newest first."""
    newest = max(EPOCH, min(filter(None, (now(), calls.started_before, after[0] if after else None))))
    cuts = [newest - width for width in _WINDOWS if newest - width > (calls.started_from or EPOCH)]
    for before, start in pairwise([calls.started_before, *cuts, calls.started_from]):
        yield replace(calls, started_from=start, started_before=before)


async def _keys(db: Database, calls: Selection, after: Position | None, cut: str) -> list[Key]:
    """From narrow columns alone. Only the page's own transcripts are read afterwards."""
    chosen = where(calls)
    if after:
        time = literal(after[0], TIME)
        chosen += f" AND started_at <= {time} AND (started_at < {time} OR id < {literal(after[1])})"
    sql = f"SELECT agent_id, started_at, id FROM sessions FINAL WHERE {chosen} ORDER BY started_at DESC, id DESC {cut}"
    is_recent = calls.started_from and now() - calls.started_from < _FEW_CALLS_WITHIN
    is_quick = is_recent and not (calls.search or calls.dimensions)
    return await (db.select if is_quick else db.scan)("page_keys", Key, sql)
