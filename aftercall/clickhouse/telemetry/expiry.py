"""What telemetry retention means for a call that gets another piece."""

from datetime import date

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.telemetry.evidence import Location


async def beyond_change(db: Database, located: list[Location]) -> set[str]:
    """Ended calls whose first pieces have expired. A late piece must not replace one with a fragment."""
    (day,) = await db.column("telemetry_expiry", date, "SELECT max(day) FROM telemetry_expiry")
    old = [location.session_id for location in located if location.first_received_at.date() < day]
    return {id for id, session in (await sessions.load(db, old)).items() if session.ended}
