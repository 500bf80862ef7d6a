"""Prints how long `rebuild` takes, as a table for docs/frameworks.md."""

import time
import timeit
import tracemalloc
from dataclasses import replace

from aftercall.frameworks import rebuild
from tests.frameworks.captures import FIXTURES, evidence, read_capture
from tests.frameworks.pieces import chat, span

USAGE = {
    "gen_ai.request.model": "gpt-4o-mini",
    "gen_ai.usage.input_tokens": 3000,
    "gen_ai.usage.cache_read.input_tokens": 2048,
    "gen_ai.usage.output_tokens": 40,
}


def long_call(turns):
    history, spans = [], []
    for day in range(turns):
        attributes = chat(f"Is there room on the ferry on day {day}?", f"Day {day} has room for two. Shall I book it?")
        history += attributes["gen_ai.input.messages"]
        spans.append(span(day, attributes | USAGE | {"gen_ai.input.messages": history}))
        history += attributes["gen_ai.output.messages"]
    return evidence(spans)


def row(name, call, repeats):
    seconds = min(timeit.repeat(lambda: rebuild(call), timer=time.process_time, number=1, repeat=repeats))
    tracemalloc.start()
    rebuild(call)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    received = sum(len(value) for piece in (*call.spans, *call.logs) for value in piece.attributes.values())
    received += sum(len(report.body) for report in call.reports)
    print(f"| {name} | {received / 1e3:,.0f} kB | {seconds * 1e3:,.2f} ms | {peak / 1e3:,.0f} kB |")


if __name__ == "__main__":
    print("| Call | Evidence | Time | Peak memory |\n|---|---|---|---|")
    upload = read_capture(FIXTURES / "wire" / "livekit-python")
    row("LiveKit's history and logs, 4 exchanges", replace(upload, spans=[]), repeats=200)
    row(f"The same with its {len(upload.spans)} spans", upload, repeats=200)
    row("OpenInference, 4 exchanges", read_capture(FIXTURES / "wire" / "openinference"), repeats=200)
    for turns in (12, 125, 250, 500):
        row(f"GenAI, {turns} exchanges, each with the whole history", long_call(turns), repeats=max(3, 1000 // turns))
