"""How soon and how many verdicts come. The model is scripted, so its own time is exactly what is set."""

import time
from contextlib import closing

import numpy as np

from benchmarks import loads
from benchmarks.harness import serving, show, timed
from tests.support.judge import ScriptedJudge

STATUS = "query($id: ID!) { session(id: $id) { status } }"
CREATE = """mutation { monitorCreate(input: {name: "Upset", kind: FLAG, instructions: "The caller is upset."}) {
  monitor { id } } }"""
EVALUATE = "mutation($id: ID!) { monitorEvaluateMissing(id: $id) { run { id } } }"
RUN = "query($id: ID!) { judgeRun(id: $id) { status } }"


def verdicts(scale):
    with closing(ScriptedJudge()) as judge, serving(judge=judge, AFTERCALL_JUDGE_CONCURRENCY=64) as server:
        judge.script = lambda request: time.sleep(1)

        def hang_up(number):
            server.send(loads.session_report(number))
            poll(lambda: (server.gql(STATUS, id=f"call-{number}") or {}).get("status") == "JUDGED", 0.05)

        def show_waits(what, numbers):
            waits = [timed(hang_up, -number) for number in numbers]
            show(what, f"{np.median(waits):.2f} s at p50, {np.percentile(waits, 95):.2f} s at p95")

        show_waits("hang-up to verdict, 1 s judge", range(1, 21))
        reports = [loads.session_report(number) for number in range(round(3_200 * scale))]
        started = time.perf_counter()
        server.send(*reports)
        poll(lambda: server.summary()["sessionsTotal"] == len(reports) + 20, 0.2)
        show(
            "calls judged, 1 s judge, 64 at once",
            f"{len(reports) * 60 / (time.perf_counter() - started):,.0f} a minute",
        )
        run = start_backfill(server)
        show_waits("hang-up to verdict, during a backfill", range(21, 21 + max(2, round(20 * scale))))
        assert server.gql(RUN, id=run)["status"] == "RUNNING"


def backfill(scale):
    calls = min(5_000, round(5_000 * scale))
    with closing(ScriptedJudge()) as judge, serving(judge=judge) as server:
        server.send(*(loads.session_report(number, tags=[]) for number in range(calls)))
        server.await_summary(sessionCount=calls)
        started = time.perf_counter()
        run = start_backfill(server)
        poll(lambda: server.gql(RUN, id=run)["status"] == "FINISHED", 0.2)
        assert len(judge.calls) == calls
        show(
            "backfill, instant judge, default settings",
            f"{calls * 60 / (time.perf_counter() - started):,.0f} calls a minute",
        )


def start_backfill(server):
    return server.gql(EVALUATE, id=server.gql(CREATE)["monitor"]["id"])["run"]["id"]


def poll(is_done, seconds):
    """At an even pace. The tests' `until` slows down as it waits, which would be timed too."""
    deadline = time.monotonic() + 600
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(seconds)
