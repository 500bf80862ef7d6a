"""Monitors being tried on a call: the API asks here, and the leader answers."""

import uuid
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import IntEnum

import orjson
from pydantic import Json

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.features.monitors import Check
from aftercall.schema.times import now

SELECT = "SELECT id, session_id, created_at, check, verdict, error FROM trials FINAL"
# Nobody is still waiting for an older one.
WAITING = f"{SELECT} WHERE stage = 0 AND created_at > now() - INTERVAL 1 MINUTE"
FINISHED = f"{SELECT} WHERE id = {{id:String}} AND stage = 2"


class _Stage(IntEnum):
    WAITING = 0
    CLAIMED = 1
    FINISHED = 2


@dataclass(frozen=True, slots=True)
class Trial:
    id: str
    session_id: str
    created_at: datetime
    check: Json[Check]
    verdict: Json[Verdict | None] = None
    error: str = ""


async def ask(db: Database, session_id: str, check: Check) -> str:
    trial = Trial(uuid.uuid4().hex, session_id, now(), check)
    await db.insert("trials", [_row(trial, _Stage.WAITING)])
    return trial.id


async def claim_waiting(db: Database) -> list[Trial]:
    waiting = await db.select("waiting_trials", Trial, WAITING)
    await db.insert("trials", (_row(trial, _Stage.CLAIMED) for trial in waiting))
    return waiting


async def finish(db: Database, trial: Trial, verdict: Verdict | None = None, error: str = "") -> None:
    await db.insert("trials", [_row(replace(trial, verdict=verdict, error=error), _Stage.FINISHED)])


async def finished(db: Database, id: str) -> Trial | None:
    return await db.first("finished_trial", Trial, FINISHED, id=id)


def _row(trial: Trial, stage: _Stage) -> dict[str, object]:
    check, verdict = orjson.dumps(trial.check).decode(), orjson.dumps(trial.verdict).decode()
    return asdict(trial) | {"check": check, "verdict": verdict, "stage": stage}
