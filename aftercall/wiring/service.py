"""One running aftercall: the store, the receiver, the API and the analyzer."""

import asyncio
import os
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler
from yarl import URL

from aftercall.analyzer.leader import Analyzer
from aftercall.clickhouse import jobs, judging, runs
from aftercall.clickhouse.database import Backend, Database
from aftercall.clickhouse.embedded import EmbeddedBackend
from aftercall.clickhouse.migrate import migrate
from aftercall.graphql import routes as api
from aftercall.receiver import http as receiver
from aftercall.receiver.grpc import GrpcReceiver
from aftercall.receiver.ingest import WRITERS, Ingest
from aftercall.receiver.limits import MIB, Budget
from aftercall.schema import metrics
from aftercall.schema.access import Access
from aftercall.schema.errors import CannotStart, Unavailable
from aftercall.schema.settings import Settings
from aftercall.wiring.guard import PUBLIC, guard

_DRAIN_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Service:
    settings: Settings
    url: URL
    grpc_address: str
    paused_reason: str
    queued_calls: int
    waiting_calls: int


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Service]:
    """Raises `CannotStart`. On the way out, the listeners drain first and the store closes last."""
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.http_port, "AFTERCALL_HTTP_PORT"))
        # gRPC would report a busy port in a paragraph of its own log.
        _listen(settings.host, settings.grpc_port, "AFTERCALL_GRPC_PORT").close()
        backend = stack.enter_context(closing(EmbeddedBackend(settings.data_dir)))
        leader_db = _pool(stack, backend, threads=4)
        api_db = _pool(stack, backend, threads=4, **api.QUERY_LIMITS)
        await migrate(leader_db)

        # Whoever holds the data folder leads, and hears of all work at once.
        analyzer = Analyzer(leader_db, settings, poll_seconds=settings.sweep_seconds)
        ledger, gate = await analyzer.take_office((await judging.state(leader_db)).term + 1)
        backlog, waiting = await asyncio.gather(jobs.backlog(leader_db), runs.count_waiting(leader_db))
        stack.push_async_callback(_stop, asyncio.create_task(analyzer.lead(ledger, gate)))

        budget = Budget(settings.ingest_queue_mb * MIB)
        metrics.INGEST_BYTES_HELD.set_function(lambda: budget.used)
        ingest = Ingest(_pool(stack, backend, threads=WRITERS), budget, analyzer.pieces_stored)
        stack.push_async_callback(ingest.drain)

        access = Access(settings)
        grpc_port = await _serve_grpc(stack, GrpcReceiver(ingest, access), settings)
        routes = [
            *receiver.routes(ingest),
            *api.routes(api_db, settings, analyzer.work_queued),
            *_operations(_pool(stack, backend, threads=1)),
        ]
        await _serve_http(stack, routes, access, listener)
        yield Service(
            settings=settings,
            url=URL.build(scheme="http", host=settings.host, port=listener.getsockname()[1]),
            grpc_address=_address(settings.host, grpc_port),
            paused_reason=gate.paused_reason,
            queued_calls=backlog.calls,
            waiting_calls=waiting,
        )


def stop_signal() -> asyncio.Event:
    """Set by SIGTERM or Ctrl-C."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def _pool(stack: AsyncExitStack, backend: Backend, *, threads: int, **settings: str | int) -> Database:
    return stack.enter_context(closing(Database(backend, threads=threads, **settings)))


def _listen(host: str, port: int, setting: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise CannotStart(
            f"Cannot listen on {_address(host, port)}: {cause}. Set {setting} or AFTERCALL_HOST."
        ) from None


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _operations(db: Database) -> list[web.RouteDef]:
    async def health(_: web.Request) -> web.Response:
        try:
            await db.ping()
        except Unavailable as error:
            return web.json_response({"status": "unavailable", "message": str(error)}, status=503)
        return web.json_response({"status": "ok"})

    return [web.get("/health", health, name=f"{PUBLIC}.health"), web.get("/metrics", make_aiohttp_handler())]


async def _serve_grpc(stack: AsyncExitStack, grpc: GrpcReceiver, settings: Settings) -> int:
    port = grpc.server.add_insecure_port(_address(settings.host, settings.grpc_port))
    await grpc.set_healthy(True)
    await grpc.server.start()
    stack.push_async_callback(grpc.server.stop, _DRAIN_SECONDS)
    return port


async def _serve_http(
    stack: AsyncExitStack, routes: list[web.RouteDef], access: Access, listener: socket.socket
) -> None:
    app = web.Application(middlewares=[guard(access)], client_max_size=api.MAX_BODY_BYTES)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_DRAIN_SECONDS)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.SockSite(runner, listener, backlog=1024).start()


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
