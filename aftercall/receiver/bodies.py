"""Reads HTTP bodies within the limits. aiohttp undoes the compression, a chunk at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from aftercall.receiver.limits import MAX_REQUEST_BYTES, READ_TIMEOUT_SECONDS, refuse_past
from aftercall.receiver.statuses import UnsupportedFormat
from aftercall.schema.errors import Rejected, Unavailable

Hold = Callable[[int], None]
_ENCODINGS = ("", "identity", "gzip", "deflate", "zstd")
_LONGEST_EMPTY_STREAM = 32


async def read_body(request: web.Request, hold: Hold) -> bytes:
    refuse_past(MAX_REQUEST_BYTES, request.content_length or 0, "The request")
    parts, size = [], 0
    async for chunk in chunks(request):
        size += len(chunk)
        refuse_past(MAX_REQUEST_BYTES, size, "Once decompressed, the request")
        hold(len(chunk))
        parts.append(chunk)
    # aiohttp lets a gzip or zstd stream end early. Half a message does not parse, but none of one would succeed.
    if not size and (request.content_length or 0) > _LONGEST_EMPTY_STREAM:
        raise Rejected("The compressed body is cut short.")
    return b"".join(parts)


async def chunks(request: web.Request) -> AsyncIterator[bytes]:
    if (encoding := request.headers.get("Content-Encoding", "").lower()) not in _ENCODINGS:
        raise UnsupportedFormat(f"Content-Encoding must be gzip, deflate or zstd, not {encoding!r}.")
    content = request.content
    while not content.at_eof():
        try:
            if not (chunk := content.read_nowait()):
                async with asyncio.timeout(READ_TIMEOUT_SECONDS):
                    chunk = await content.readany()
        except (TimeoutError, ConnectionError):
            raise Unavailable("The request stopped arriving. Send it again.") from None
        except (web.RequestPayloadError, HttpProcessingError):
            raise Rejected("The body does not match its Content-Encoding or its length.") from None
        if chunk:
            yield chunk
    if content.exception():
        raise Rejected("The body does not match its Content-Encoding or its length.")
