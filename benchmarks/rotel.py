"""Rotel, a collector in Rust, set up to write to aftercall's own table of spans on the same engine."""

import asyncio
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from aftercall.clickhouse.engine.migrate import migrate
from benchmarks.harness import CACHE, cpu_seconds, scratch
from tests.support.clickhouse import Front, connect, new_database
from tests.support.ports import accepts, free_port
from tests.support.server import clean_environment
from tests.support.waiting import until

VERSION = "0.0.1a15"


@dataclass
class Rotel:
    process: subprocess.Popen
    grpc_address: str
    front: Front
    db: object

    def cpu_seconds(self):
        return cpu_seconds(self) + cpu_seconds(self.front)

    async def await_spans(self, count):
        """Rotel answers before it writes. Parts are counted, since that reads no rows."""
        sql = "SELECT sum(rows) FROM system.parts WHERE table = 'otel_traces' AND active"
        async with asyncio.timeout(120):
            while await self.db.column("stored", int, sql) < [count]:  # noqa: ASYNC110
                await asyncio.sleep(0.02)


@contextmanager
def running():
    """The table's codecs, indexes, fsync and merges are the same for both. Rotel keeps its own batching."""
    with ExitStack() as stack:
        front = stack.enter_context(closing(Front(stack.enter_context(scratch())).start()))
        db = stack.enter_context(connect(new_database(front.address)))
        asyncio.run(migrate(db))
        port = free_port()
        options = {
            "otlp-grpc-endpoint": f"127.0.0.1:{port}",
            "otlp-http-endpoint": f"127.0.0.1:{free_port()}",
            "exporter": "clickhouse",
            "clickhouse-exporter-endpoint": f"http://127.0.0.1:{front.port}",
            "clickhouse-exporter-database": db.name,
            "clickhouse-exporter-compression": "none",  # On loopback, it would only cost Rotel time.
            "clickhouse-exporter-async-insert": "false",
        }
        command = [_installed(), "start", *(f"--{name}={value}" for name, value in options.items())]
        process = stack.enter_context(subprocess.Popen(command, env=clean_environment(), stdout=subprocess.DEVNULL))
        stack.callback(process.kill)
        until(lambda: accepts(port))
        yield Rotel(process, options["otlp-grpc-endpoint"], front, db)


def _installed():
    folder = CACHE / f"rotel-{VERSION}"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--target", folder, f"rotel=={VERSION}"], check=True)
    return folder / "rotel/rotel-agent"
