"""The key behind masking's placeholders."""

from aftercall.clickhouse.engine.database import Database


async def key(db: Database) -> str:
    return (await db.column("masking_key", str, "SELECT key FROM masking_keys ORDER BY created_at, key LIMIT 1"))[0]
