"""Coverage-guided fuzzing of our own parsers. Anything but a result or a clear refusal is a crash.

pip install atheris
python -m benchmarks.fuzz TARGET -max_total_time=60
"""

import asyncio
import json
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import atheris
import orjson

from benchmarks import loads
from benchmarks.harness import scratch

with atheris.instrument_imports(
    include=["aftercall.frameworks", "aftercall.schema", "aftercall.receiver", "multipart"]
):
    from aftercall.frameworks import rebuild
    from aftercall.receiver import livekit_upload
    from aftercall.receiver.limits import MIB, Budget
    from aftercall.receiver.masking.text import Masker
    from aftercall.receiver.otlp import otlp_json
    from aftercall.receiver.otlp.signals import TRACES
    from aftercall.receiver.otlp.spans import decode_spans
    from aftercall.receiver.reports import parse_session_reports
    from aftercall.schema.calls.evidence import Evidence, Span
    from aftercall.schema.calls.tags import parse_tags
    from aftercall.schema.errors import Rejected
    from aftercall.schema.team import OWNER
    from aftercall.schema.times import now

MASKER = Masker("key", ("US", "GB"))
LOOP = asyncio.new_event_loop()
WIRE = Path(__file__).parent.parent / "tests/fixtures/wire"


def assemble(spans=(), reports=()):
    """The result must also be storable."""
    times = {"first_received_at": now(), "last_received_at": now()}
    orjson.dumps(rebuild(Evidence(session_id="id", provisional=False, spans=spans, logs=[], reports=reports, **times)))


def tags(data):
    parse_tags(data.decode(errors="ignore").split("\n"))


def masking(data):
    MASKER.attribute("text", data.decode(errors="ignore")).encode()


def reports(data):
    found, _ = parse_session_reports(data, OWNER)
    assemble(reports=found)
    for report in found:
        MASKER.report(report.body)


def json_spans(data):
    payload, _ = otlp_json.to_protobuf(TRACES, data)
    TRACES.admit(payload)
    decode_spans([payload])


def multipart(data):
    async def report(found, hold, mask):
        assemble(reports=found)

    unread = [data]
    content = SimpleNamespace(at_eof=lambda: not unread, read_nowait=lambda: unread.pop() or b"\n")
    request = SimpleNamespace(headers={"Content-Type": "multipart/form-data; boundary=b0undary"}, content=content)
    ingest = SimpleNamespace(masks_everything=True, report=report)
    with Budget(MIB).holding() as hold:
        LOOP.run_until_complete(livekit_upload.store_upload(ingest, request, hold))


def messages(data):
    """A scope and a name on the first line, then an attribute a line."""
    head, *lines = data.decode(errors="ignore").split("\n")
    scope, _, name = head.partition(" ")
    attributes = {key: value for key, _, value in (line.partition("=") for line in lines)}
    same = {"session_id": "id", "trace_id": "t", "parent_id": "", "failed": False, "status_message": "", "events": ()}
    spans = [
        Span(span_id=str(n), name=name, scope=scope, start_ns=n, end_ns=n, attributes=attributes, resource={}, **same)
        for n in range(2)
    ]
    assemble(spans=spans)


def captured_spans():
    for folder in WIRE.iterdir():
        for request in json.loads((folder / "requests.json").read_text()):
            if "trace" in request["path"] and request["headers"].keys() <= {"content-type"}:
                body = (folder / request["file"]).read_bytes()
                payload = otlp_json.to_protobuf(TRACES, body)[0] if body.startswith(b"{") else body
                for row in decode_spans([payload]).rows.rows.to_pylist():
                    lines = (f"{key}={value}".replace("\n", " ") for key, value in row["SpanAttributes"])
                    yield "\n".join([f"{row['ScopeName']} {row['SpanName']}", *lines]).encode()


def sample_report():
    call = {"id": "1", "function": {"name": "pay", "arguments": '{"card": 4242424242424242}'}}
    tools = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "a@example.com"},
    ]
    report = loads.session_report(1, messages=2)
    return json.dumps(report | {"messages": report["messages"] + tools}).encode()


SEEDS = {
    tags: lambda: [b"goal:a:b\nagent_id:x\nprompt_version:1"],
    masking: lambda: [sample_report(), b"+44 20 7946 0958, four one five 555-0132 ssn 123-45-6789 AB123456C"],
    reports: lambda: [sample_report()],
    json_spans: lambda: [loads.as_json(loads.span_requests(1, size=1)[0])],
    multipart: lambda: [loads.livekit_upload(1, messages=2)[0][1]],
    messages: captured_spans,
}

if __name__ == "__main__":
    target = {function.__name__: function for function in SEEDS}[sys.argv[1]]

    def one_input(data):
        with suppress(Rejected):
            target(data)

    with scratch() as corpus:
        for number, seed in enumerate(SEEDS[target]()):
            (corpus / str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], one_input)
        atheris.Fuzz()
