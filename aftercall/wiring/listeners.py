"""The HTTP and gRPC listeners, and the routes that every process has."""

import asyncio
import os
import socket
from contextlib import AsyncExitStack

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from aftercall.clickhouse.engine.database import Database
from aftercall.http.endpoint import MAX_BODY_BYTES
from aftercall.http.responses import error_response
from aftercall.receiver.grpc import GrpcReceiver
from aftercall.route_rules import needs, public
from aftercall.schema.access import Access
from aftercall.schema.errors import CannotStart, Rejected, Unavailable
from aftercall.schema.team import Right
from aftercall.wiring.guard import guard

log = structlog.get_logger()

_DRAIN_SECONDS = 10
HEALTH_SECONDS = 3


def listen(host: str, port: int, setting: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise CannotStart(
            f"Cannot listen on {address(host, port)}: {cause}. Set {setting} or AFTERCALL_HOST."
        ) from None


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


async def store_is_up(db: Database) -> bool:
    try:
        await asyncio.wait_for(db.ping(), HEALTH_SECONDS)
    except (Unavailable, TimeoutError):
        return False
    return True


def operations(db: Database) -> list[web.RouteDef]:
    async def health(_: web.Request) -> web.Response:
        if not await store_is_up(db):
            return web.json_response({"status": "unavailable", "message": "The store cannot be reached."}, status=503)
        # A restart would free no room, so a full disk must not fail a liveness probe.
        if warnings := db.storage_warnings():
            return web.json_response({"status": "warning", "message": " ".join(warnings)})
        return web.json_response({"status": "ok"})

    return [web.get("/health", public(health)), web.get("/metrics", needs(Right.READ_ALL, make_aiohttp_handler()))]


async def serve_grpc(stack: AsyncExitStack, grpc: GrpcReceiver, host: str, port: int) -> str:
    bound = grpc.server.add_insecure_port(address(host, port))
    await grpc.server.start()
    stack.push_async_callback(grpc.server.stop, _DRAIN_SECONDS)
    return address(host, bound)


async def serve_http(
    stack: AsyncExitStack, routes: list[web.RouteDef], access: Access, listener: socket.socket
) -> None:
    app = web.Application(middlewares=[guard(access), _errors], client_max_size=MAX_BODY_BYTES)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=_DRAIN_SECONDS)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.SockSite(runner, listener, backlog=1024).start()


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (Rejected, Unavailable) as error:
        return error_response(400 if isinstance(error, Rejected) else 503, str(error))
    except (web.HTTPException, ConnectionError):
        raise
    except Exception as error:
        log.error("a request failed", route=str(request.match_info.route.resource), exc_info=error)
        raise
