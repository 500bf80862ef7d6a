"""Servers to measure, senders, and the printing of figures. Linux only: CPU and memory come from /proc."""

import asyncio
import math
import os
import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import grpc
import numpy as np
import uvloop
from platformdirs import user_cache_path

from tests.support.samples import EXPORT
from tests.support.server import Server

CACHE = user_cache_path("aftercall-benchmarks")
"""Holds the peers' environments and the filled stores between runs. Delete it at will."""


def show(what, figure):
    print(f"  {what:<58} {figure}", flush=True)


def percentile(seconds, share):
    return f"{np.percentile(seconds, share) * 1000:,.0f} ms"


def timed(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


@contextmanager
def scratch():
    """On the same disk as a user's data: /tmp is often memory, where fsync is free."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def serving(**options):
    with scratch() as folder:
        server = Server(folder, **options)
        try:
            yield server.start()
        finally:
            server.kill()


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mb(server, kind="VmRSS"):
    return int(re.search(rf"{kind}:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) // 1024


def metric(server, name):
    return float(re.search(rf"^{name} (\S+)", server.http("/metrics").body.decode(), re.MULTILINE)[1])


def send_grpc(server, payloads, in_flight=16, per_second=math.inf):
    """Seconds until each was acknowledged. A request is sent again when the server asks, as clients do."""

    async def run():
        async with grpc.aio.insecure_channel(server.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
            export = channel.unary_unary(EXPORT)

            async def send(payload):
                try:
                    await export(payload, timeout=120)
                except grpc.aio.AioRpcError as error:
                    if error.code() is not grpc.StatusCode.UNAVAILABLE:
                        raise
                    return False
                return True

            return await _send_all(send, payloads, in_flight, per_second)

    return uvloop.run(run())


def send_http(url, requests, in_flight=16):
    """As `send_grpc`, for (path, body, headers)."""

    async def run():
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(600)) as session:

            async def send(request):
                path, body, headers = request
                async with session.post(url + path, data=body, headers=headers) as response:
                    assert response.status in (200, 429, 503), await response.text()
                    return response.status == 200

            return await _send_all(send, requests, in_flight)

    return uvloop.run(run())


async def _send_all(send, requests, in_flight, per_second=math.inf):
    waiting, waits, start = enumerate(requests), [], time.perf_counter()

    async def sender():
        for number, request in waiting:
            if (early := start + number / per_second - time.perf_counter()) > 0:
                await asyncio.sleep(early)
            started = time.perf_counter()
            while not await send(request):
                assert time.perf_counter() - started < 600, "the server keeps refusing"
                await asyncio.sleep(0.1)
            waits.append(time.perf_counter() - started)

    await asyncio.gather(*(sender() for _ in range(in_flight)))
    return waits
