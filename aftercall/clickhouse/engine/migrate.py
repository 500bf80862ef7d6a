"""Applies the numbered files in migrations/, forwards only. Every statement can be run twice, even at once."""

import re
from collections.abc import Collection
from importlib.resources import files
from string import Template
from typing import NoReturn

from aftercall.clickhouse.engine.database import Database, on_cluster
from aftercall.schema.errors import CannotStart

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


def migrations() -> dict[str, list[str]]:
    """Each file's statements, in order."""
    found = {}
    for file in sorted((files("aftercall.clickhouse") / "migrations").iterdir(), key=lambda file: file.name):
        text = Template(file.read_text()).substitute(durable=DURABLE, stream=STREAM, queue=QUEUE)
        found[file.name.removesuffix(".sql")] = [statement for statement in text.split(";\n") if statement.strip()]
    return found


def replicated(statement: str, cluster: str) -> str:
    """The same statement for every replica of a cluster. Keeper paths come from the servers' own defaults."""
    if not cluster:
        return statement
    statement = re.sub(r"ENGINE = (\w*MergeTree)", r"ENGINE = Replicated\1", statement)
    defines = r"^\s*(CREATE (OR REPLACE )?(TABLE|VIEW)( IF NOT EXISTS)?|ALTER TABLE) \w+"
    return re.sub(defines, lambda found: found[0] + on_cluster(cluster), statement, count=1, flags=re.MULTILINE)


def refuse_unknown(what: str, source: str, unknown: Collection[str]) -> NoReturn:
    """A release only adds migrations at the end, so any other that is unknown is of a format that was withdrawn."""
    if unknown and max(unknown) < max(migrations()):
        raise CannotStart(f"The {what} is in a format that this aftercall cannot read ({source}). See CHANGELOG.md.")
    raise CannotStart(f"The {what} was written by a newer aftercall ({source}). Upgrade this one.")


async def migrate(db: Database) -> None:
    if await db.column("restoring", bool, f"EXISTS VIEW {UNFINISHED_RESTORE}") == [True]:
        raise CannotStart(
            "A restore into this store has not finished. If it was stopped, delete the store and restore again."
        )
    await apply(db, migrations().keys())


async def apply(db: Database, wanted: Collection[str]) -> None:
    await db.execute("migrations", replicated(LEDGER, db.cluster))
    await db.sync("migrations")
    applied = set(await db.column("migrations", str, "SELECT name FROM migrations"))
    known = migrations()
    if unknown := applied - known.keys():
        refuse_unknown("store", f"migration {max(unknown)}", unknown)
    for name, statements in known.items():
        if name in wanted and name not in applied:
            for statement in statements:
                await db.execute(f"migration {name}", replicated(statement, db.cluster))
            await db.insert("migrations", [{"name": name}])
