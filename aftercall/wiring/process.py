"""One running aftercall: the store, the receiver, the API and the analyzer."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from yarl import URL

from aftercall import dashboard
from aftercall import http as api
from aftercall.analyzer.judging.gate import NO_KEY
from aftercall.analyzer.leadership.election import Election, announce_receiver
from aftercall.analyzer.leadership.leader import Analyzer
from aftercall.analyzer.loops import retry_forever
from aftercall.clickhouse.engine.database import (
    API_SETTINGS,
    INGEST_SETTINGS,
    LEADER_SETTINGS,
    ONE_THREAD,
    Backend,
    Database,
)
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.clickhouse.work import jobs, judging, lease, runs
from aftercall.receiver import http as receiver
from aftercall.receiver.grpc import GrpcReceiver
from aftercall.receiver.ingest import WRITERS, Ingest
from aftercall.receiver.webhooks import store_fetched
from aftercall.schema.access import Access
from aftercall.schema.errors import CannotStart, Unavailable
from aftercall.schema.settings import Settings
from aftercall.service.context import Service
from aftercall.service.team.token_cache import READ_SECONDS, TokenCache
from aftercall.wiring import import_preview, listeners, memory

# While a thread rebuilds a batch of calls, the event loop waits this long for the interpreter after each system call.
_THREAD_SWITCH_SECONDS = 0.001


@dataclass(frozen=True, slots=True)
class Running:
    settings: Settings
    url: URL
    grpc_address: str
    paused_reason: str
    queued_calls: int
    waiting_calls: int


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Running]:
    """Raises `CannotStart`. On the way out, the listeners drain first and the store closes last."""
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listeners.listen(settings.host, settings.http_port, "AFTERCALL_HTTP_PORT"))
        # gRPC would report a busy port in a paragraph of its own log.
        listeners.listen(settings.host, settings.grpc_port, "AFTERCALL_GRPC_PORT").close()
        backend, control_db = await _open_store(stack, settings)
        analyzer, ingest = _analyzer_and_ingest(stack, backend, settings)
        if not settings.clickhouse_url:
            # Whoever holds the data folder leads.
            paused_reason = await _lead(stack, analyzer, _pool(stack, backend, Analyzer.THREADS, **LEADER_SETTINGS))
        else:
            paused_reason = "" if settings.openai_api_key else NO_KEY
            _run_until_exit(stack, announce_receiver(control_db, settings.lease_seconds))
            if settings.analyzer == "inline":
                _run_until_exit(stack, Election(backend, control_db, analyzer, settings.lease_seconds).run())

        api_db = _pool(stack, backend, 6, **API_SETTINGS)
        health_db = _pool(stack, backend, 1, max_execution_time=listeners.HEALTH_SECONDS)
        backlog, waiting = await asyncio.gather(jobs.backlog(api_db), runs.count_waiting(api_db))
        tokens = _token_cache(stack, backend)
        access = Access(settings, tokens.caller)
        service = Service(
            backend, api_db, ingest.recordings, settings, analyzer.work_queued, ingest.masked_value, tokens.forget
        )
        grpc = GrpcReceiver(ingest, access, partial(listeners.store_is_up, health_db))
        grpc_address = await listeners.serve_grpc(stack, grpc, settings.host, settings.grpc_port)
        await listeners.serve_http(stack, routes(service, ingest, access, health_db), access, listener)
        _tune_interpreter(stack)
        url = URL.build(scheme="http", host=settings.host, port=listener.getsockname()[1])
        yield Running(settings, url, grpc_address, paused_reason, backlog.calls, waiting)


def routes(service: Service, ingest: Ingest, access: Access, health_db: Database) -> list[web.RouteDef]:
    return [
        *receiver.routes(ingest, access),
        *dashboard.routes(),
        *api.routes(service),
        *import_preview.routes(service.db, ingest),
        *listeners.operations(health_db),
    ]


@asynccontextmanager
async def working(settings: Settings) -> AsyncIterator[URL]:
    """The analyzer alone. Yields the address of its /health and /metrics."""
    if not settings.clickhouse_url:
        raise CannotStart("A worker needs AFTERCALL_CLICKHOUSE_URL. The embedded store serves one process.")
    # GOAL_ANALYZER=off is how `serve` leaves the work to workers, and they often share its environment.
    settings = settings.model_copy(update={"analyzer": "inline"})
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listeners.listen(settings.host, settings.http_port, "AFTERCALL_HTTP_PORT"))
        backend, control_db = await _open_store(stack, settings)
        analyzer, _ = _analyzer_and_ingest(stack, backend, settings)
        _run_until_exit(stack, Election(backend, control_db, analyzer, settings.lease_seconds).run())
        access = Access(settings, _token_cache(stack, backend).caller)
        await listeners.serve_http(stack, listeners.operations(_pool(stack, backend, 1)), access, listener)
        _tune_interpreter(stack)
        yield URL.build(scheme="http", host=settings.host, port=listener.getsockname()[1])


def stop_signal() -> asyncio.Event:
    """Set by SIGTERM or Ctrl-C."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def _open_store(stack: AsyncExitStack, settings: Settings) -> tuple[Backend, Database]:
    """Each back end is imported only if it is used: the embedded engine takes 150 MB."""
    backend: Backend
    if settings.clickhouse_url:
        from aftercall.clickhouse.engine.server import ServerBackend

        backend = ServerBackend(settings.clickhouse_url, settings.clickhouse_cluster)
    else:
        from aftercall.clickhouse.engine.embedded import EmbeddedBackend

        backend = EmbeddedBackend(settings.data_dir)
    stack.callback(backend.close)
    db = _pool(stack, backend, 2)
    await migrate(db)
    await lease.terms(db).prepare()
    return backend, db


async def _lead(stack: AsyncExitStack, analyzer: Analyzer, db: Database) -> str:
    """Gives the reason why judging is paused, if it is. With no room to begin a term, the API still starts."""
    begin_term = partial(analyzer.begin_term, db, (await judging.state(db)).term + 1)

    async def lead_later() -> None:
        await analyzer.lead(await retry_forever("Starting the analyzer", begin_term))

    try:
        context = await begin_term()
    except Unavailable as error:
        _run_until_exit(stack, lead_later())
        return str(error)
    _run_until_exit(stack, analyzer.lead(context))
    return context.gate.paused_reason


def _analyzer_and_ingest(stack: AsyncExitStack, backend: Backend, settings: Settings) -> tuple[Analyzer, Ingest]:
    """Ingest wakes the leader, and the leader stores what it fetches from platforms through ingest."""

    def service_on(leaders_db: Database) -> Service:
        return Service(backend, leaders_db, ingest.recordings, settings, analyzer.work_queued)

    analyzer: Analyzer = Analyzer(settings, lambda documents: store_fetched(ingest, documents), service_on)
    db = _pool(stack, backend, WRITERS, **INGEST_SETTINGS)
    ingest: Ingest = Ingest(db, settings, analyzer.pieces_stored, analyzer.outcomes_stored)
    stack.push_async_callback(ingest.drain)
    return analyzer, ingest


def _token_cache(stack: AsyncExitStack, backend: Backend) -> TokenCache:
    """It has a thread of its own, so that slow queries cannot hold up a sender."""
    return TokenCache(_pool(stack, backend, 1, **ONE_THREAD, max_execution_time=READ_SECONDS))


def _tune_interpreter(stack: AsyncExitStack) -> None:
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    _run_until_exit(stack, memory.collect_garbage())


def _pool(stack: AsyncExitStack, backend: Backend, threads: int, **settings: str | int) -> Database:
    return stack.enter_context(closing(Database(backend, threads=threads, settings=settings)))


def _run_until_exit(stack: AsyncExitStack, work: Coroutine[None, None, None]) -> None:
    task = asyncio.create_task(work)

    async def stop() -> None:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    stack.push_async_callback(stop)
