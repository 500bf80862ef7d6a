"""Leadership by numbered terms. Each term can be created once, and whoever created the highest one leads."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from aftercall.clickhouse.engine.database import Database, StoreError, on_cluster

RECEIVERS = 0
"""The term under which receivers say that they are up."""

BEAT = """
    INSERT INTO heartbeats (term, owner, expires_at)
    SELECT {term:UInt32}, {owner:String}, now64(3) + toIntervalMillisecond({milliseconds:Int64})
"""
ALIVE = "SELECT owner FROM heartbeats FINAL WHERE term = {term:UInt32} AND expires_at > now64(3)"
OUTLIVES = """
    SELECT 1 FROM heartbeats FINAL
    WHERE term = {term:UInt32} AND owner = {owner:String} AND expires_at > {time:DateTime64(3, 'UTC')}
"""


@dataclass(frozen=True, slots=True)
class Term:
    number: int
    owner: str


class Terms(Protocol):
    async def prepare(self) -> None: ...

    async def create(self, term: Term) -> None:
        """Does nothing if that number is taken. Only `highest` tells who won."""

    async def highest(self) -> Term | None: ...

    async def forget_before(self, number: int) -> None: ...


@dataclass(frozen=True, slots=True)
class ViewTerms:
    """One server lets only one of several racers create a view of a given name."""

    db: Database

    async def prepare(self) -> None:
        pass

    async def create(self, term: Term) -> None:
        sql = f"CREATE VIEW IF NOT EXISTS lease_term_{term.number:d} AS SELECT {{owner:String}} AS owner"
        await self.db.execute("create_term", sql, owner=term.owner)

    async def highest(self) -> Term | None:
        if not (numbers := await self._numbers()):
            return None
        (owner,) = await self.db.column("term_owner", str, f"SELECT owner FROM lease_term_{max(numbers):d}")
        return Term(max(numbers), owner)

    async def forget_before(self, number: int) -> None:
        for old in await self._numbers():
            if old < number:
                await self.db.execute("forget_term", f"DROP VIEW IF EXISTS lease_term_{old:d}")

    async def _numbers(self) -> list[int]:
        names = await self.db.column("terms", str, "SHOW TABLES LIKE 'lease_term_%'")
        return [int(found[1]) for name in names if (found := re.fullmatch(r"lease_term_(\d+)", name))]


@dataclass(frozen=True, slots=True)
class KeeperTerms:
    """Across a cluster, only Keeper decides a race. In strict mode it refuses a key that exists."""

    db: Database

    async def prepare(self) -> None:
        if await self.db.column("prepare_terms", bool, "EXISTS TABLE lease_terms") == [True]:
            return
        sql = f"""
            CREATE TABLE IF NOT EXISTS lease_terms{on_cluster(self.db.cluster)} (number UInt32, owner String)
            ENGINE = KeeperMap({{path:String}}) PRIMARY KEY number
        """
        await self.db.execute("prepare_terms", sql, path=f"/aftercall/{self.db.name}/terms")

    async def create(self, term: Term) -> None:
        sql = "INSERT INTO lease_terms SETTINGS keeper_map_strict_mode = 1 SELECT {number:UInt32}, {owner:String}"
        try:
            await self.db.execute("create_term", sql, number=term.number, owner=term.owner)
        except StoreError as error:
            if error.cause != "KEEPER_EXCEPTION":
                raise

    async def highest(self) -> Term | None:
        sql = "SELECT number, owner FROM lease_terms ORDER BY number DESC LIMIT 1"
        return await self.db.first("terms", Term, sql)

    async def forget_before(self, number: int) -> None:
        await self.db.execute("forget_term", "DELETE FROM lease_terms WHERE number < {number:UInt32}", number=number)


def terms(db: Database) -> Terms:
    return KeeperTerms(db) if db.cluster else ViewTerms(db)


async def beat(db: Database, term: Term, seconds: float) -> None:
    """Says that the owner is alive for that long, by the store's clock. With 0, that it has left."""
    await db.execute("heartbeat", BEAT, term=term.number, owner=term.owner, milliseconds=round(seconds * 1000))


async def alive(db: Database, number: int) -> list[str]:
    return await db.column("heartbeats", str, ALIVE, term=number)


async def has_ended(db: Database, term: Term) -> bool:
    """A replica that lags has only old heartbeats, so it catches up before it says yes."""
    if term.owner in await alive(db, term.number):
        return False
    # Catching up can take longer than a lease, and brings only the heartbeats from before it began.
    (asked_at,) = await db.column("store_time", datetime, "SELECT now64(3, 'UTC')")
    await db.sync("heartbeats")
    return not await db.column("heartbeats", int, OUTLIVES, term=term.number, owner=term.owner, time=asked_at)


async def server_id(db: Database) -> str:
    (id,) = await db.column("server_id", str, "SELECT serverUUID()")
    return id


async def leader(db: Database) -> Term | None:
    term = await terms(db).highest()
    return term if term and term.owner in await alive(db, term.number) else None
