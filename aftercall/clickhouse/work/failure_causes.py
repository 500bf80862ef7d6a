"""Why calls could not be judged, grouped."""

from dataclasses import dataclass, replace

from aftercall.clickhouse.calls.selection import FAILURE, FAILURE_CAUSE, where
from aftercall.clickhouse.engine.database import Database
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.selection import Selection

MAX_CAUSES = 20


@dataclass(frozen=True, slots=True)
class FailureCause:
    id: str
    message: str
    """That of its newest call."""
    calls: int
    retryable: bool


async def of(db: Database, calls: Selection) -> list[FailureCause]:
    """The commonest first."""
    sql = f"""
        SELECT cause AS id, argMax(text, started_at) AS message, count() AS calls, toBool(min(judged)) AS retryable
        FROM (
            SELECT {FAILURE_CAUSE} AS cause, {FAILURE} AS text, fault = '' AS judged, started_at
            FROM sessions FINAL WHERE {where(replace(calls, statuses=(SessionStatus.FAILED,)))}
        ) GROUP BY cause ORDER BY calls DESC, cause LIMIT {MAX_CAUSES}
    """
    return await db.scan("failure_causes", FailureCause, sql)
