"""The model writes the names of reasons from calls' lines, so any of them may retell one call."""

from collections.abc import Collection
from dataclasses import replace

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.row_versions import ABOVE_EVERY_LEADER
from aftercall.clickhouse.privacy import mutations

_ERASED = "A call in its sample was erased. Ask for the reasons again."

# No leader can write over this row, so a step that is under way does not bring the names back.
WITHOUT_NAMES = f"""
    INSERT INTO reason_analyses SELECT * REPLACE (
        arrayMap(number -> (concat('Reason ', toString(number)), ''), arrayEnumerate(reasons)) AS reasons,
        if(status = 'FINISHED', 'FINISHED', 'FAILED') AS status,
        if(status = 'FINISHED', '', '{_ERASED}') AS error,
        {ABOVE_EVERY_LEADER} AS version
    ) FROM reason_analyses FINAL WHERE id IN {{ids:Array(String)}}
"""
SAMPLED = "SELECT DISTINCT analysis_id FROM reason_lines WHERE session_id IN {ids:Array(String)}"
UNNAMED = f"SELECT DISTINCT id FROM reason_analyses WHERE version = {ABOVE_EVERY_LEADER}"


async def forget(db: Database, call_ids: Collection[str]) -> None:
    """Takes the wording out of the analyses that sampled these calls. It must run before their lines are deleted."""
    if ids := await db.column("sampling_analyses", str, SAMPLED, ids=list(call_ids)):
        await db.execute("unname_reasons", WITHOUT_NAMES, ids=ids)
    unnamed = mutations.one_of("id", await db.column("unnamed_analyses", str, UNNAMED))
    await mutations.delete(db, "reason_analyses", replace(unnamed, also=f"version < {ABOVE_EVERY_LEADER}"))
