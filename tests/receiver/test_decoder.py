"""The columnar decoder gives what a plain loop over the same spans would."""

import base64
import json
import math

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from aftercall.receiver.otlp.spans import KINDS, STATUSES, decode_spans
from tests.support.samples import key_values, traces

LATEST_NS = 1 << 62

texts = st.text(max_size=8) | st.sampled_from(['"', "\\", "\\n\n", "\0\x1f", "é😀"])
scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | texts | st.binary(max_size=5)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3), max_leaves=6
)
attributes = st.dictionaries(texts, values, max_size=3)
times = st.sampled_from([0, 1, 1_800_000_000 * 10**9, LATEST_NS, 2**63, 2**64 - 1]) | st.integers(0, 2**64 - 1)


def ids(size):
    good = st.binary(min_size=size, max_size=size).filter(any)
    return st.one_of(good, good, good, st.sampled_from([b"", bytes(size), b"\1" * (size - 1), b"\1" * (size + 1)]))


spans = st.fixed_dictionaries(
    {
        "trace_id": ids(16),
        "span_id": ids(8),
        "name": texts,
        "kind": st.integers(-1, 7),
        "start_time_unix_nano": times,
        "end_time_unix_nano": times,
        "status": st.none() | st.fixed_dictionaries({"code": st.integers(0, 3), "message": texts}),
        "attributes": attributes,
        "events": st.lists(st.tuples(texts, times, attributes), max_size=2),
        "call": st.sampled_from([None, "", "own", "x" * 513]),
    }
)
requests = st.lists(
    st.tuples(st.sampled_from([{}, {"session.id": "shared"}]), st.lists(spans, max_size=3)), min_size=1, max_size=3
)


def own_attributes(span):
    return span["attributes"] | ({} if span["call"] is None else {"session.id": span["call"]})


def encoded(span):
    events = [{"name": name, "time_unix_nano": at, "attributes": key_values(held)} for name, at, held in span["events"]]
    fields = {name: value for name, value in span.items() if name != "call"}
    return Span(**fields | {"attributes": key_values(own_attributes(span)), "events": events})


def is_valid(span):
    well_formed = all(len(span[name]) == size and any(span[name]) for name, size in (("trace_id", 16), ("span_id", 8)))
    return well_formed and len(span["call"] or "") <= 512


def assert_json_holds(parsed, value):
    match value:
        case list():
            for pair in zip(parsed, value, strict=True):
                assert_json_holds(*pair)
        case dict():
            assert list(parsed) == list(value)
            assert_json_holds([*parsed.values()], [*value.values()])
        case float():
            assert float(parsed) == value if math.isfinite(value) else parsed is None
        case bytes():
            assert base64.b64decode(parsed) == value
        case _:
            assert (type(parsed), parsed) == (type(value), value)


def assert_map_holds(stored, sent):
    assert [key for key, _ in stored] == list(sent)
    for (_, text), value in zip(stored, sent.values(), strict=True):
        match value:
            case None:
                assert text == ""
            case float():
                assert repr(float(text)) == repr(value)
            case _:
                assert_json_holds(text if isinstance(value, str | bytes) else json.loads(text), value)


def plain_rows(table):
    """With times as numbers, since a datetime would lose the nanoseconds."""
    for name, kind in {"Timestamp": pa.int64(), "Events.Timestamp": pa.list_(pa.int64())}.items():
        table = table.set_column(table.column_names.index(name), name, table[name].cast(kind))
    return table.to_pylist()


@settings(max_examples=120)
@given(requests)
def test_a_batch_of_requests_decodes_as_each_span_would_alone(batch):
    decoded = decode_spans([traces(*map(encoded, sent), resource=resource) for resource, sent in batch])

    assert decoded.refused == [sum(not is_valid(span) for span in sent) for _, sent in batch]
    kept = [(resource, span) for resource, sent in batch for span in sent if is_valid(span)]
    rows = plain_rows(decoded.rows.rows)
    for row, (resource, span) in zip(rows, kept, strict=True):
        start, end = (min(span[f"{edge}_time_unix_nano"], LATEST_NS) for edge in ("start", "end"))
        status = span["status"] or {"code": 0, "message": ""}
        assert (row["TraceId"], row["SpanId"]) == (span["trace_id"].hex(), span["span_id"].hex())
        assert (row["Timestamp"], row["Duration"]) == (start, max(0, end - start))
        assert (row["SpanName"], row["ServiceName"]) == (span["name"], "support")
        assert row["SpanKind"] == dict(enumerate(KINDS)).get(span["kind"], "Unspecified")
        assert row["StatusCode"] == dict(enumerate(STATUSES)).get(status["code"], "Unset")
        assert row["StatusMessage"] == status["message"]
        assert row["SessionId"] == (span["call"] or resource.get("session.id", ""))
        assert_map_holds(row["SpanAttributes"], own_attributes(span))
        events = zip(row["Events.Name"], row["Events.Timestamp"], row["Events.Attributes"], span["events"], strict=True)
        for name, at, held, sent in events:
            assert (name, at) == (sent[0], min(sent[1], LATEST_NS))
            assert_map_holds(held, sent[2])
    marks = [(mark["session_id"], mark["trace_id"]) for mark in decoded.rows.marks.to_pylist()]
    assert sorted(marks) == sorted({(row["SessionId"], row["TraceId"]) for row in rows})
