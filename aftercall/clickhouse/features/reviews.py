"""People's answers, and the draws that they answer."""

from collections.abc import Collection
from dataclasses import asdict

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.features.reviews import DrawStage, Review

OF_CALLS = f"""
    SELECT session_id, subject, question, digest, value, note, reviewed_at, earlier, (session_id, subject) IN (
        SELECT session_id, subject FROM review_draws FINAL
        WHERE session_id IN {{ids:Array(String)}} AND stage = {DrawStage.LABELLED}
    ) AS drawn
    FROM reviews FINAL WHERE session_id IN {{ids:Array(String)}}
"""

WITH_GOALS = """
    SELECT DISTINCT session_id FROM reviews FINAL
    WHERE session_id > {after:String} AND startsWith(subject, 'goal:') ORDER BY session_id LIMIT {limit:UInt32}
"""

# The table keeps the row with the latest time, so the new one must be later even if the clock has gone back.
MOVE_DRAWS = """
    INSERT INTO review_draws (session_id, agent_id, started_at, subject, judge, pool, stage, updated_at)
    SELECT session_id, agent_id, started_at, subject, judge, pool, {to:UInt8},
        greatest(now64(6), addMicroseconds(updated_at, 1))
    FROM review_draws FINAL
    WHERE session_id = {session_id:String} AND subject = {subject:String} AND stage = {stage:UInt8}
"""


async def of_calls(db: Database, ids: Collection[str]) -> dict[str, dict[str, Review]]:
    """By call, then by subject."""
    found: dict[str, dict[str, Review]] = {}
    for review in await db.select("reviews", Review, OF_CALLS, ids=list(ids)):
        found.setdefault(review.session_id, {})[review.subject] = review
    return found


async def calls_with_reviewed_goals(db: Database, after: str, limit: int) -> list[str]:
    return await db.column("reviewed_calls", str, WITH_GOALS, after=after, limit=limit)


async def load(db: Database, session_id: str, subject: str) -> Review | None:
    return (await of_calls(db, [session_id])).get(session_id, {}).get(subject)


def as_row(review: Review) -> dict[str, object]:
    return {name: value for name, value in asdict(review).items() if name != "drawn"}


async def move_draws(db: Database, session_id: str, subject: str, stage: DrawStage, to: DrawStage) -> None:
    await db.execute("move_draws", MOVE_DRAWS, session_id=session_id, subject=subject, stage=int(stage), to=int(to))
