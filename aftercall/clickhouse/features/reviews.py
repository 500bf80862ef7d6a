"""People's answers, and the draws that they answer."""

from collections.abc import Collection
from dataclasses import asdict

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.reviews import DrawStage, Review

OF_CALLS = f"""
    SELECT session_id, subject, question, digest, value, note, reviewed_at, (session_id, subject) IN (
        SELECT session_id, subject FROM review_draws FINAL
        WHERE session_id IN {{ids:Array(String)}} AND stage = {DrawStage.LABELLED}
    ) AS drawn
    FROM reviews FINAL WHERE session_id IN {{ids:Array(String)}}
"""

WITH_GOALS = """
    SELECT DISTINCT session_id FROM reviews FINAL
    WHERE session_id > {after:String} AND startsWith(subject, 'goal:') ORDER BY session_id LIMIT {limit:UInt32}
"""

MOVE_DRAWS = """
    INSERT INTO review_draws (session_id, subject, judge, pool, stage)
    SELECT session_id, subject, judge, pool, {to:UInt8} FROM review_draws FINAL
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


async def save(db: Database, review: Review) -> None:
    """It answers the call's open draws, if it has any."""
    await db.insert("reviews", [{name: value for name, value in asdict(review).items() if name != "drawn"}])
    await _move_draws(db, review.session_id, review.subject, DrawStage.OPEN, DrawStage.LABELLED)


async def delete(db: Database, session_id: str, subject: str) -> None:
    """A drawn call goes back to the head of its queue, so that no one can drop the labels that they dislike."""
    await _move_draws(db, session_id, subject, DrawStage.LABELLED, DrawStage.OPEN)
    await db.insert("reviews", [{"session_id": session_id, "subject": subject, "deleted": 1}])


async def skip(db: Database, session_id: str, subject: str) -> None:
    await _move_draws(db, session_id, subject, DrawStage.OPEN, DrawStage.SKIPPED)


async def _move_draws(db: Database, session_id: str, subject: str, stage: DrawStage, to: DrawStage) -> None:
    await db.execute("move_draws", MOVE_DRAWS, session_id=session_id, subject=subject, stage=int(stage), to=int(to))
