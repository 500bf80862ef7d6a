"""Reading stored calls again: the API asks here, and the leader says how far it has come."""

from dataclasses import asdict, dataclass
from datetime import datetime

from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.schema.features.jobs import RunStatus
from aftercall.schema.selection import ENDED, Selection


@dataclass(frozen=True, slots=True, kw_only=True)
class Reread:
    """It names no call, so an erasure has nothing to take out of it."""

    id: str
    created_at: datetime
    is_preview: bool
    agent_id: str | None = None
    started_from: datetime | None = None
    started_before: datetime | None = None
    status: RunStatus = RunStatus.RUNNING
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
        calls = Selection(started_from=self.started_from, started_before=self.started_before, statuses=ENDED)
        return calls.of_agent(self.agent_id)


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
