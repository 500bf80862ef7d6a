"""The most that one call may hold. The limits are far above any real call, so an id that passes one is being reused."""

from collections.abc import Collection
from typing import NoReturn

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.telemetry import pieces
from aftercall.clickhouse.telemetry.marks import MARK_BYTES
from aftercall.schema.errors import TooLarge

MAX_CALL_BYTES = 128 << 20
MAX_RECORDS = 100_000
MAX_TRACES = 20_000
MAX_REPORTS = 2_000

LARGE_CALL_BYTES = MAX_REPORTS * MARK_BYTES
"""Only a call that is filed as larger than this can be over a limit, so no other is measured."""

_REUSED = "This id seems to be reused"


async def refuse_too_many_traces(db: Database, session_ids: Collection[str]) -> None:
    """Even to locate a call takes memory for each of its traces."""
    if await pieces.with_more_traces(db, session_ids, MAX_TRACES):
        _refuse(MAX_TRACES, "traces")


async def refuse_too_much(db: Database, scope: pieces.Scope) -> None:
    found = await pieces.measure(db, scope)
    if found.reports > MAX_REPORTS:
        _refuse(MAX_REPORTS, "reports")
    if found.records > MAX_RECORDS:
        _refuse(MAX_RECORDS, "spans and log records")
    if found.weight > MAX_CALL_BYTES:
        _refuse(MAX_CALL_BYTES >> 20, "MiB of spans, logs and reports")


def is_refusal(fault: str) -> bool:
    return fault.startswith(_REUSED)


def _refuse(limit: int, unit: str) -> NoReturn:
    raise TooLarge(f"{_REUSED}: one call may hold {limit:,} {unit}. Give each conversation an id of its own.")
