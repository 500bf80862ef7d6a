"""The API's HTTP routes: GraphQL, its REST mirror, and the downloads."""

from collections.abc import Callable
from functools import partial

from aiohttp import web

from aftercall.clickhouse.engine.database import ONE_THREAD, Backend, Database
from aftercall.graphql.sessions import RECORDING_PATH
from aftercall.http import backup, endpoint, export, labels, recordings, rest
from aftercall.recordings import Recordings
from aftercall.schema.settings import Settings

QUERY_SETTINGS: dict[str, str | int] = {
    **ONE_THREAD,
    "max_execution_time": 20,
    "max_memory_usage": 2 << 30,
    "optimize_move_to_prewhere": 0,  # it takes a tenth of a small query's time, and FINAL leaves it little to move
}


def routes(backend: Backend, db: Database, settings: Settings, work_queued: Callable[[], None]) -> list[web.RouteDef]:
    return [
        web.post("/graphql", endpoint.handler(db, settings, work_queued)),
        web.get("/api/agents/{agent_id:.+}/goal-results", partial(rest.respond, db)),
        web.get("/api/export", partial(export.respond, db), allow_head=False),
        web.get("/api/reviews/labels.jsonl", partial(labels.respond, db), allow_head=False),
        web.get(RECORDING_PATH, partial(recordings.respond, db, Recordings(settings)), allow_head=False),
        # Any page can make a browser GET from loopback. A POST carries its Origin, which the guard checks.
        web.post("/api/backup", backup.handler(backend, settings)),
    ]
