"""OTLP over gRPC, and gRPC's health service."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from aftercall.receiver.ingest import Ingest
from aftercall.receiver.limits import MAX_REQUEST_BYTES, READ_TIMEOUT_SECONDS
from aftercall.receiver.otlp.signals import SIGNALS, Signal
from aftercall.receiver.statuses import Unauthenticated, refuse
from aftercall.schema.access import Access
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.team import Right

# A message is in memory before its size is known, so this bounds what the budget cannot.
_CONCURRENT_READS = 16
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # with port reuse on, a second server would take half the traffic in silence
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Senders ping to keep idle connections open through load balancers. By default, gRPC hangs up on them.
    ("grpc.http2.max_ping_strikes", 0),
)


class _Health(health.aio.HealthServicer):  # type: ignore[misc]
    def __init__(self, store_is_up: Callable[[], Awaitable[bool]]) -> None:
        super().__init__()
        self._store_is_up = store_is_up

    async def Check(self, request: Any, context: Any) -> Any:
        statuses = health_pb2.HealthCheckResponse
        status = statuses.SERVING if await self._store_is_up() else statuses.NOT_SERVING
        for service in ("", *(signal.service for signal in SIGNALS)):
            await self.set(service, status)
        return await super().Check(request, context)


class GrpcReceiver:
    def __init__(self, ingest: Ingest, access: Access, store_is_up: Callable[[], Awaitable[bool]]) -> None:
        self._ingest = ingest
        self._access = access
        self._reads = asyncio.Semaphore(_CONCURRENT_READS)
        self.server = grpc.aio.server(options=_OPTIONS)
        health_pb2_grpc.add_HealthServicer_to_server(_Health(store_is_up), self.server)
        for signal in SIGNALS:
            # The same on the wire as a unary method, but the message is read only once its sender is known.
            export: grpc.RpcMethodHandler[bytes, bytes]
            export = grpc.stream_unary_rpc_method_handler(partial(self._export, signal))
            self.server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(signal.service, {"Export": export})]
            )

    async def _export(
        self, signal: Signal, messages: AsyncIterator[bytes], context: "grpc.aio.ServicerContext[bytes, bytes]"
    ) -> bytes:
        try:
            headers = dict(tuple(context.invocation_metadata() or ()))
            if not (caller := await self._access.caller(str(headers.get("authorization", "")))):
                raise Unauthenticated
            caller.require(Right.SEND)
            with self._ingest.budget.holding() as hold:
                payload = await self._read(messages)
                await hold.add(len(payload))
                return (await self._ingest.export(signal, payload, hold)).SerializeToString()
        except (Rejected, Unavailable) as error:
            refusal = refuse(error)
            trailers = [("grpc-status-details-bin", refusal.status.SerializeToString())]
            if refusal.retry:
                # Python's exporter looks for the delay here, not in the status.
                trailers.append(("google.rpc.retryinfo-bin", refusal.retry.SerializeToString()))
            await context.abort(refusal.grpc_code, refusal.status.message, tuple(trailers))

    async def _read(self, messages: AsyncIterator[bytes]) -> bytes:
        try:
            async with asyncio.timeout(READ_TIMEOUT_SECONDS), self._reads:
                return await anext(aiter(messages))
        except (TimeoutError, StopAsyncIteration):
            raise Unavailable("The request did not arrive whole. Send it again.") from None
