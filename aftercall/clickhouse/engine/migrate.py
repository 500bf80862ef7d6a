"""Applies the numbered files in migrations/, forwards only. Every statement can be run twice, even at once."""

import asyncio
import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import NoReturn

import structlog
from clickhouse_connect.driver.binding import format_str

from aftercall.clickhouse.engine.database import Database, StoreError, on_cluster
from aftercall.schema.errors import CannotStart

log = structlog.get_logger()

_SQL = files("aftercall.clickhouse")

# Without the last one, a power cut just after a merge could lose rows that were safe before it.
_FSYNC = "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"
# A small part is one file, and so one fsync instead of a dozen.
DURABLE = f"{_FSYNC}, min_bytes_for_full_part_storage = 10485760"
# Telemetry comes in many small parts and is read about once, so it pays to merge more of them at a time.
STREAM = f"{DURABLE}, merge_selector_base = 16"
# A queue forgets its finished rows, so reading it costs the same however much has passed through.
QUEUE = f"{DURABLE}, allow_experimental_replacing_merge_with_cleanup = 1"

UNFINISHED_RESTORE = "unfinished_restore"
"""A view that exists while a restore runs."""

LEDGER = f"""
    CREATE TABLE IF NOT EXISTS migrations (name String, applied_at DateTime('UTC') DEFAULT now())
    ENGINE = ReplacingMergeTree ORDER BY name SETTINGS {DURABLE}
"""


# On a server, a statement that rewrites a table returns at once. Either engine carries on with one after a restart.
_REWRITES = """
    SELECT sum(parts_to_do) AS parts_left, max(latest_fail_error_code_name) AS error FROM system.mutations
    WHERE database = currentDatabase() AND NOT is_done HAVING count() > 0
"""
_PROGRESS_SECONDS = 5


@dataclass(frozen=True, slots=True)
class _Rewrites:
    parts_left: int
    error: str


def migrations() -> dict[str, list[str]]:
    """Each file's statements, in order."""
    found = sorted((_SQL / "migrations").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".sql"): _statements(file.read_text()) for file in found}


def _statements(text: str) -> list[str]:
    text = Template(text).substitute(durable=DURABLE, stream=STREAM, queue=QUEUE)
    return [statement for statement in text.split(";\n") if statement.strip()]


def replicated(statement: str, cluster: str) -> str:
    """The same statement for every replica of a cluster."""
    if not cluster:
        return statement
    # The default path holds the table's UUID, so a replica that made the table later would share it with no other.
    path = format_str(f"/clickhouse/tables/{cluster}/{{shard}}/{{database}}/{{table}}")

    def engine(found: re.Match[str]) -> str:
        arguments = [path, "'{replica}'", found[2]]
        return f"ENGINE = Replicated{found[1]}({', '.join(filter(None, arguments))})"

    statement = re.sub(r"ENGINE = (\w*MergeTree)(?:\((.*?)\))?", engine, statement)
    defines = r"^\s*(CREATE( OR REPLACE)?|ALTER|TRUNCATE|DROP) (TABLE|VIEW)( IF( NOT)? EXISTS)? \w+"
    return re.sub(defines, lambda found: found[0] + on_cluster(cluster), statement, count=1, flags=re.MULTILINE)


def refuse_unknown(what: str, source: str, unknown: Collection[str]) -> NoReturn:
    """A release only adds migrations at the end, so any other that is unknown is of a format that was withdrawn."""
    if unknown and max(unknown) < max(migrations()):
        raise CannotStart(f"The {what} is in a format that this aftercall cannot read ({source}).")
    raise CannotStart(f"The {what} was written by a newer aftercall ({source}). Upgrade this one.")


async def migrate(db: Database) -> None:
    if await db.column("restoring", bool, f"EXISTS VIEW {UNFINISHED_RESTORE}") == [True]:
        raise CannotStart(
            "A restore into this store has not finished. If it was stopped, delete the store and restore again."
        )
    await upgrade(db)


async def upgrade(db: Database) -> None:
    await apply(db, migrations().keys())
    views = (_SQL / "views.sql").read_text()
    # The last view is named after the file's text, so a start that has nothing to change writes nothing.
    marker = f"views_{hashlib.sha256(views.encode()).hexdigest()[:12]}"
    markers = await db.column("views", str, "SHOW TABLES LIKE 'views%'")
    if marker not in markers:
        dropped = [f"DROP TABLE IF EXISTS {old}" for old in markers if re.fullmatch(r"views_[0-9a-f]{12}", old)]
        for statement in (*dropped, *_statements(views), f"CREATE VIEW IF NOT EXISTS {marker} AS SELECT 1"):
            await db.execute("views", replicated(statement, db.cluster))


async def apply(db: Database, wanted: Collection[str]) -> None:
    # On a cluster, even a CREATE that changes nothing is queued for every replica.
    if await db.column("migrations", bool, "EXISTS TABLE migrations") == [False]:
        await db.execute("migrations", replicated(LEDGER, db.cluster))
    applied, known = await _applied(db), migrations()
    if unknown := applied - known.keys():
        refuse_unknown("store", f"migration {max(unknown)}", unknown)
    for name, statements in known.items():
        if name in wanted and name not in applied:
            try:
                await _run(db, name, statements)
            except StoreError:
                # Another process may have finished this one, and gone on to drop what it reads.
                if name not in await _applied(db):
                    raise


async def _applied(db: Database) -> set[str]:
    await db.sync("migrations")
    return set(await db.column("migrations", str, "SELECT name FROM migrations"))


async def _run(db: Database, name: str, statements: list[str]) -> None:
    progress = asyncio.create_task(_tell_progress(db, name))
    try:
        for statement in statements:
            await db.execute(f"migration {name}", replicated(statement, db.cluster))
            if "ALTER TABLE" in statement:
                await _finish_rewrites(db)
    finally:
        progress.cancel()
    await db.insert("migrations", [{"name": name}])


async def _finish_rewrites(db: Database) -> None:
    await db.sync()
    while True:
        if not await db.first("rewrites", _Rewrites, _REWRITES):
            return
        await asyncio.sleep(0.05)


async def _tell_progress(db: Database, name: str) -> None:
    while True:
        await asyncio.sleep(_PROGRESS_SECONDS)
        rewrites = _Rewrites(0, "")
        with suppress(StoreError):
            rewrites = await db.first("rewrites", _Rewrites, _REWRITES) or rewrites
        problem = {"retrying_after": rewrites.error} if rewrites.error else {}
        log.info("upgrading the store", migration=name, parts_left=rewrites.parts_left, **problem)
