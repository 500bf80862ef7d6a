"""Experiments as they were set up. Their results are computed, never stored."""

from datetime import datetime

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.schema.features.experiments import Experiment

SELECT = f"SELECT {columns_of(Experiment)} FROM experiments FINAL"


async def load(db: Database, id: str) -> Experiment | None:
    return await db.first("experiment", Experiment, SELECT + " WHERE id = {id:String}", id=id)


async def page(db: Database, limit: int, after: tuple[datetime, str] | None) -> list[Experiment]:
    older = f"(created_at, id) < ({literal(after[0], TIME)}, {literal(after[1])})" if after else "1"
    sql = f"{SELECT} WHERE {older} ORDER BY created_at DESC, id DESC LIMIT {limit:d}"
    return await db.select("experiments", Experiment, sql)
