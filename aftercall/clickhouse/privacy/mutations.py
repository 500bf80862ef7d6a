"""Deleting and blanking rows by their keys, and then getting their bytes off the disk."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import literal, quoted

# On a cluster a mutation's text goes to ZooKeeper, escaped once more, and a packet there holds 1 MB.
CLUSTER_MUTATION_BYTES = 200_000
MUTATION_BYTES = 4_000_000
# A statement that waits for its mutation fails if the record goes before it has seen that the mutation is done.
_WAITERS_SECONDS = 2

MASKED_TABLES = """
    SELECT DISTINCT table FROM system.parts WHERE database = currentDatabase() AND active AND has_lightweight_delete
"""
_IS_DONE = "database = {database:String} AND is_done"
FINISHED = f"SELECT concat(table, '/', mutation_id) FROM system.mutations WHERE {_IS_DONE}"
# Replicas share one record of a mutation, so it must stay until the last of them has applied it.
FINISHED_EVERYWHERE = f"""
    SELECT concat(table, '/', mutation_id) AS name FROM clusterAllReplicas({{cluster:String}}, system.mutations)
    WHERE {_IS_DONE} GROUP BY name
    HAVING count() >= (SELECT max(total_replicas) FROM system.replicas WHERE database = {{database:String}})
    SETTINGS skip_unavailable_shards = 1
"""
FORGET = f"KILL MUTATION WHERE {_IS_DONE} AND has({{names:Array(String)}}, concat(table, '/', mutation_id))"


@dataclass(frozen=True, slots=True)
class Match:
    """The rows that have one of these keys."""

    columns: Mapping[str, str]
    """The type of each column, by name."""
    keys: Collection[tuple[object, ...]]
    also: str = "1"

    def sql(self) -> str:
        names, by_column = list(self.columns), zip(self.columns.values(), zip(*self.keys, strict=True), strict=True)
        arrays = [literal(values, f"Array({type})") for type, values in by_column]
        if len(names) == 1:
            return f"({names[0]} IN {arrays[0]} AND {self.also})"
        return f"(({', '.join(names)}) IN arrayZip({', '.join(arrays)}) AND {self.also})"


def one_of(column: str, values: Iterable[str], type: str = "String") -> Match:
    return Match({column: type}, [(value,) for value in values])


async def delete(db: Database, table: str, *matches: Match) -> None:
    """Hides the rows at once. Their bytes stay until `rewrite_files`."""
    for where in _conditions(db, matches):
        await delete_where(db, table, where)


async def delete_where(db: Database, table: str, where: str) -> None:
    if await _finds(db, table, where):
        await db.execute(f"delete from {table}", f"DELETE FROM {table} WHERE {where}")


async def blank(db: Database, table: str, column: str, *matches: Match) -> None:
    """Empties one column of the rows, and keeps the rest."""
    for where in _conditions(db, matches):
        if await _finds(db, table, where):
            sql = f"ALTER TABLE {table} UPDATE {column} = '' WHERE {where} SETTINGS mutations_sync = 1"
            await db.execute(f"blank {table}", sql)


async def rewrite_files(db: Database) -> None:
    """Rewrites the files that hold deleted rows, and removes the records of finished mutations, which quote ids."""
    for table in await db.column("masked_tables", str, MASKED_TABLES):
        await db.execute(f"rewrite {table}", f"ALTER TABLE {table} APPLY DELETED MASK SETTINGS mutations_sync = 1")
    sql = FINISHED_EVERYWHERE if db.cluster else FINISHED
    if names := await db.column("finished_mutations", str, sql, database=db.name, cluster=db.cluster):
        await asyncio.sleep(_WAITERS_SECONDS)
        await db.execute("forget_mutations", FORGET, database=db.name, names=names)


async def _finds(db: Database, table: str, where: str) -> bool:
    """A mutation touches every part of its table, so it is worth a look first."""
    return bool(await db.column(f"find in {table}", int, f"SELECT 1 FROM {table} WHERE {where} LIMIT 1"))


def _conditions(db: Database, matches: Iterable[Match]) -> Iterator[str]:
    for group in _groups(matches, CLUSTER_MUTATION_BYTES if db.cluster else MUTATION_BYTES):
        yield " OR ".join(match.sql() for match in group)


def _groups(matches: Iterable[Match], limit: int) -> Iterator[list[Match]]:
    """As few as will hold all the keys, each with about `limit` bytes of them at most."""
    group: list[Match] = []
    size = 0
    for match in matches:
        keys: list[tuple[object, ...]] = []
        for key in match.keys:
            keys.append(key)
            size += sum(len(quoted(value).encode()) + 1 for value in key)
            if size >= limit:
                yield [*group, replace(match, keys=keys)]
                group, keys, size = [], [], 0
        if keys:
            group.append(replace(match, keys=keys))
    if group:
        yield group
