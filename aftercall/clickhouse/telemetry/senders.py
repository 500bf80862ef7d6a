"""Who sent a call, as far as that can be told without assembling it."""

from collections.abc import Collection

from aftercall.clickhouse.engine.database import Database

_NAMED = "IN {ids:Array(String)}"
REPORTED = f"""
    SELECT session_id, if(
        kind = 'livekit', simpleJSONExtractString(body, 'agent_name'), simpleJSONExtractString(body, 'agent_id')
    ) AS sender
    FROM reports WHERE session_id {_NAMED}
"""
TRACED = f"SELECT SessionId AS session_id, ServiceName AS sender FROM otel_traces WHERE SessionId {_NAMED}"


async def find(db: Database, ids: Collection[str]) -> dict[str, str]:
    """A report's agent, or else the spans' service. Empty for a call with neither."""
    # A call may be very large, and one of its rows is enough.
    enough = "LIMIT 1 SETTINGS max_block_size = 128" if len(ids) == 1 else "LIMIT 1 BY session_id"
    found: dict[str, str] = {}
    for sql in (REPORTED, TRACED):
        if unknown := [id for id in ids if not found.get(id)]:
            rows = await db.select("senders", dict[str, str], f"{sql} {enough}", ids=unknown)
            found |= {row["session_id"]: row["sender"] for row in rows}
    return {id: found.get(id, "") for id in ids}
