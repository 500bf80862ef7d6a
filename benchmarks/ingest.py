"""How fast spans, logs and uploads become durable."""

import gzip
import threading
import time
from contextlib import closing

import numpy as np

from benchmarks import loads
from benchmarks.harness import (
    cpu_seconds,
    memory_mb,
    metric,
    percentile,
    scratch,
    send_grpc,
    send_http,
    serving,
    show,
    timed,
)
from tests.support.clickhouse import Front, new_database
from tests.support.samples import JSON, PROTOBUF
from tests.support.waiting import until

WARM_UP = 8


def grpc_rate(payloads, **settings):
    """Records a second, for requests of 512."""
    with serving(**settings) as server:
        send_grpc(server, payloads[:WARM_UP])
        return 512 * len(payloads[WARM_UP:]) / timed(send_grpc, server, payloads[WARM_UP:])


def http_rate(payloads, path="/v1/traces", headers=PROTOBUF):
    requests = [(path, payload, headers) for payload in payloads]
    with serving() as server:
        send_http(server.url, requests[:WARM_UP])
        return 512 * len(requests[WARM_UP:]) / timed(send_http, server.url, requests[WARM_UP:])


def formats(scale):
    count = WARM_UP + round(200 * scale)
    payloads = loads.span_requests(count)
    base = grpc_rate(payloads)

    def compare(what, rate):
        show(what, f"{rate:,.0f} a second ({rate / base:.0%} of gRPC)")

    compare("spans, gRPC", base)
    compare(
        "spans, HTTP gzip",
        http_rate([gzip.compress(p, 1) for p in payloads], headers=PROTOBUF | {"Content-Encoding": "gzip"}),
    )
    compare("spans, HTTP JSON", http_rate([*map(loads.as_json, payloads[: WARM_UP + count // 4])], headers=JSON))
    compare("spans, masking on, nothing to mask", grpc_rate(payloads, AFTERCALL_MASK=True))
    personal = loads.span_requests(WARM_UP + count // 4, spoken=" Ring 415-555-0132.")
    compare("spans, masking on, a number in every message", grpc_rate(personal, AFTERCALL_MASK=True))
    compare("log records of 300 bytes, HTTP", http_rate(loads.log_requests(count), "/v1/logs"))
    with scratch() as folder, closing(Front(folder).start()) as front:
        compare(
            "spans, store behind HTTP on the same cores",
            grpc_rate(payloads, AFTERCALL_CLICKHOUSE_URL=new_database(front.address)),
        )


def small_senders(scale):
    payloads = loads.span_requests(round(30_000 * scale), size=4)
    with serving() as server:
        alone = send_grpc(server, payloads[:200], in_flight=1)
        started = time.perf_counter()
        waits = send_grpc(server, payloads[200:], in_flight=64)
        rate = 4 * len(waits) / (time.perf_counter() - started)
    show(
        "4 spans a request, 64 in flight", f"{rate:,.0f} spans a second; acknowledged in {percentile(waits, 99)} at p99"
    )
    show("4 spans a request, one at a time", f"acknowledged in {percentile(alone, 50)} at p50")


def sustained(scale, rate=10_000):
    """A steady rate with a 10 s idle time, so that assembly and merges must keep up, while a page is read."""
    seconds, payloads = 300 * scale, loads.span_requests(200)
    numbers = range(round(seconds * rate / 512))
    requests = (loads.as_new_calls(payloads[n % len(payloads)], n // len(payloads)) for n in numbers)
    with serving(AFTERCALL_IDLE_SECONDS=10) as server:
        started, samples, queries, done = time.monotonic(), [], [], threading.Event()

        def watch():
            while not done.wait(1):
                queries.append(timed(server.summary, "load"))
                samples.append((metric(server, "aftercall_open_calls"), memory_mb(server)))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            waits = send_grpc(server, requests, per_second=rate / 512)
        finally:
            done.set()
            watcher.join()
        sent, elapsed, cpu = 512 * len(waits), time.monotonic() - started, cpu_seconds(server)
        lag = timed(server.await_summary, "load", 600, sessionCount=sent // loads.SPANS_PER_CALL)
        time.sleep(35)  # The parts that merges replaced are kept for 30 s.
        server.stop()
        disk = sum(
            file.stat().st_size for file in (server.folder / "data/clickhouse/store").rglob("*") if file.is_file()
        )
    show(f"spans a second for {elapsed:.0f} s", f"{sent / elapsed:,.0f}, on {cpu / elapsed:.2f} cores")
    show("acknowledged in", f"{percentile(waits, 50)} at p50, {percentile(waits, 99)} at p99")
    for what, series in zip(("open calls", "MB of memory"), zip(*samples, strict=True), strict=True):
        fifths = np.array_split(series, 5)
        show(
            f"{what} in each fifth of the run, median (most)",
            ", ".join(f"{np.median(f):,.0f} ({max(f):,.0f})" for f in fifths),
        )
    show("last call assembled, 10 s of idle time included", f"{lag:.1f} s after the last span")
    show("an agent's summary meanwhile", f"{percentile(queries, 50)} at p50, {percentile(queries, 95)} at p95")
    show("disk a span, assembled calls included", f"{disk / sent:,.0f} bytes")


def uploads(scale):
    calls = round(6_000 * scale)
    requests = [request for number in range(calls) for request in loads.livekit_upload(number)]
    for in_flight in (64, 512):
        with serving() as server:
            before = cpu_seconds(server)
            elapsed = timed(send_http, server.url, requests, in_flight)
            until(lambda server=server: time.sleep(1) or server.summary().get("sessionsPending") == calls, 120)
            cpu = cpu_seconds(server) - before
        what = f"LiveKit calls of 20 messages, {in_flight} requests in flight"
        show(what, f"{calls / cpu:,.0f} stored and assembled a CPU-second; {calls / elapsed:,.0f} a second")


def dimensions(scale):
    """The same LiveKit calls with and without 10 dimensions, in turns."""
    calls, seconds = round(3_000 * scale), {0: [], 10: []}
    for count in [*seconds] * 3:
        requests = [request for number in range(calls) for request in loads.livekit_upload(number, dimensions=count)]
        with serving() as server:
            before = cpu_seconds(server)
            send_http(server.url, requests, 64)
            until(lambda server=server: time.sleep(1) or server.summary().get("sessionsPending") == calls, 120)
            seconds[count].append(cpu_seconds(server) - before)
    for count, taken in seconds.items():
        rates = ", ".join(f"{calls / cpu:,.0f}" for cpu in taken)
        show(f"{count} dimensions", f"{rates} calls per CPU-second ({sum(seconds[0]) / sum(taken):.0%})")
