"""Replaces a row only if no one else has, from any process.

The store has no transactions, but a table keeps only the first of the inserts that share a token. An edit's token
names the row that it replaces, so of several edits to one row, exactly one is stored.
"""

import hashlib
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import orjson

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.errors import Unavailable
from aftercall.schema.times import now

_MOST_TOKENS = 100


@dataclass(frozen=True, slots=True)
class RowKey:
    table: str
    columns: Mapping[str, str]

    @property
    def rows(self) -> str:
        """Replaced and deleted ones too. The key's values are bound by their columns' names."""
        return f"{self.table} WHERE " + " AND ".join(f"{name} = {{{name}:String}}" for name in self.columns)


async def last_written(db: Database, key: RowKey) -> datetime:
    """Read it before the row itself, and hand it to `replace`."""
    await db.sync(key.table)
    (time,) = await db.column("last_edit", datetime, f"SELECT max(updated_at) FROM {key.rows}", **key.columns)
    return time


async def replace(db: Database, key: RowKey, written_at: datetime, values: Mapping[str, object]) -> bool:
    """False if another edit replaced that row first."""
    edit_id = uuid.uuid4().hex
    # The table keeps the row with the latest time, so the new one must be later even if a clock has gone back.
    row = {
        **values,
        **key.columns,
        "edit_id": edit_id,
        "updated_at": max(now(), written_at + timedelta(microseconds=1)),
    }
    later = f"SELECT edit_id FROM {key.rows} AND updated_at > CAST({{time:String}} AS DateTime64(6, 'UTC'))"
    # A write that failed can use up its token and leave no row. Every edit then goes on to the same next token.
    for number in range(_MOST_TOKENS):
        token = hashlib.sha256(orjson.dumps([key.columns, written_at, number])).hexdigest()
        await db.insert_first(key.table, row, token)
        await db.sync(key.table)
        time = f"{written_at:%Y-%m-%d %H:%M:%S.%f}"
        if stored := await db.column("later_edits", str, later, time=time, **key.columns):
            return edit_id in stored
    raise Unavailable("The store did not keep the change.")
