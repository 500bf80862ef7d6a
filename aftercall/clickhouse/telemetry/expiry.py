"""What telemetry retention means for a call that gets another piece."""

from collections.abc import Mapping
from datetime import date, datetime

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.schema.calls.session import Session


async def outliving_their_pieces(db: Database, first_arrivals: Mapping[str, datetime]) -> dict[str, Session]:
    """The stored calls whose first pieces have expired. The pieces that remain would give only a fragment of each."""
    (day,) = await db.column("telemetry_expiry", date, "SELECT max(day) FROM telemetry_expiry")
    old = [id for id, arrival in first_arrivals.items() if arrival.date() < day]
    return {id: session for id, session in (await sessions.load(db, old)).items() if session.endings}
