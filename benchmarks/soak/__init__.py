"""45 minutes of mixed clients, resends, a flaky judge, full disks, erasures and webhooks in both directions.

The first third also has kill -9. The rest has no restart, which would hide a leak. Afterwards every acknowledged call
that was not erased must be there once, and every incident must have been announced.
"""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from benchmarks.harness import cpu_seconds, memory_mb, scratch, show
from benchmarks.soak.disk import fail_writes, fill_disk, small_disk
from benchmarks.soak.traffic import Traffic
from tests.service.receiver import Receiver
from tests.support.judge import ScriptedJudge, completion, error
from tests.support.server import Server
from tests.support.waiting import until

KILLING_SECONDS, WINDOW_SECONDS, WINDOWS = 900, 300, 6
WARM_UP_WINDOWS = 2
"""Caches fill after the last restart, so these are left out of the slope."""
SAMPLES_PER_WINDOW = 100
MEMORY_KINDS = ("VmRSS", "RssAnon")
COUNTS = "{ statusCounts { total open pending judged failed noTranscript nothingToJudge } }"
PAGE = """query($after: String) { sessions(first: 100, after: $after) {
  nodes { id turnCount spanCount goals { name } } pageInfo { hasNextPage endCursor } } }"""
INCIDENTS = """query($after: String) { incidents(first: 100, after: $after) {
  nodes { opened { id } cleared { id } } pageInfo { hasNextPage endCursor } } }"""


def run(scale):
    chance = random.Random(1)
    with (
        closing(ScriptedJudge()) as judge,
        closing(Receiver()) as receiver,
        scratch() as folder,
        small_disk(folder / "disk") as disk,
    ):
        faults = [error(500), error(429, code="rate_limit_exceeded"), (200, completion("not JSON")), *[None] * 27]
        judge.script = lambda request: time.sleep(0.2) or judge.requests.clear() or chance.choice(faults)
        receiver.answer = lambda delivery: chance.choice([500, *[204] * 9])
        settings = {"AFTERCALL_DATA_DIR": disk / "data", "AFTERCALL_IDLE_SECONDS": 10, "AFTERCALL_SWEEP_SECONDS": 10}
        server = Server(folder, judge=judge, **settings)
        try:
            traffic = Traffic(server.start(), receiver.url, chance)
            _soak(server, traffic, disk, chance, scale)
            _check_calls(server, traffic)
            _check_webhooks(server, receiver)
        finally:
            server.kill()


def _soak(server, traffic, disk, chance, scale):
    done, pace, outages = threading.Event(), min(1, 5 * scale), []
    ways = [fail_writes, fill_disk] if disk.is_mount() else [fail_writes]

    def outage():
        way = ways[len(outages) % len(ways)]
        outages.append(way)
        with way(server):
            done.wait(max(2, 10 * pace))

    def repeat(work, seconds):
        try:
            while not done.wait(seconds * chance.uniform(0.5, 1.5)):
                work()
        finally:
            done.set()  # One failure ends the run, which would otherwise go on without that load.

    chores = [(outage, 150 * pace), (traffic.erase, 30 * pace), (traffic.toggle_alert, 30 * pace), (traffic.read, 2)]
    chores += [(client, 1.5) for client in traffic.clients]
    with ThreadPoolExecutor(len(chores)) as pool:
        running = [pool.submit(repeat, *chore) for chore in chores]
        try:
            kills, end = 0, time.monotonic() + KILLING_SECONDS * scale
            while (left := end - time.monotonic()) > 0 and not done.wait(min(left, chance.uniform(10, 80) * pace)):
                server.kill()
                server.start()
                kills += 1
            show(f"{KILLING_SECONDS * scale:.0f} s with kills", f"{kills} kills")
            _watch_memory(server, done, WINDOW_SECONDS * scale)
        finally:
            done.set()
    for finished in running:
        finished.result()
    show("times that the disk took no more", ", ".join(f"{outages.count(way)} by {way.__name__}" for way in ways))


def _watch_memory(server, done, window_seconds):
    started, cpu_before, hours, samples = time.monotonic(), cpu_seconds(server), [], []
    for window in range(1, WINDOWS + 1):
        for _ in range(SAMPLES_PER_WINDOW):
            if done.wait(window_seconds / SAMPLES_PER_WINDOW):
                return
            hours.append((time.monotonic() - started) / 3_600)
            samples.append([memory_mb(server, kind) for kind in MEMORY_KINDS])
        resident, private = np.median(samples[-SAMPLES_PER_WINDOW:], axis=0)
        what = f"median memory, {window * window_seconds / 60:.1f} minutes after the last restart"
        show(what, f"{resident:,.0f} MB, of which {private:,.0f} MB private")
    settled = slice(WARM_UP_WINDOWS * SAMPLES_PER_WINDOW, None)
    resident, private = np.polyfit(hours[settled], samples[settled], 1)[0]
    what = f"its slope over the last {(WINDOWS - WARM_UP_WINDOWS) * window_seconds / 60:.1f} minutes"
    show(what, f"{resident:+,.0f} MB an hour, of which {private:+,.0f} MB private")
    show("the server's CPU meanwhile", f"{(cpu_seconds(server) - cpu_before) / (time.monotonic() - started):.2f} cores")


def _check_calls(server, traffic):
    def settled():
        counts = server.gql(COUNTS)
        return counts["total"] >= len(traffic.kept) and not counts["open"] + counts["pending"]

    until(settled, 300)
    counts = server.gql(COUNTS)
    stored = [(call["id"], (call["turnCount"], call["spanCount"], len(call["goals"]))) for call in _every(server, PAGE)]
    assert not (differences := set(stored) ^ traffic.kept.items()), sorted(differences)
    assert len(stored) == len(traffic.kept) == counts.pop("total") == sum(counts.values())
    show("acknowledged calls", f"{len(stored):,} stored once and whole, and {traffic.erased:,} erased and gone")
    show("their statuses", ", ".join(f"{count:,} {status}" for status, count in counts.items() if count))


def _check_webhooks(server, receiver):
    events = {event["id"] for incident in _every(server, INCIDENTS) for event in incident.values() if event}
    assert events, "no incident opened"
    until(lambda: events <= {delivery.headers["webhook-id"] for delivery in receiver.taken}, 300)
    repeats = len(receiver.taken) - len({delivery.headers["webhook-id"] for delivery in receiver.taken})
    show("alerts' webhooks", f"all {len(events):,} delivered, with {repeats:,} repeats")


def _every(server, query):
    page = {"pageInfo": {"hasNextPage": True, "endCursor": None}}
    while page["pageInfo"]["hasNextPage"]:
        page = server.gql(query, after=page["pageInfo"]["endCursor"])
        yield from page["nodes"]
