"""Weekly digests, and how each one's deliveries have gone."""

from dataclasses import asdict

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.row_versions import BELOW_EVERY_LEADER
from aftercall.schema.features.digests import Digest, DigestDelivery

DIGESTS = f"SELECT {columns_of(Digest)} FROM digests FINAL ORDER BY created_at DESC, id DESC"
LATEST = f"""
    SELECT {columns_of(DigestDelivery)} FROM digest_deliveries FINAL WHERE on_request = {{on_request:Bool}}
    ORDER BY at DESC LIMIT 1 BY digest_id
"""


async def current(db: Database) -> dict[str, Digest]:
    """Newest first."""
    return {digest.id: digest for digest in await db.select("digests", Digest, DIGESTS)}


async def load(db: Database, id: str) -> Digest | None:
    return (await current(db)).get(id)


async def latest_deliveries(db: Database, *, on_request: bool) -> dict[str, DigestDelivery]:
    """By digest."""
    rows = await db.select("digest_deliveries", DigestDelivery, LATEST, on_request=on_request)
    return {delivery.digest_id: delivery for delivery in rows}


async def save_delivery(db: Database, delivery: DigestDelivery, version: int = BELOW_EVERY_LEADER) -> None:
    await db.insert("digest_deliveries", [asdict(delivery) | {"version": version}])
