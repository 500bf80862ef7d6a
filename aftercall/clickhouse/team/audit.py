"""Who changed what."""

from datetime import UTC, datetime

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.literals import literal
from aftercall.schema.team import AuditEntry


async def add(db: Database, entry: AuditEntry) -> None:
    await db.insert("audit_entries", [entry])


async def page(
    db: Database, /, limit: int, after: tuple[datetime, str] | None, **equal_to: str | None
) -> list[AuditEntry]:
    """Newest first. `equal_to` gives the values that columns must have."""
    parts = [f"{column} = {literal(value)}" for column, value in equal_to.items() if value is not None]
    if after:
        # As text, since a bound time is cut to milliseconds.
        at = literal(f"{after[0].astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}", "DateTime64(6, 'UTC')")
        parts.append(f"at <= {at} AND (at, id) < ({at}, {literal(after[1])})")
    sql = f"""
        SELECT {columns_of(AuditEntry)} FROM audit_entries WHERE {" AND ".join(parts) or "1"}
        ORDER BY at DESC, id DESC LIMIT {limit:d}
    """
    return await db.select("audit_entries", AuditEntry, sql)
