"""What an idle server costs, and how soon the demo is ready."""

import time
from contextlib import closing

from benchmarks.harness import cpu_seconds, memory_mb, scratch, show, timed
from tests.support.judge import ScriptedJudge
from tests.support.samples import PROTOBUF, report, span, traces
from tests.support.server import Server
from tests.support.waiting import until


def run(scale):
    _idle(scale)
    _demo()


def _idle(scale):
    with scratch() as folder, closing(ScriptedJudge()) as judge:
        server = Server(folder, judge=judge)
        try:
            show("start to ready, empty folder", f"{timed(server.start):.2f} s")
            server.stop()
            show("start to ready, existing store", f"{timed(server.start):.2f} s")
            time.sleep(3)
            show("memory, with a key and before any call", f"{memory_mb(server)} MB")
            server.send(report("first"))
            server.http("/v1/traces", traces(span("turn", {"session.id": "first"})), PROTOBUF)
            server.await_session("first")
            time.sleep(10)
            before, seconds = cpu_seconds(server), 60 * scale
            time.sleep(seconds)
            show(
                "idle after a first call",
                f"{memory_mb(server)} MB, {(cpu_seconds(server) - before) / seconds:.1%} of a core",
            )
        finally:
            server.kill()


def _demo():
    with scratch() as folder:
        server = Server(folder, "demo").spawn()
        try:
            seconds = timed(until, lambda: "The demo holds" in server.log(), 120)
            show("the demo, filled and judged", f"{seconds:.1f} s")
        finally:
            server.stop()
