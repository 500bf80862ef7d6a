"""Prints how long `rebuild` takes, as tables for docs/reference/transcripts.md.

    python -m benchmarks.transcripts [--against CHECKOUT]

CHECKOUT is another commit's folder with its own `.venv`. The two then rebuild the same calls in turns.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import timeit
import tracemalloc
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from aftercall.frameworks import rebuild

# This file also runs in the other checkout, so it imports only what every commit has in one place.
from tests.frameworks.captures import FIXTURES, Report, ReportKind, evidence, read_capture
from tests.frameworks.pieces import chat, span

USAGE = {
    "gen_ai.request.model": "gpt-4o-mini",
    "gen_ai.usage.input_tokens": 3000,
    "gen_ai.usage.cache_read.input_tokens": 2048,
    "gen_ai.usage.output_tokens": 40,
}
SIZES = (1, 10)
TURNS_EACH = 10
MINUTE_NS = 60 * 10**9


def exchange(day):
    return f"Is there room on the ferry on day {day}?", f"Day {day} has room for two. Shall I book it?"


def long_call(turns):
    history, spans = [], []
    for day in range(turns):
        attributes = chat(*exchange(day))
        history += attributes["gen_ai.input.messages"]
        spans.append(span(day, attributes | USAGE | {"gen_ai.input.messages": history}))
        history += attributes["gen_ai.output.messages"]
    return evidence(spans)


def reported_call(turns):
    messages = [{"role": "system", "content": "You book ferries."}]
    for day in range(turns):
        asked, answered = exchange(day)
        messages.append({"role": "user", "content": asked})
        if day % 6 == 1:
            call = {"id": f"call_{day}", "function": {"name": "look", "arguments": '{"day":1}'}}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": '{"free":2}'})
        messages.append({"role": "assistant", "content": answered})
    times = {"started_at": "2026-01-01T10:00:00Z", "ended_at": "2026-01-01T10:05:00Z"}
    body = {"id": "call", "agent_id": "desk", "tags": ["goal:book:Book a seat"], "messages": messages, **times}
    return evidence(reports=[Report(session_id="call", kind=ReportKind.SESSION, body=json.dumps(body))])


def repeated(call, times):
    """A captured conversation, held again each minute under new ids."""

    def span_again(piece, nth):
        ids = {"span_id": f"{piece.span_id}{nth}", "parent_id": piece.parent_id and f"{piece.parent_id}{nth}"}
        return replace(piece, **ids, start_ns=piece.start_ns + nth * MINUTE_NS, end_ns=piece.end_ns + nth * MINUTE_NS)

    def log_again(piece, nth):
        return replace(piece, span_id=f"{piece.span_id}{nth}", time_ns=piece.time_ns + nth * MINUTE_NS)

    def longer(report):
        body = json.loads(report.body)
        items = body["chat_history"]["items"]
        items[:] = [item | {"id": item["id"] + " " * nth} for nth in range(times) for item in items]
        return replace(report, body=json.dumps(body))

    spans = [span_again(piece, nth) for nth in range(times) for piece in call.spans]
    logs = [log_again(piece, nth) for nth in range(times) for piece in call.logs if piece.event_name or not nth]
    return evidence(spans, logs, map(longer, call.reports))


def calls_of_size(times):
    captures = {folder.name: read_capture(folder) for folder in sorted((FIXTURES / "wire").iterdir())}
    captures["livekit-python, with no spans"] = replace(captures["livekit-python"], spans=[])
    calls = {name: repeated(call, times) for name, call in captures.items()}
    return calls | {"JSON report": reported_call(12 * times), "GenAI with whole histories": long_call(12 * times)}


def least_seconds(call, repeats):
    return min(timeit.repeat(lambda: rebuild(call), timer=time.process_time, number=1, repeat=repeats))


def answer_requests():
    """Lists its calls, and then times each one that it is asked for."""
    calls = {size: calls_of_size(size) for size in SIZES}
    print(json.dumps([*calls[1]]), flush=True)
    for name, size in map(json.loads, sys.stdin):
        print(least_seconds(calls[size][name], repeats=max(3, 20 // size)), flush=True)


def compare(checkout):
    def start(python, folder):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        environment = os.environ | {"PYTHONPATH": str(folder)}
        return subprocess.Popen([python, "-P", __file__, "--worker"], env=environment, **options)

    def ask(worker, name, size):
        print(json.dumps([name, size]), file=worker.stdin)
        return float(worker.stdout.readline())

    def cells(name, size):
        turns = [[ask(worker, name, size) for worker in workers] for _ in range(TURNS_EACH)]
        ours, theirs = map(min, zip(*turns, strict=True))
        return f"{ours * 1e3:.2f} ms | {ours / theirs:.2f}"

    with ExitStack() as stack:
        trees = (sys.executable, Path(__file__).parent.parent), (checkout / ".venv/bin/python", checkout)
        workers = [stack.enter_context(start(*tree)) for tree in trees]
        our_names, their_names = (json.loads(worker.stdout.readline()) for worker in workers)
        print("| Call | Usual size | Ratio | Ten times | Ratio |\n|---|---|---|---|---|")
        for name in filter(their_names.__contains__, our_names):
            print(f"| {name} | {' | '.join(cells(name, size) for size in SIZES)} |", flush=True)


def show_growth():
    print("| Exchanges | Evidence | Time | Peak memory |\n|---|---|---|---|")
    for turns in (125, 250, 500):
        call = long_call(turns)
        seconds = least_seconds(call, repeats=max(3, 1000 // turns))
        tracemalloc.start()
        rebuild(call)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        received = sum(len(value) for piece in call.spans for value in piece.attributes.values())
        print(f"| {turns} | {received / 1e3:,.0f} kB | {seconds * 1e3:,.0f} ms | {peak / 1e3:,.0f} kB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.transcripts")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.worker:
        answer_requests()
    elif arguments.against:
        compare(arguments.against.resolve())
    else:
        show_growth()
