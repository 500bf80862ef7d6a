"""Serves a call's audio."""

from aiohttp import web

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.http.responses import send
from aftercall.recordings import Recordings


async def respond(db: Database, recordings: Recordings, request: web.Request) -> web.StreamResponse:
    id = request.query.get("session_id", "")
    # Audio that is resent for an erased call is on disk for a moment, and must not be served.
    found = await recordings.read(id) if await sessions.load(db, [id]) else None
    if not found:
        raise web.HTTPNotFound(text="This call has no recording, or it has expired.")
    headers = {"Content-Type": "audio/ogg", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    response = web.StreamResponse(headers=headers)
    response.content_length, chunks = found
    return await send(request, response, chunks)
