"""What the routes share: reading parameters, and answering with JSON or a file."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import TypeVar

import orjson
import structlog
from aiohttp import web
from pydantic import BaseModel, ValidationError

from aftercall.schema.errors import Rejected, Unavailable

Parameters = TypeVar("Parameters", bound=BaseModel)
log = structlog.get_logger()


def parameters(kind: type[Parameters], given: Mapping[str, object]) -> Parameters:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = "".join(f"{name}: " for name in problem["loc"][:1])
        raise Rejected(f"{name}{problem['msg'].removeprefix('Value error, ')}.") from None


def json_response(status: int, body: object) -> web.Response:
    text = orjson.dumps(body, option=orjson.OPT_UTC_Z)
    return web.Response(
        status=status, body=text, content_type="application/json", headers={"Cache-Control": "no-store"}
    )


def error_response(status: int, message: str) -> web.Response:
    return json_response(status, {"errors": [{"message": message}]})


def attachment(name: str, content_type: str) -> web.StreamResponse:
    disposition = f'attachment; filename="{name}"'
    return web.StreamResponse(
        headers={"Content-Type": content_type, "Content-Disposition": disposition, "Cache-Control": "no-store"}
    )


async def send(
    request: web.Request, response: web.StreamResponse, chunks: AsyncIterator[bytes], stall_seconds: float | None = None
) -> web.StreamResponse:
    """A failure before the first chunk can still have a status of its own."""
    first = await anext(chunks, b"")
    try:
        await response.prepare(request)
        await asyncio.wait_for(response.write(first), stall_seconds)
        async for chunk in chunks:
            await asyncio.wait_for(response.write(chunk), stall_seconds)
    except (Unavailable, ConnectionError, TimeoutError) as error:
        log.warning("a download broke off", route=request.path, error=str(error) or "the reader stalled")
        # Dropped before its last chunk, so that no client takes a part for the whole.
        if request.transport:
            request.transport.abort()
    return response
