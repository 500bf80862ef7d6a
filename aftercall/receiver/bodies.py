"""Reads HTTP bodies within the limits, and undoes their compression a piece at a time."""

import asyncio
import sys
import zlib
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from aftercall.receiver.limits import BYTES_PER_VALUE, MAX_REQUEST_BYTES, MIB, READ_TIMEOUT_SECONDS, Hold, refuse_past
from aftercall.receiver.otlp.counting import count_json_values
from aftercall.receiver.statuses import UnsupportedFormat
from aftercall.schema.errors import Rejected, Unavailable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# aiohttp could do this, but it takes a stream that is cut short for a whole one, or waits for the rest.
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "gzip": partial(zlib.decompressobj, zlib.MAX_WBITS | 16),
    "deflate": zlib.decompressobj,
    "zstd": zstd.ZstdDecompressor,
}
_MOST_FRAMES = 10_000
_SMALL_BYTES = 32 << 10

T = TypeVar("T")


async def read_body(request: web.Request, hold: Hold, *, is_json: bool = True) -> bytes:
    refuse_past(MAX_REQUEST_BYTES, request.content_length or 0, "The request")
    parts, size = [], 0
    async for chunk in chunks(request):
        size += len(chunk)
        refuse_past(MAX_REQUEST_BYTES, size, "Once decompressed, the request")
        await hold.add(len(chunk))
        parts.append(chunk)
    body = b"".join(parts)
    if is_json:
        await hold_json_values(body, hold)
    return body


async def hold_json_values(data: bytes, hold: Hold) -> None:
    """Without this, the budget would let in many small requests that each grow a hundredfold when parsed."""
    await hold.add(BYTES_PER_VALUE * count_json_values(data))


async def parsed(body: bytes, parse: Callable[[bytes], T]) -> T:
    """A large body must not hold up the event loop. A small one is not worth the trip to a thread."""
    return parse(body) if len(body) <= _SMALL_BYTES else await asyncio.to_thread(parse, body)


def chunks(request: web.Request) -> AsyncIterator[bytes]:
    encoding = request.headers.get("Content-Encoding", "").lower()
    if encoding in ("", "identity"):
        return _as_sent(request)
    if encoding not in _DECOMPRESSORS:
        raise UnsupportedFormat(f"Content-Encoding must be gzip, deflate or zstd, not {encoding!r}.")
    return _decompressed(_as_sent(request), encoding)


async def _as_sent(request: web.Request) -> AsyncIterator[bytes]:
    content = request.content
    while not content.at_eof():
        try:
            if not (chunk := content.read_nowait()):
                async with asyncio.timeout(READ_TIMEOUT_SECONDS):
                    chunk = await content.readany()
        except (TimeoutError, ConnectionError):
            raise Unavailable("The request stopped arriving. Send it again.") from None
        except (web.RequestPayloadError, HttpProcessingError):
            raise Rejected("The body is not framed as its headers say.") from None
        if chunk:
            yield chunk


async def _decompressed(source: AsyncIterator[bytes], encoding: str) -> AsyncIterator[bytes]:
    frame, frames = None, 0
    async for data in source:
        piece = b""
        while data or (frame and len(piece) == MIB):
            if frame is None:
                frame, frames = _DECOMPRESSORS[encoding](), frames + 1
            if frames > _MOST_FRAMES:
                raise Rejected(f"The body has over {_MOST_FRAMES:,} {encoding} frames.")
            try:
                piece = frame.decompress(data, MIB)
            except (zlib.error, zstd.ZstdError):
                raise Rejected(f"The body does not match its Content-Encoding, {encoding}.") from None
            data, frame = (frame.unused_data, None) if frame.eof else (getattr(frame, "unconsumed_tail", b""), frame)
            if piece:
                yield piece
    if frame:
        raise Rejected("The compressed body is cut short.")
