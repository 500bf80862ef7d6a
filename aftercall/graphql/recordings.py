"""Serves a call's audio."""

from aiohttp import web
from yarl import URL

from aftercall.clickhouse import sessions
from aftercall.clickhouse.database import Database
from aftercall.recordings import Recordings

PATH = "/api/recording"


def recording_url(session_id: str) -> str:
    return str(URL(PATH).with_query(session_id=session_id))


def routes(db: Database, recordings: Recordings) -> list[web.RouteDef]:
    async def recording(request: web.Request) -> web.StreamResponse:
        id = request.query.get("session_id", "")
        # Audio that is resent for an erased call is on disk for a moment, and must not be served.
        found = await recordings.read(id) if await sessions.load(db, [id]) else None
        if not found:
            raise web.HTTPNotFound(text="This call has no recording, or it has expired.")
        size, chunks = found
        headers = {"Content-Type": "audio/ogg", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
        response = web.StreamResponse(headers=headers)
        response.content_length = size
        await response.prepare(request)
        async for chunk in chunks:
            await response.write(chunk)
        return response

    return [web.get(PATH, recording, allow_head=False)]
