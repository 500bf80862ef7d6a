"""The quick reading of OTLP JSON gives what protobuf's own parser gives."""

import json

import pytest
from google.protobuf.json_format import ParseDict, ParseError
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from aftercall.receiver.otlp.otlp_json import to_protobuf
from aftercall.receiver.otlp.signals import TRACES
from aftercall.schema.errors import Rejected

ODD = [None, True, 0, -1, 2, 2**32, 2**64, 1.0, 1.5, "", "7", "-7", "1e3", " 7", "NaN", "aGk=", "SPAN_KIND_CLIENT", "x"]
scalars = st.sampled_from(ODD)


def objects(**fields):
    pairs = st.one_of(st.tuples(st.just(name), value) for name, value in (fields | {"unknown": scalars}).items())
    return st.lists(pairs, max_size=3).map(dict)


def one_of_the_values(inner):
    kinds = dict.fromkeys(["stringValue", "intValue", "double_value", "boolValue", "bytesValue"], scalars)
    maps = st.lists(objects(key=scalars, value=inner), max_size=2)
    return objects(**kinds, arrayValue=objects(values=st.lists(inner, max_size=2)), kvlistValue=objects(values=maps))


attributes = st.lists(
    objects(key=scalars, value=st.recursive(st.just({}), one_of_the_values, max_leaves=3)), max_size=2
)
spans = objects(
    **dict.fromkeys(["name", "kind", "flags", "startTimeUnixNano", "end_time_unix_nano", "links"], scalars),
    attributes=attributes,
    events=st.lists(objects(name=scalars, attributes=attributes), max_size=2),
    status=objects(code=scalars, message=scalars) | scalars,
)


def read(span):
    payload, malformed = to_protobuf(
        TRACES, json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
    )
    return None if malformed else TRACES.request.FromString(payload).resource_spans[0].scope_spans[0].spans[0]


@pytest.mark.filterwarnings("ignore:Bool value")
@settings(max_examples=500)
@given(spans)
def test_a_span_is_read_or_left_out_as_protobuf_would(span):
    try:
        wanted = ParseDict(span, Span(), ignore_unknown_fields=True)
    except (ParseError, TypeError, ValueError):
        assert read(span) is None
    else:
        assert read(span).SerializeToString() == wanted.SerializeToString()


@pytest.mark.parametrize("spelled", ["00f067aa0ba902b7", "00F067AA0BA902B7", "APBnqgupArc="])
def test_ids_are_hex_or_padded_base64_also_in_links(spelled):
    found = read({"spanId": spelled, "parent_span_id": spelled, "links": [{"spanId": spelled}]})

    assert {found.span_id.hex(), found.parent_span_id.hex(), found.links[0].span_id.hex()} == {"00f067aa0ba902b7"}


@pytest.mark.parametrize("span", [7, "", [], ["name"], {"spanId": 7}, {"spanId": "xyz"}, {"attributes": [None]}])
def test_a_span_of_the_wrong_shape_is_left_out(span):
    assert read(span) is None


@pytest.mark.parametrize(
    ("body", "wanted"),
    [({"batches": [{}]}, "resourceSpans"), ({"resourceSpans": [{"instrumentationLibrarySpans": [{}]}]}, "scopeSpans")],
)
def test_spans_under_another_key_are_refused(body, wanted):
    with pytest.raises(Rejected, match=f"where '{wanted}' should be"):
        to_protobuf(TRACES, json.dumps(body).encode())
