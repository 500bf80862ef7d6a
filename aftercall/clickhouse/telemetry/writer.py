"""Stores what a receiver decoded."""

import uuid
from dataclasses import dataclass

import pyarrow as pa

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.times import now

UNNAMED_RANK = 255

MARK = pa.schema(
    {
        "session_id": pa.string(),
        "trace_id": pa.string(),
        "rank": pa.uint8(),
        "is_model": pa.bool_(),
        "ends_call": pa.bool_(),
        "start_ns": pa.int64(),
        "end_ns": pa.int64(),
        "size": pa.uint64(),
    }
)


@dataclass(frozen=True, slots=True)
class Rows:
    table: str
    rows: pa.Table
    marks: pa.Table
    """The calls and traces that the rows touch, in the shape of `MARK`."""


async def write(db: Database, batches: list[Rows]) -> None:
    """Marks go last, so the leader never looks for rows that are not there yet."""
    received_at = now()
    for batch in batches:
        times = pa.repeat(pa.scalar(received_at), len(batch.rows))
        column = "received_at" if batch.table == "reports" else "ReceivedAt"
        await db.insert_arrow(batch.table, batch.rows.append_column(column, times))
    if marks := [batch.marks for batch in batches if len(batch.marks)]:
        structs = pa.concat_tables(marks).to_struct_array().combine_chunks()
        commit = {
            # Ids sort by time, so the leader's reads stay together.
            "id": [f"{received_at:%Y%m%d%H%M%S%f}-{uuid.uuid4().hex[:16]}"],
            "received_at": [received_at],
            "marks": pa.ListArray.from_arrays([0, len(structs)], structs),
        }
        await db.insert_arrow("commits", pa.table(commit))
