"""Reads HTTP bodies within the limits. aiohttp undoes the compression, a chunk at a time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from aftercall.receiver.limits import MAX_REQUEST_BYTES, READ_TIMEOUT_SECONDS, refuse_past
from aftercall.receiver.statuses import UnsupportedFormat
from aftercall.schema.errors import Rejected, Unavailable

Hold = Callable[[int], None]
_ENCODINGS = ("", "identity", "gzip", "deflate", "zstd")


async def read_body(request: web.Request, hold: Hold) -> bytes:
    if (encoding := request.headers.get("Content-Encoding", "").lower()) not in _ENCODINGS:
        raise UnsupportedFormat(f"Content-Encoding must be gzip, deflate or zstd, not {encoding!r}.")
    refuse_past(MAX_REQUEST_BYTES, request.content_length or 0, "The request")
    return await gather(chunks(request.content.readany), hold)


async def gather(source: AsyncIterator[bytes], hold: Hold) -> bytes:
    parts, size = [], 0
    async for chunk in source:
        size += len(chunk)
        refuse_past(MAX_REQUEST_BYTES, size, "Once decompressed, the request")
        hold(len(chunk))
        parts.append(chunk)
    return b"".join(parts)


async def chunks(read: Callable[[], Awaitable[bytes]]) -> AsyncIterator[bytes]:
    while True:
        try:
            async with asyncio.timeout(READ_TIMEOUT_SECONDS):
                chunk = await read()
        except (TimeoutError, ConnectionError):
            raise Unavailable("The request stopped arriving. Send it again.") from None
        except (web.RequestPayloadError, HttpProcessingError):
            raise Rejected("The body does not match its Content-Encoding or its length.") from None
        if not chunk:
            return
        yield chunk
