"""`POST /api/backup`: the embedded store and its recordings, streamed as one file. It takes no parameters."""

import asyncio
from contextlib import aclosing

from aiohttp import web

from aftercall import backup_file
from aftercall.http.responses import attachment, error_response, send
from aftercall.service import backup
from aftercall.service.context import Context

# A snapshot keeps erased calls on disk, so a reader that has stalled must not hold it for ever.
_STALL_SECONDS = 120


async def respond(running: asyncio.Lock, context: Context, request: web.Request) -> web.StreamResponse:
    if context.settings.clickhouse_url:
        return error_response(409, "This server keeps its data in ClickHouse. Use ClickHouse's own BACKUP.")
    if running.locked():
        return error_response(409, "Another backup is running.")
    async with running:
        recordings, file = await backup.start(context)
        response = attachment("aftercall.tar.zst", backup_file.CONTENT_TYPE)
        response.headers[backup_file.RECORDINGS_HEADER] = "elsewhere" if recordings is None else str(recordings)
        async with aclosing(file):
            return await send(request, response, file, _STALL_SECONDS)
