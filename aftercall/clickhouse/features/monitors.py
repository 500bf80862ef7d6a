"""Monitors and their revisions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import orjson
from pydantic import Json

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.schema.features.monitors import Check, Monitor

COLUMNS = columns_of(Monitor)
CURRENT = f"SELECT {COLUMNS} FROM monitors FINAL ORDER BY created_at DESC, id DESC, revision DESC LIMIT 1 BY id"
REVISIONS = f"SELECT {COLUMNS} FROM monitors FINAL WHERE id IN {{ids:Array(String)}} ORDER BY revision DESC"


@dataclass(frozen=True, slots=True, kw_only=True)
class _StoredMonitor(Monitor):
    check: Json[Check]


async def current(db: Database) -> dict[str, Monitor]:
    """Every monitor at its latest revision, newest first, archived ones too."""
    return {monitor.id: monitor for monitor in await db.select("monitors", _StoredMonitor, CURRENT)}


async def revisions(db: Database, ids: Sequence[str]) -> dict[str, list[Monitor]]:
    found = await db.select("monitor_revisions", _StoredMonitor, REVISIONS, ids=ids)
    return {id: [monitor for monitor in found if monitor.id == id] for id in ids}


async def load(db: Database, id: str) -> Monitor | None:
    return await db.first("monitor", _StoredMonitor, f"{REVISIONS} LIMIT 1", ids=[id])


def as_row(monitor: Monitor) -> dict[str, object]:
    return asdict(monitor) | {"check": orjson.dumps(monitor.check).decode()}
