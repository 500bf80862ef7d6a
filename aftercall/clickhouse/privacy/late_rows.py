"""Finds rows that name an erased call, because they were being written while it was erased."""

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.privacy import erasure
from aftercall.clickhouse.privacy.erasure import Erasure
from aftercall.clickhouse.privacy.policies import POLICIES

PARTS = "SELECT name FROM system.parts WHERE database = currentDatabase() AND table = {table:String} AND active"
ERASED_IDS = """
    SELECT DISTINCT %(column)s FROM %(table)s
    WHERE _part NOT IN {searched:Array(String)} AND SHA256(%(column)s) IN erased
"""


class LateRows:
    """A part never changes, so each search reads only the parts that are new since the last."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._searched: dict[str, list[str]] = {}

    async def queue_for_erasure(self) -> None:
        if not await erasure.any_erased(self._db):
            return
        for table, policy in POLICIES.items():
            if policy.id_column and not policy.has_marks:
                parts = await self._db.column("parts", str, PARTS, table=table)
                sql = ERASED_IDS % {"table": table, "column": policy.id_column}
                ids = await self._db.column(f"late rows in {table}", str, sql, searched=self._searched.get(table, []))
                await erasure.queue(self._db, [*map(Erasure, ids)])
                self._searched[table] = parts
