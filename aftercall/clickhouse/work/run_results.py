"""How the jobs of each run ended. No row holds a call's id or words, so erasure and retention leave the counts."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.features.jobs import Ending, RunResult

COUNTS = """
    SELECT run_id, ending, count() AS calls FROM run_results FINAL
    WHERE run_id IN {ids:Array(String)} GROUP BY run_id, ending
"""


@dataclass(frozen=True, slots=True)
class JobResult:
    run_id: str
    ticket: str
    """Writing a ticket again replaces its row, so no job counts twice."""
    ending: Ending
    version: int


async def record(db: Database, results: Iterable[JobResult]) -> None:
    await db.insert("run_results", results)


async def load(db: Database, run_ids: Collection[str]) -> dict[str, RunResult]:
    """Has every id that was asked for. A run's figures grow until its last job is done."""
    endings: dict[str, Counter[Ending]] = {id: Counter() for id in run_ids}
    for id, ending, calls in await db.tuples("run_results", tuple[str, Ending, int], COUNTS, ids=list(run_ids)):
        endings[id][ending] = calls
    return {id: RunResult.of(counts) for id, counts in endings.items()}
