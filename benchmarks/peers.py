"""The same spans into Rotel, MLflow, Phoenix, aftercall, and ClickHouse with the rows ready-made."""

import asyncio
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from os import killpg
from signal import SIGKILL
from typing import NamedTuple

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.embedded import EmbeddedBackend
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.receiver.otlp.spans import decode_spans
from aftercall.wiring import logs
from benchmarks import loads, rotel
from benchmarks.harness import CACHE, cpu_seconds, scratch, send_grpc, send_http, serving, show
from benchmarks.ingest import WARM_UP, grpc_rate, http_rate
from tests.support.ports import free_port
from tests.support.samples import PROTOBUF
from tests.support.server import clean_environment
from tests.support.waiting import until

PACKAGES = {"mlflow": ["mlflow==3.19.*"], "phoenix": ["arize-phoenix==20.26.*", "opentelemetry-sdk<1.46"]}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
}


class Rates(NamedTuple):
    per_second: float
    per_cpu_second: float


def run(scale):
    """A burst ends before its parts are merged. The long load pays for that too."""
    payloads = loads.span_requests(WARM_UP + round(400 * scale))
    for load, repeats in {"a burst": 1, "five times as long": 5}.items():
        theirs, ours = rotel_rates(payloads, repeats), our_rates(payloads, repeats)
        for name, rates in {"Rotel": theirs, "aftercall": ours}.items():
            show(f"{load}, {name}", f"{rates.per_second:,.0f} spans a second, {rates.per_cpu_second:,.0f} a CPU-second")
        show(f"{load}, aftercall to Rotel", f"{ours.per_second / theirs.per_second:.2f} times")
    show("a burst, aftercall over HTTP", f"{http_rate(payloads):,.0f} spans a second")
    show("the floor", f"{asyncio.run(floor(payloads)):,.0f} spans a second")


def tracing_servers(scale):
    payloads = loads.span_requests(WARM_UP + round(400 * scale))
    peers = {"MLflow": mlflow(payloads[: 1 + round(24 * scale)]), "Phoenix": phoenix(payloads[: 1 + round(8 * scale)])}
    ours = grpc_rate(payloads)
    for name, rate in peers.items():
        show(name, f"{rate:,.0f} spans a second")
    ratios = ", ".join(f"{ours / rate:.0f} times {name}" for name, rate in peers.items())
    show("aftercall", f"{ours:,.0f} spans a second: {ratios}")


def rotel_rates(payloads, repeats):
    with rotel.running() as peer:
        return _rates(peer, payloads, repeats, peer.cpu_seconds, lambda count: asyncio.run(peer.await_spans(count)))


def our_rates(payloads, repeats):
    with serving() as server:
        return _rates(server, payloads, repeats, lambda: cpu_seconds(server), await_spans=lambda _: None)


def _rates(server, payloads, repeats, cpu_used, await_spans):
    warm_up, load = payloads[:WARM_UP], payloads[WARM_UP:]
    requests = [loads.as_new_calls(payload, repeat) for repeat in range(repeats) for payload in load]
    send_grpc(server, warm_up)
    await_spans(512 * len(warm_up))
    started, cpu_before, spans = time.perf_counter(), cpu_used(), 512 * len(requests)
    send_grpc(server, requests)
    await_spans(512 * len(warm_up) + spans)
    return Rates(spans / (time.perf_counter() - started), spans / (cpu_used() - cpu_before))


def mlflow(payloads):
    with scratch() as folder:
        port = free_port()
        arguments = ["server", "--host", "127.0.0.1", "--port", str(port), "--workers", "2"]
        with _peer(
            "mlflow", [*arguments, "--backend-store-uri", f"sqlite:///{folder}/peer.db"], folder, port, "/health"
        ):
            return _durable_rate(port, payloads, {"x-mlflow-experiment-id": "0"}, folder / "peer.db")


def phoenix(payloads):
    with scratch() as folder:
        port = free_port()
        settings = {
            "PHOENIX_HOST": "127.0.0.1",
            "PHOENIX_PORT": str(port),
            "PHOENIX_GRPC_PORT": str(free_port()),
            "PHOENIX_WORKING_DIR": str(folder),
        }
        with _peer("phoenix", ["serve"], folder, port, "/healthz", settings):
            return _durable_rate(port, payloads, {}, folder / "phoenix.db")


async def floor(payloads):
    """Two writers, as the receiver has, with fsync and merges."""
    logs.configure("error")
    batches = [decode_spans(payloads[start : start + 8]).rows.rows for start in range(0, len(payloads), 8)]
    with scratch() as folder, closing(EmbeddedBackend(folder)) as backend, closing(Database(backend, threads=2)) as db:
        await migrate(db)
        started = time.perf_counter()
        await asyncio.gather(*(db.insert_arrow("otel_traces", batch) for batch in batches))
        return sum(map(len, batches)) / (time.perf_counter() - started)


def _durable_rate(port, payloads, headers, database):
    """Timed until the spans are in the peer's database, since Phoenix answers before that."""

    def send(some, total):
        send_http(f"http://127.0.0.1:{port}", [("/v1/traces", p, PROTOBUF | headers) for p in some], in_flight=2)
        with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True, timeout=60)) as store:
            until(lambda: store.execute("SELECT count(*) FROM spans").fetchone()[0] >= 512 * total, 900)

    send(payloads[:1], 1)
    started = time.perf_counter()
    send(payloads[1:], len(payloads))
    return 512 * len(payloads[1:]) / (time.perf_counter() - started)


@contextmanager
def _peer(name, arguments, folder, port, health, settings=None):
    command = CACHE / name / "bin" / name
    if not command.exists():
        subprocess.run([sys.executable, "-m", "venv", CACHE / name], check=True)
        subprocess.run([command.with_name("pip"), "install", "--quiet", *PACKAGES[name]], check=True)

    def ready():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}{health}", timeout=5):
            return True

    environment = clean_environment() | NO_TELEMETRY | (settings or {})
    environment["PATH"] = f"{command.parent}:{environment['PATH']}"
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            [command, *arguments], cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        until(ready, 300)
        yield
    finally:
        killpg(process.pid, SIGKILL)
        process.wait()
