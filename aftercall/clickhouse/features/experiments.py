"""Experiments as they were set up. Their results are computed, never stored."""

from datetime import datetime

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.params import TIME
from aftercall.schema.features.experiments import Experiment

SELECT = f"SELECT {columns_of(Experiment)} FROM experiments FINAL"
PAGE = f"""
    {SELECT} WHERE {{first_page:Bool}} OR (created_at, id) < ({{time:{TIME}}}, {{id:String}})
    ORDER BY created_at DESC, id DESC LIMIT {{limit:UInt32}}
"""


async def load(db: Database, id: str) -> Experiment | None:
    return await db.first("experiment", Experiment, SELECT + " WHERE id = {id:String}", id=id)


async def page(db: Database, limit: int, after: tuple[datetime, str] | None) -> list[Experiment]:
    time, id = after or (0, "")
    return await db.select("experiments", Experiment, PAGE, first_page=after is None, time=time, id=id, limit=limit)
