"""Reads and writes whole calls, by id."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from operator import attrgetter
from typing import Annotated

from pydantic import AfterValidator

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.calls.session import Session, UnreadTurns

FIELDS = [field.name for field in fields(Session)]
COLUMNS = ", ".join(FIELDS)
_BUT_THE_TEXT = ", ".join(name for name in FIELDS if name not in ("turns", "system_prompt"))
# What a list shows, and what a call's status follows from. Reading only these takes half the time.
_SUMMARY = """
    id, agent_id, account_id, started_at, ended_at, ended, prompt_version, version_derived, simulated, goals, verdicts,
    outcomes, end_reason, content_hint, fault, monitor_ids, given_up_at
"""
_values = attrgetter(*FIELDS)
_key = attrgetter("agent_id", "started_at", "id")

HAS_ID = """
    (agent_id, started_at, id) IN (SELECT agent_id, started_at, id FROM session_keys WHERE id IN {ids:Array(String)})
"""
KEYS = "SELECT agent_id, started_at, id FROM session_keys WHERE id IN {ids:Array(String)}"
ROWS_OF = """
    (agent_id, started_at, id)
    IN arrayZip({agents:Array(String)}, {starts:Array(DateTime64(3, 'UTC'))}, {ids:Array(String)})
"""


@dataclass(frozen=True, slots=True)
class Key:
    agent_id: str
    started_at: datetime
    id: str


@dataclass(frozen=True, slots=True, kw_only=True)
class _WithoutText(Session):
    turns: Annotated[int, AfterValidator(UnreadTurns)] = 0  # type: ignore[assignment]


def newest_rows(columns: str, where: str) -> str:
    """For a condition on the key, which PREWHERE applies before the calls' neighbours are merged."""
    return f"SELECT {columns} FROM sessions FINAL PREWHERE {where}"


async def load_all(db: Database, ids: Collection[str]) -> list[Session]:
    """Oldest write first. A call has two rows only when a crash came between the two months of a move."""
    sql = newest_rows(COLUMNS, HAS_ID) + " ORDER BY version"
    return await db.select("sessions", Session, sql, ids=list(ids)) if ids else []


async def load(db: Database, ids: Collection[str]) -> dict[str, Session]:
    return {session.id: session for session in await load_all(db, ids)}


async def load_without_text(db: Database, keys: Sequence[Key], *, details: bool) -> list[Session]:
    """In the order of the keys. The turns and the system prompt, which are most of a call's bytes, are not read.

    Without `details`, only its summary is, and the other fields have their defaults.
    """
    sql = newest_rows(f"{_BUT_THE_TEXT if details else _SUMMARY}, length(turns.role) AS turns", ROWS_OF)
    # Each agent's calls are in another part of the table.
    read = db.scan if len({key.agent_id for key in keys}) > 1 else db.select
    rows = await read("sessions", _WithoutText, sql, **values_of(keys)) if keys else []
    found = {_key(session): session for session in rows}
    return [found[key] for key in map(_key, keys) if key in found]


async def keys_of(db: Database, ids: Collection[str]) -> list[Key]:
    return await db.select("session_keys", Key, KEYS, ids=list(ids))


def values_of(keys: Collection[Key]) -> dict[str, object]:
    """For `ROWS_OF`."""
    return {"agents": [k.agent_id for k in keys], "starts": [k.started_at for k in keys], "ids": [k.id for k in keys]}


async def save(
    db: Database,
    sessions: list[Session],
    replaced: Iterable[Session],
    version: int,
    counted_until: datetime | None = None,
    *,
    outcomes_only: bool = False,
) -> None:
    """Writes `sessions` and removes the rows of `replaced` that they do not overwrite, in one insert."""
    old_keys, new_keys = set(map(_key, replaced)), set(map(_key, sessions))
    await note_changed_days(db, (key[:2] for key in old_keys | new_keys), counted_until, outcomes_only=outcomes_only)
    # Keys go first, so that no row exists which cannot be found by its id.
    await db.insert("session_keys", (_key_row(key) for key in new_keys - old_keys))
    rows = [dict(zip(FIELDS, _values(session), strict=True), status=session.status) for session in sessions]
    rows += [_key_row(key) | {"gone": 1, "status": "OPEN"} for key in old_keys - new_keys]
    for row in rows:
        row["version"] = version
    await db.insert("sessions", rows)


async def note_changed_days(
    db: Database, calls: Iterable[tuple[str, datetime]], until: datetime | None = None, *, outcomes_only: bool = False
) -> None:
    """Call it before writing the calls with those agents and starts. Calls after `until` are in no stored day yet."""
    changed = {(agent_id, start.astimezone(UTC).date()) for agent_id, start in calls if not until or start < until}
    notes = ({"agent_id": agent_id, "day": day, "outcomes_only": outcomes_only} for agent_id, day in changed)
    await db.insert("changed_days", notes)


def _key_row(key: tuple[object, ...]) -> dict[str, object]:
    return dict(zip(("agent_id", "started_at", "id"), key, strict=True))
