"""How far the leader has fetched each hosted platform's calls."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.privacy import erasure

# A report alone is not enough: one that was written just before a kill has no commit, and is never assembled.
REPORTED = """
SELECT DISTINCT session_id FROM reports
WHERE session_id IN (SELECT id FROM session_keys WHERE id IN {ids:Array(String)})
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class FetchState:
    platform: str
    is_on: bool = False
    fetched_until: datetime | None = None
    """Every call that had ended by then is stored, or was skipped."""
    checked_at: datetime | None = None
    fetched_calls: int = 0
    skipped_calls: int = 0
    is_failing: bool = False
    last_error: str = ""
    last_error_at: datetime | None = None


async def states(db: Database) -> dict[str, FetchState]:
    sql = f"SELECT {columns_of(FetchState)} FROM platform_fetches FINAL"
    return {state.platform: state for state in await db.select("platform_fetches", FetchState, sql)}


async def save(db: Database, state: FetchState, version: int) -> None:
    await db.insert("platform_fetches", [asdict(state) | {"version": version}])


async def lacking(db: Database, ids: Collection[str]) -> set[str]:
    """Those that are not yet stored calls with a report, and were not erased."""
    unreported = set(ids) - set(await db.column("reported_calls", str, REPORTED, ids=list(ids)))
    return unreported - set(await erasure.banned(db, unreported))
