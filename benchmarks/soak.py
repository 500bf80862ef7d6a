"""Mixed clients, a flaky judge, resends and kill -9. Afterwards every acknowledged call must be there, once."""

import itertools
import json
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException

import grpc

from benchmarks import loads
from benchmarks.harness import memory_mb, serving, show
from tests.support.judge import ScriptedJudge, completion, error
from tests.support.samples import EXPORT, span, traces
from tests.support.waiting import until

COUNTS = "{ statusCounts { total open pending judged failed noTranscript nothingToJudge } }"
PAGE = """query($after: String) { sessions(first: 100, after: $after) {
  nodes { id turnCount spanCount goals { name } } pageInfo { hasNextPage endCursor } } }"""


def run(scale):
    chance, done, acknowledged = random.Random(1), threading.Event(), {}
    with (
        closing(ScriptedJudge()) as judge,
        serving(judge=judge, AFTERCALL_IDLE_SECONDS=3, AFTERCALL_SWEEP_SECONDS=2) as server,
    ):
        faults = [error(500), error(429, code="rate_limit_exceeded"), (200, completion("not JSON")), *[None] * 27]
        judge.script = lambda request: time.sleep(0.2) or judge.requests.clear() or chance.choice(faults)

        def client(make):
            for number in itertools.count():
                if done.wait(0.04):
                    return
                id, expected, requests = make(number)
                for request in chance.sample(requests, len(requests)) * (1 + (chance.random() < 0.2)):
                    until(lambda request=request: _deliver(server, request), 120)
                acknowledged[id] = expected

        kills, memory, half_time = 0, [], time.monotonic() + 450 * scale
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(client, make) for make in (_report, _upload, _spans)]
            try:
                while (left := half_time - time.monotonic()) > 0:
                    time.sleep(min(left, chance.uniform(5, 40) * min(1, 2 * scale)))
                    server.kill()
                    server.start()
                    kills += 1
                # The second half has no kills, which would hide a leak.
                for _ in range(10):
                    memory.append(statistics.median_low(time.sleep(scale) or memory_mb(server) for _ in range(45)))
            finally:
                done.set()
        for finished in clients:
            finished.result()
        until(
            lambda: (
                (counts := server.gql(COUNTS))["total"] >= len(acknowledged) and not counts["open"] + counts["pending"]
            ),
            300,
        )
        counts, stored = server.gql(COUNTS), list(_every_call(server))

    assert len(stored) == len(acknowledged) == counts.pop("total") == sum(counts.values())
    assert dict(stored) == acknowledged
    show(f"{900 * scale:.0f} s with {kills} kills", f"{len(stored):,} calls acknowledged, each stored once and whole")
    show("their statuses", ", ".join(f"{count:,} {status}" for status, count in counts.items() if count))
    show("median memory, in each tenth of the second half", ", ".join(f"{megabytes}" for megabytes in memory) + " MB")


def _report(number):
    body = json.dumps(loads.session_report(number)).encode()
    return f"call-{number}", (20, 0, 3), [("/v1/sessions", body, {"Content-Type": "application/json"})]


def _upload(number):
    return loads.room_id(number), (20, 0, 3), loads.livekit_upload(number)


def _spans(number):
    """The model call names no call, and joins by its trace."""
    id = f"spans-{number}"
    said = json.dumps([{"role": "user", "parts": [{"type": "text", "content": f"Hello from {id}"}]}])
    model = span("chat", {"gen_ai.request.model": "m", "gen_ai.input.messages": said}, trace=id, parent="call")
    return (
        id,
        (1, 2, 3),
        [traces(model), traces(span("call", {"session.id": id, "session.tags": loads.GOALS}, trace=id))],
    )


def _deliver(server, request):
    with suppress(OSError, HTTPException, grpc.RpcError):
        if not isinstance(request, bytes):
            return server.http(*request).status == 200
        with server.channel() as channel:
            return channel.unary_unary(EXPORT)(request, timeout=30) == b""
    return False


def _every_call(server):
    page = {"pageInfo": {"hasNextPage": True, "endCursor": None}}
    while page["pageInfo"]["hasNextPage"]:
        page = server.gql(PAGE, after=page["pageInfo"]["endCursor"])
        yield from ((call["id"], (call["turnCount"], call["spanCount"], len(call["goals"]))) for call in page["nodes"])
