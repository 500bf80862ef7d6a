"""Small pieces of evidence, written out."""

import json
from dataclasses import replace

from aftercall.frameworks import rebuild
from aftercall.frameworks.reports import validate_report
from aftercall.schema.calls.evidence import Report, ReportKind, Span
from tests.frameworks.captures import evidence

START_NS = 1_800_000_000 * 10**9

_BLANK = Span(
    session_id="call",
    trace_id="trace",
    span_id="",
    parent_id="",
    name="span",
    scope="app",
    start_ns=0,
    end_ns=0,
    failed=False,
    status_message="",
    attributes={},
    resource={},
    events=(),
)


def span(second, attributes, *, lasts=0.5, **fields):
    """A span that starts `second` seconds into the call, and has that number as its id."""
    start_ns = START_NS + int(second * 1e9)
    spelled = {key: value if isinstance(value, str) else json.dumps(value) for key, value in attributes.items()}
    timing = {"span_id": str(second), "start_ns": start_ns, "end_ns": start_ns + int(lasts * 1e9)}
    return replace(_BLANK, attributes=spelled, **timing | fields)


def chat(request, reply, **more):
    """The attributes of a model call in the GenAI conventions."""
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": request}]}],
        "gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "text", "content": reply}]}],
        **more,
    }


def stored(report):
    """A report, or the fields that it adds to the least one, as the receiver stores it."""
    if isinstance(report, dict):
        report = validate_report({"id": "call", "agent_id": "desk"} | report)
    return Report(session_id="call", kind=ReportKind.SESSION, body=report.model_dump_json(exclude_defaults=True))


def from_reports(*reports):
    return rebuild(evidence(reports=map(stored, reports)))


def from_spans(*spans):
    return rebuild(evidence(spans))


def texts(call):
    return [turn.text for turn in call.turns]
