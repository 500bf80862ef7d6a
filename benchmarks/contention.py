"""How soon a quiet agent gets its verdict while the server is busy with everyone else. The model is scripted."""

import itertools
import json
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from benchmarks import loads
from benchmarks.harness import cpu_seconds, percentile, scratch, show, timed
from benchmarks.history import MONITOR_IDS
from benchmarks.judging import RUN, STATUS, poll, start_backfill
from benchmarks.pages import learn_queries, send_query
from tests.support.judge import ScriptedJudge
from tests.support.samples import JSON
from tests.support.server import Server

HISTORY_CALLS, HISTORY_AGENTS = 100_000, 5
BURST_CALLS, BURST_SECONDS = 2_000, 20
HANG_UP_SECONDS = 0.5
REFRESH_SECONDS = 5
"""As often as the dashboard reads a page again."""
PAGES = [
    "/",
    "/calls",
    "/calls?q=never+said+this",
    "/judging",
    "/monitors",
    f"/monitors/{MONITOR_IDS[0]}",
    "/agents/agent-1",
    "/agents/agent-2/goals",
    "/agents/agent-3/goals/refund",
    "/agents/agent-4/calls",
]
"""One person watches each."""


def run(scale):
    with closing(ScriptedJudge()) as judge, scratch() as folder:
        sizes = [str(round(HISTORY_CALLS * scale)), str(HISTORY_AGENTS)]
        subprocess.run([sys.executable, "-m", "benchmarks.history", folder / "data", *sizes], check=True)
        server = Server(folder, judge=judge)
        try:
            _measure(server.start(), judge, seconds=60 * scale)
        finally:
            server.kill()


def _measure(server, judge, seconds):
    answered, done, page_waits = defaultdict(threading.Event), threading.Event(), []
    judge.script = lambda request: time.sleep(1) or judge.requests.clear() or answered[request.call].set()
    queries = learn_queries(server, dict(zip(PAGES, PAGES, strict=True)))
    bursts = [_burst(number) for number in range(max(1, round(seconds / BURST_SECONDS)))]
    numbers = itertools.count(1)

    def hang_up(call):
        """Asking only once the model has answered keeps the measuring from being a load of its own."""
        judged = answered[call["id"]]
        server.send(call)
        assert judged.wait(120)
        poll(lambda: server.gql(STATUS, id=call["id"])["status"] == "JUDGED", 0.05)

    def show_verdicts(what, count):
        with ThreadPoolExecutor(count) as callers:
            calls = (time.sleep(HANG_UP_SECONDS) or loads.session_report(-next(numbers)) for _ in range(count))
            waits = list(callers.map(partial(timed, hang_up), calls))
        show(what, f"{percentile(waits, 50)} at p50, {percentile(waits, 95)} at p95, of {count} calls")

    def send_bursts():
        for burst in bursts:
            for body in burst:
                assert server.http("/v1/sessions", body, JSON).status == 200
            done.wait(BURST_SECONDS)

    def watch(place, bodies):
        with ThreadPoolExecutor(6) as connections:
            rest = place / len(PAGES) * REFRESH_SECONDS
            while not done.wait(rest):
                page_waits.append(timed(lambda: list(connections.map(partial(send_query, server), bodies))))
                rest = REFRESH_SECONDS

    # The model's client is loaded for the first request.
    hang_up(loads.session_report(-next(numbers)))
    show_verdicts("hang-up to verdict, 1 s judge, alone", 10)
    backfill = start_backfill(server)
    started, cpu_before = time.monotonic(), cpu_seconds(server)
    with ThreadPoolExecutor(1 + len(PAGES)) as pool:
        others = [pool.submit(send_bursts), *(pool.submit(watch, *person) for person in enumerate(queries.values()))]
        try:
            show_verdicts("with bursts, a backfill and ten people", round(seconds / HANG_UP_SECONDS))
        finally:
            done.set()
    for other in others:
        other.result()
    cores = (cpu_seconds(server) - cpu_before) / (time.monotonic() - started)
    assert server.gql(RUN, id=backfill)["status"] == "RUNNING"
    server.await_summary("burst", sessionCount=len(bursts) * BURST_CALLS)
    show("their pages meanwhile", f"{percentile(page_waits, 50)} at p50, {percentile(page_waits, 95)} at p95")
    show("the server's CPU meanwhile", f"{cores:.2f} cores")


def _burst(number):
    """Another agent's calls, in requests of 1,000."""
    starts = range(number * BURST_CALLS, (number + 1) * BURST_CALLS, 1_000)
    return [
        json.dumps([loads.session_report(call, agent_id="burst") for call in range(start, start + 1_000)]).encode()
        for start in starts
    ]
