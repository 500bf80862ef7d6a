"""What the judge has spent, and what the leader says of itself."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.times import now

STATE = "SELECT term, judge_model, paused_reason, keyless_since FROM analyzer_state FINAL"

SPENT_TODAY = """
    SELECT count() AS requests, sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens
    FROM judge_requests FINAL WHERE at >= toStartOfDay({now:DateTime64(3, 'UTC')})
"""

OUTPUT_TOKENS_PER_QUESTION = """
    SELECT sum(output_tokens) / sum(questions) FROM (
        SELECT output_tokens, questions FROM judge_requests
        WHERE at >= now() - INTERVAL 30 DAY AND succeeded AND questions > 0 ORDER BY at DESC LIMIT 500
    ) HAVING count() > 0
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class AnalyzerState:
    term: int = 0
    judge_model: str = ""
    """Empty when the leader has no key."""
    paused_reason: str = ""
    keyless_since: datetime | None = None
    """Calls that ended after this had no key to be queued for."""


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeRequest:
    id: str
    at: datetime
    session_id: str
    model: str
    input_tokens: int
    output_tokens: int
    questions: int
    seconds: float
    succeeded: bool


@dataclass(frozen=True, slots=True)
class Spending:
    requests: int
    input_tokens: int
    output_tokens: int


async def state(db: Database) -> AnalyzerState:
    return await db.first("analyzer_state", AnalyzerState, STATE) or AnalyzerState()


async def save_state(db: Database, state: AnalyzerState, version: int) -> None:
    await db.insert("analyzer_state", [asdict(state) | {"version": version}])


async def record(db: Database, requests: Iterable[JudgeRequest]) -> None:
    await db.insert("judge_requests", requests)


async def spent_today(db: Database) -> Spending:
    (row,) = await db.select("spent_today", Spending, SPENT_TODAY, now=now())
    return row


async def output_tokens_per_question(db: Database) -> float | None:
    """The recent mean, hidden reasoning included."""
    return next(iter(await db.column("output_tokens", float, OUTPUT_TOKENS_PER_QUESTION)), None)
