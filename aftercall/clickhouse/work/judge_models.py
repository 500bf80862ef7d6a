"""The names under which each configured model has answered."""

from collections.abc import Iterable

from aftercall.clickhouse.engine.database import Database

ANSWERED = "SELECT DISTINCT answered FROM judge_models WHERE asked = {asked:String}"


async def names(db: Database, asked: str) -> set[str]:
    return {asked, *await db.column("judge_models", str, ANSWERED, asked=asked)}


async def record(db: Database, asked: str, answered: Iterable[str]) -> None:
    await db.insert("judge_models", ({"asked": asked, "answered": name} for name in answered))
