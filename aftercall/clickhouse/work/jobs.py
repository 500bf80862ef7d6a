"""The leader's queue of calls to judge."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.schema.features.jobs import LIVE_RUN, Job
from aftercall.schema.times import now


class Lane(StrEnum):
    LIVE = "live"
    BACKGROUND = "background"
    RULES = "rules"


COLUMNS = columns_of(Job)
# A live call that has failed or been throttled may do so every time, so it waits with the background work.
LANE = f"multiIf(NOT needs_model, 'rules', run_id = '{LIVE_RUN}' AND attempts + throttles = 0, 'live', 'background')"
IS_DUE = "not_before <= {now:DateTime64(3, 'UTC')}"
FREE_JOBS = "jobs FINAL WHERE session_id NOT IN {busy:Array(String)}"

OVERVIEW = f"""
    SELECT groupUniqArrayIf({LANE}, {IS_DUE}) AS lanes, minOrNullIf(not_before, NOT {IS_DUE}) AS retry_at
    FROM {FREE_JOBS}
"""

# Within one agent's queue, live calls go in the order of their arrival. All else goes newest call first.
_ORDER = f"if(run_id = '{LIVE_RUN}', queued_at, NULL) NULLS LAST, started_at DESC"
_QUEUE = "concat(toString(run_id), '/', toString(agent_id))"
# The next job comes from the queue with the fewest requests out, and among those from the one served longest ago.
DUE = f"""
    SELECT {COLUMNS} FROM (
        SELECT {COLUMNS} FROM {FREE_JOBS} AND {IS_DUE} AND {LANE} = {{lane:String}}
        ORDER BY {_ORDER} LIMIT {{limit:UInt32}} BY run_id, agent_id
    )
    ORDER BY row_number() OVER (PARTITION BY run_id, agent_id ORDER BY {_ORDER})
            + countEqual({{asking:Array(String)}}, {_QUEUE}),
        indexOf({{served:Array(String)}}, {_QUEUE}), {_ORDER}
    LIMIT {{limit:UInt32}}
"""

BACKLOG = "SELECT uniqExact(session_id) AS calls, minOrNull(queued_at) AS oldest_queued_at FROM jobs FINAL"


@dataclass(frozen=True, slots=True)
class Backlog:
    calls: int
    oldest_queued_at: datetime | None


async def overview(db: Database, busy: Collection[str]) -> tuple[set[Lane], datetime | None]:
    """The lanes that have a job due, and when the next of the others falls due."""
    (row,) = await db.tuples("jobs_overview", tuple[set[Lane], datetime | None], OVERVIEW, now=now(), busy=list(busy))
    return row


def queue_of(job: Job) -> str:
    """Each agent has a queue in each run, and the queues take turns."""
    return f"{job.run_id}/{job.agent_id}"


async def due(
    db: Database, lane: Lane, busy: Collection[str], limit: int, *, asking: Sequence[str], served: Sequence[str]
) -> list[Job]:
    """At most one job a call. `asking` has the queue of each request that is out, and `served` the latest last."""
    turns = {"asking": asking, "served": served}
    found = await db.select("due_jobs", Job, DUE, lane=lane, now=now(), busy=list(busy), limit=limit, **turns)
    firsts = {job.session_id: job for job in reversed(found)}
    return [job for job in found if firsts[job.session_id] is job]


async def save(db: Database, jobs: Iterable[Job], version: int) -> None:
    await db.insert("jobs", (asdict(job) | {"done": int(job.done), "version": version} for job in jobs))


async def backlog(db: Database) -> Backlog:
    (row,) = await db.select("backlog", Backlog, BACKLOG)
    return row
