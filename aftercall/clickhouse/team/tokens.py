"""Named tokens. Only the digest of a secret is stored."""

from datetime import datetime

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.schema.team import Token
from aftercall.schema.times import now

_ALL = f"SELECT {columns_of(Token)} FROM tokens FINAL"
_IS_ACTIVE = f"NOT revoked AND ifNull(expires_at > {{now:{TIME}}}, 1)"


async def active(db: Database) -> list[Token]:
    await db.sync("tokens")
    return await db.select("active_tokens", Token, f"{_ALL} WHERE {_IS_ACTIVE}", now=now())


async def load(db: Database, id: str) -> Token | None:
    await db.sync("tokens")
    return await db.first("token", Token, f"{_ALL} WHERE id = {{id:String}}", id=id)


async def page(db: Database, is_active: bool | None, limit: int, after: tuple[datetime, str] | None) -> list[Token]:
    """Newest first."""
    where = "1" if is_active is None else f"({_IS_ACTIVE}) = {is_active:d}"
    if after:
        where += f" AND (created_at, id) < ({literal(after[0], TIME)}, {literal(after[1])})"
    sql = f"{_ALL} WHERE {where} ORDER BY created_at DESC, id DESC LIMIT {limit:d}"
    return await db.select("tokens", Token, sql, now=now())


async def save(db: Database, token: Token) -> None:
    await db.insert("tokens", [token])
