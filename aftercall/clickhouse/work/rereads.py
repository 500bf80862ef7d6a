"""Reading stored calls again: the API asks here, and the leader says how far it has come."""

from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum

from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.selection import Selection

_ENDED = tuple(status for status in SessionStatus if status is not SessionStatus.OPEN)


class RereadStatus(StrEnum):
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"
    CANCELLED = "CANCELLED"


@dataclass(frozen=True, slots=True, kw_only=True)
class Reread:
    """It names no call, so an erasure has nothing to take out of it."""

    id: str
    created_at: datetime
    is_preview: bool
    agent_id: str | None = None
    started_from: datetime | None = None
    started_before: datetime | None = None
    status: RereadStatus = RereadStatus.RUNNING
    total_calls: int = 0
    finished_calls: int = 0
    changed_calls: int = 0
    new_transcripts: int = 0
    withheld_calls: int = 0
    expired_calls: int = 0
    skipped_calls: int = 0
    model_requests: int = 0
    questions: int = 0
    input_tokens: int = 0

    @property
    def calls(self) -> Selection:
        return Selection(
            agent_ids=None if self.agent_id is None else (self.agent_id,),
            started_from=self.started_from,
            started_before=self.started_before,
            statuses=_ENDED,
        )


_SELECT = f"SELECT {columns_of(Reread)} FROM rereads FINAL"


async def count(db: Database, calls: Selection) -> int:
    sql = f"SELECT count() FROM sessions FINAL WHERE {where(calls)}"
    return (await db.column("calls_to_reread", int, sql))[0]


async def save(db: Database, reread: Reread, version: int) -> None:
    await db.insert("rereads", [asdict(reread) | {"version": version}])


async def load(db: Database, id: str) -> Reread | None:
    return await db.first("reread", Reread, _SELECT + " WHERE id = {id:String}", id=id)


async def latest(db: Database) -> Reread | None:
    return await db.first("latest_reread", Reread, f"{_SELECT} ORDER BY created_at DESC, id LIMIT 1")


async def running(db: Database) -> list[Reread]:
    """Oldest first."""
    return await db.select("running_rereads", Reread, f"{_SELECT} WHERE status = 'RUNNING' ORDER BY created_at, id")
