"""The API's HTTP routes: GraphQL, its REST mirror, and the downloads."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from aftercall.graphql.calls.sessions import RECORDING_PATH
from aftercall.http import backup, endpoint, export, labels, recordings, rest
from aftercall.route_rules import CALLER, needs
from aftercall.schema.team import Right
from aftercall.service.context import Context, Service


def routes(service: Service) -> list[web.RouteDef]:
    def handler(right: Right, respond: Callable[[Context, web.Request], Awaitable[web.StreamResponse]]) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            return await respond(await service.context_for(request[CALLER]), request)

        return needs(right, handle)

    return [
        web.post("/graphql", handler(Right.READ, endpoint.respond)),
        web.get("/api/agents/{agent_id:.+}/goal-results", handler(Right.READ, rest.respond)),
        web.get("/api/export", handler(Right.READ, export.respond), allow_head=False),
        web.get("/api/reviews/labels.jsonl", handler(Right.READ_ALL, labels.respond), allow_head=False),
        web.get(RECORDING_PATH, handler(Right.READ, recordings.respond), allow_head=False),
        # Any page can make a browser GET from loopback. A POST carries its Origin, which the guard checks.
        web.post("/api/backup", handler(Right.ADMINISTER, partial(backup.respond, asyncio.Lock()))),
    ]
