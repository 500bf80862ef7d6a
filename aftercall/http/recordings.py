"""Serves a call's audio."""

from aiohttp import web

from aftercall.http.responses import send
from aftercall.service.calls import sessions
from aftercall.service.context import Context


async def respond(context: Context, request: web.Request) -> web.StreamResponse:
    found = await sessions.recording(context, request.query.get("session_id", ""))
    if not found:
        raise web.HTTPNotFound(text="This call has no recording, or it has expired.")
    headers = {"Content-Type": "audio/ogg", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    response = web.StreamResponse(headers=headers)
    response.content_length, chunks = found
    return await send(request, response, chunks)
