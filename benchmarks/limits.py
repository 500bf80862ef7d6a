"""Each stated limit, tried from both sides on a server whose memory is capped.

The cap is on resident memory, and a server that passes it is killed. RLIMIT_DATA and RLIMIT_AS would not do: they count
what the embedded engine reserves and never touches, which is gigabytes.
"""

import gzip
import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import grpc

from benchmarks.harness import cpu_seconds, memory_mb, serving
from tests.receiver.crowds import (
    CALL,
    CROWDS,
    JSON,
    SPAN_ID,
    events,
    in_arrays,
    in_attribute,
    in_report,
    in_tool_result,
    inside,
    listed,
    log_records,
    text_of,
    under_resource,
    upload,
)
from tests.support.api import unique
from tests.support.samples import EXPORT, PROTOBUF, report
from tests.support.waiting import until

MIB = 1 << 20
CAP_MB = 3072
_RESTED_MB = 550
_VALUES = 4_999_000, 5_001_000, 22_000_000
_REPORT = b'{"id":"%b","agent_id":"a"}'
_SAID = b'{"role":"user","content":"Hi"}'
_ROW = "  {:<60} {:<18} {:>8} {:>8} {:>9}  {}"
GZIP = {"Content-Encoding": "gzip"}


def post(path, body, headers=JSON):
    def send(server):
        with closing(http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=600)) as connection:
            with suppress(ConnectionError):  # the answer may come before the body is sent
                connection.request("POST", path, body, headers)
            response = connection.getresponse()
            refused = path == "/graphql" and response.status == 200 and "errors" in json.load(response)
            return "errors" if refused else str(response.status)

    return send


def export(payload, compression=None):
    def send(server):
        with server.channel() as channel:
            try:
                channel.unary_unary(EXPORT)(payload, timeout=600, compression=compression)
            except grpc.RpcError as error:
                return error.code().name
        return "OK"

    return send


def query(document):
    return post("/graphql", json.dumps({"query": document}).encode())


def together(shape, senders):
    send = crowd(shape)(_VALUES[0])

    def send_all(server):
        with ThreadPoolExecutor(senders) as pool:
            return " ".join(sorted(set(pool.map(send, [server] * senders))))

    return send_all


def growing_call(requests):
    path, body, headers = events(2_000_000)
    sends = [post(path, body.replace(SPAN_ID, b"%08d" % number), headers) for number in range(requests)]
    return lambda server: " ".join({send(server) for send in sends})


def zeros(mib):
    """As gzip, in frames of 1 MiB."""
    return gzip.compress(bytes(MIB)) * mib


def audio(mib):
    path, body, headers = upload(audio=b"AUDIO")
    before, after = map(gzip.compress, body.split(b"AUDIO"))
    return post(path, before + zeros(mib) + after, headers | GZIP)


def deep_query(levels):
    fields = ['session(id: "x")', *["agent", "sessions(first: 1)", "nodes"] * levels][:levels]
    return query("{" + "".join(f"{field} {{" for field in fields) + "__typename" + "}" * (levels + 1))


def look_ups(agents):
    """Seven for each agent."""

    def fields(n):
        lists = (f'{name}(filter: {{search: "{n}{name}"}}) {{ __typename }}' for name in ("sessions", "goalResults"))
        sums = (f'{name}(filter: {{search: "{n}{name}"}}) {{ __typename }}' for name in ("statusCounts", "activity"))
        goals = f'goalSummary(filter: {{search: "{n}"}}) {{ metTotal goals {{ name }} }}'
        return f'{" ".join([*lists, *sums])} {goals} sessionCount(filter: {{search: "{n}n"}})'

    return query("{" + " ".join(f'a{n}: agent(id: "support") {{ {fields(n)} }}' for n in range(agents)) + "}")


def span_pages(sizes):
    pages = (f'a{n}: session(id: "first") {{ spans(first: {size}) {{ __typename }} }}' for n, size in enumerate(sizes))
    return query(f"{{ {' '.join(pages)} }}")


def crowd(shape):
    return lambda count: post(*CROWDS[shape](count))


def resource_copies(resource):
    return lambda spans: post(*under_resource(resource, spans))


def goals(count):
    return post(*in_report(b"tags", json.dumps([f"goal:{n}" for n in range(count)]).encode()))


def calls_counted(filter):
    return query(f"{{ statusCounts(filter: {{ {filter} }}) {{ total }} }}")


def limits():
    """Each with sizes just inside it, just past it and far past it, and what makes a request of a given size."""
    yield "MiB of a request", (63.9, 64, 640), lambda mib: post(*in_attribute(text_of(mib * MIB)))
    yield "MiB of control characters", (63.9, None, None), lambda mib: post(*in_attribute(text_of(mib * MIB, b"\1")))
    yield "MiB once unpacked", (None, 65, 9_000), lambda mib: post("/v1/traces", zeros(mib), PROTOBUF | GZIP)
    yield "MiB over gRPC", (63.9, 64, 640), lambda mib: export(in_attribute(text_of(mib * MIB))[1])
    yield "MiB once unpacked, gRPC", (None, 65, 1_000), lambda mib: export(bytes(mib * MIB), grpc.Compression.Gzip)
    yield "copies of a 1 MiB resource", (254, 256, 100_000), resource_copies(inside(1, 2, body=text_of(MIB)))
    yield "copies of 65,000 empty attributes", (250, 260, 100_000), resource_copies(inside(1) * 65_000)
    yield "empty log records", (1_300_000, 1_350_000, 33_000_000), lambda count: post(*log_records(count))
    yield "levels of arrays around 16 MiB", (15, 16, 45), lambda levels: post(*in_arrays(levels, text_of(16 * MIB)))
    for shape in CROWDS:
        yield f"values: {shape}", _VALUES, crowd(shape)
    yield "values: links, gRPC", _VALUES, lambda count: export(CROWDS["links"](count)[1])
    yield "values: 40 arrays deep", (None, *_VALUES[1:]), lambda n: post(*in_arrays(40, inside(5, body=inside(1) * n)))
    yield "control characters in an array", _VALUES, lambda count: post(*in_arrays(1, text_of(count, b"\1")))
    yield "events", (2_000_000, 2_000_001, 33_000_000), lambda count: post(*events(count))
    yield "requests of the most events for one call", (None, 2, 16), growing_call
    for shape in ("links", "objects in a report"):
        yield f"senders of the most {shape}", (16, None, None), partial(together, shape)
    yield "MiB of audio", (1_024, 1_025, 9_000), audio
    yield "MiB of an upload's header", (3.9, 4, 60), lambda mib: post(*upload(b'"%b"' % (b"x" * round(mib * MIB))))
    yield "reports", (1_000, 1_001, 1_000_000), lambda count: post("/v1/sessions", listed(_REPORT % b"a", count))
    yield "messages", (100_000, 100_001, 1_600_000), lambda count: post(*in_report(b"messages", listed(_SAID, count)))
    yield "bytes of an id", (512, 513, 60 * MIB), lambda size: post("/v1/sessions", _REPORT % (b"x" * size))
    yield "goals", (50, 51, 100_000), goals
    yield "levels of arrays", (47, 48, 50_000), lambda levels: post(*in_arrays(levels))
    yield "levels of JSON", (200, 202, 4_000_000), lambda n: post(*in_tool_result(b"[" * (n - 3) + b"]" * (n - 3)))
    yield "seconds of silence", (None, 60, None), lambda _: post("/v1/traces", b"", PROTOBUF | {"Content-Length": "9"})
    yield "API: MiB of a request", (0.99, 1, 640), lambda mib: query("{ __typename }" + " " * round(mib * MIB))
    yield "API: tokens", (3_000, 3_001, 200_000), lambda count: calls_counted(f"statuses: [{'OPEN ' * (count - 16)}]")
    yield (
        "API: aliases",
        (30, 31, 990),
        lambda count: query(f"{{ {' '.join(f'a{n}: __typename' for n in range(count))} }}"),
    )
    yield "API: levels", (12, 13, 500), deep_query
    yield (
        "API: rows of a page",
        (100, 101, 10**9),
        lambda count: query(f"{{ sessions(first: {count}) {{ __typename }} }}"),
    )
    yield "API: spans of a page", (2_000, 2_001, 10**9), lambda count: span_pages([count])
    yield "API: rows of all pages", (10_000, 10_001, 58_000), lambda n: span_pages([2_000] * (n // 2_000) + [n % 2_000])
    yield "API: look-ups, 7 for each of so many agents", (28, 29, None), look_ups
    yield "API: characters of a search", (200, 201, 1_000_000), lambda count: calls_counted(f'search: "{"x" * count}"')


@contextmanager
def capped():
    def watch():
        with suppress(OSError, TypeError):  # the server is gone
            while memory_mb(server) <= CAP_MB:
                time.sleep(0.005)
            server.process.kill()

    with serving(AFTERCALL_IDLE_SECONDS=1) as server:
        threading.Thread(target=watch, daemon=True).start()
        store_a_call(server, "first")
        yield server


def store_a_call(server, id):
    server.send(report(id))
    server.await_session(id, "PENDING", seconds=600)


def attempt(server, what, send):
    """Prints a row, and tells whether the server is fit for another."""
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # resets the peak
    started, cpu = time.perf_counter(), cpu_seconds(server)
    try:
        answer = send(server)
        times = f"{time.perf_counter() - started:.2f} s", f"{cpu_seconds(server) - cpu:.2f} s"
        store_a_call(server, unique())
        call = until(partial(status_once_assembled, server), 600)
        print(_ROW.format(what, answer, *times, f"{memory_mb(server, 'VmHWM'):,} MB", call), flush=True)
    except (OSError, TypeError, http.client.HTTPException):
        print(f"  {what}: the server died or was killed, with code {server.process.wait(10)}", flush=True)
        return False
    return call == "-" and memory_mb(server) < _RESTED_MB


def status_once_assembled(server):
    found = server.gql(f'{{ session(id: "{CALL}") {{ status }} }}')
    return "-" if not found else found["status"] != "OPEN" and found["status"]


def run(scale):
    """`scale` changes nothing, since the limits are fixed."""
    print(f"  A server is killed past {CAP_MB:,} MB resident. After each row, it stores and assembles a normal call.")
    print(_ROW.format("", "answer", "after", "CPU", "peak", "its call"))
    waiting = [
        (f"{what}: {size:,} ({side})", make, size)
        for what, sizes, make in limits()
        for side, size in zip(("inside", "past", "far past"), sizes, strict=True)
        if size
    ]
    while waiting:
        with capped() as server:
            while waiting:
                what, make, size = waiting.pop(0)
                if not attempt(server, what, make(size)):
                    break
