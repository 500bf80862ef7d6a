"""Why calls could not be judged, grouped."""

from dataclasses import dataclass, replace

from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.params import Params
from aftercall.schema.selection import Selection
from aftercall.schema.session import SessionStatus

MAX_CAUSES = 20

_MESSAGE = "if(fault != '', fault, judge_error)"
# A message's first clause names the cause. Its numbers vary from call to call, except for an HTTP status.
CAUSE = rf"""lower(hex(cityHash64(replaceRegexpAll(
    splitByRegexp('[.:] ', {_MESSAGE})[1], '\\b(\\d+([,.]\\d+)+|\\d\\d?)\\b', ''
))))"""


@dataclass(frozen=True, slots=True)
class FailureCause:
    id: str
    message: str
    """That of its newest call."""
    calls: int
    retryable: bool


async def of(db: Database, calls: Selection) -> list[FailureCause]:
    """The commonest first."""
    bind = Params()
    sql = f"""
        SELECT cause AS id, argMax(text, started_at) AS message, count() AS calls, toBool(min(judged)) AS retryable
        FROM (
            SELECT {CAUSE} AS cause, {_MESSAGE} AS text, fault = '' AS judged, started_at
            FROM sessions FINAL WHERE {where(replace(calls, statuses=(SessionStatus.FAILED,)), bind)}
        ) GROUP BY cause ORDER BY calls DESC, cause LIMIT {MAX_CAUSES}
    """
    return await db.scan("failure_causes", FailureCause, sql, **bind.bound)
