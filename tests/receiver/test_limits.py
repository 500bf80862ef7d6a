"""A small body must not become gigabytes. `python -m benchmarks limits` measures the memory."""

import grpc
import pytest
from google.rpc.status_pb2 import Status
from hypothesis import given
from hypothesis import strategies as st

from aftercall.receiver.limits import MAX_EVENTS, MAX_REPORT_ENTRIES, MAX_VALUES, MIB
from aftercall.receiver.otlp import counting
from aftercall.receiver.otlp.signals import TRACES
from aftercall.schema.errors import TooLarge
from tests.receiver import crowds
from tests.receiver.crowds import CROWDS, inside, listed, text_of
from tests.support.api import unique
from tests.support.samples import EXPORT, PROTOBUF, report, span, traces


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module()


def assert_too_large(response, cause):
    is_json = response.headers["Content-Type"].startswith("application/json")
    assert response.status == 413
    assert cause in (response.json()["message"] if is_json else Status.FromString(response.body).message)


@pytest.mark.parametrize("shape", CROWDS)
def test_millions_of_values_are_refused(server, shape):
    assert_too_large(server.http(*CROWDS[shape](MAX_VALUES + 10)), "over 5,000,000")


def test_they_are_refused_over_grpc_and_in_an_imports_preview(server):
    with server.channel() as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(EXPORT)(CROWDS["links"](MAX_VALUES)[1], timeout=60)

    assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert server.http("/api/import-preview", *CROWDS["lists in a report"](MAX_VALUES)[1:]).status == 413


GROWING = {
    "40 arrays deep": (lambda: crowds.in_arrays(40, inside(5, body=inside(1) * MAX_VALUES)), "5,000,000"),
    "padded tags and lengths": (lambda: crowds.in_span(b"\xca\x00\x80\x00" * MAX_VALUES), "5,000,000"),
    "events": (lambda: crowds.events(MAX_EVENTS + 1), "2,000,000 events"),
    "escapes": (lambda: crowds.in_arrays(1, text_of(MAX_VALUES + 1, b"\1")), "control characters"),
    "a copy for each level": (lambda: crowds.in_arrays(45, text_of(6 * MIB)), "every array or map around it"),
    "a resource of empty attributes": (lambda: crowds.under_resource(inside(1) * 65_000, spans=300), "256 MiB"),
    "an upload's header": (lambda: crowds.upload(b" " * 4 * MIB), "4 MiB"),
    "an upload's two parts": (
        lambda: crowds.upload(listed(b"0", 1_000_000), chat_history=listed(b"0", 4_000_001)),
        "5,000,000",
    ),
}


@pytest.mark.parametrize("shape", GROWING)
def test_what_would_grow_is_refused_and_the_next_call_is_stored(server, shape):
    make, cause = GROWING[shape]

    assert_too_large(server.http(*make()), cause)
    server.send(report(unique()))


def test_binary_data_is_not_taken_for_many_values(server):
    assert server.http("/v1/traces", traces(span("audio", {"silence": bytes(6 * MIB)})), PROTOBUF).status == 200


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": [{}] * (MAX_REPORT_ENTRIES + 1)},
        {"messages": [{"role": "assistant", "tool_calls": [{}] * 1_000}] * 100},
        {"goal_verdicts": [{"turns": [""] * MAX_REPORT_ENTRIES}]},
    ],
    ids=["messages", "tool calls", "turns"],
)
def test_a_report_with_too_many_entries_costs_no_other(server, fields):
    response = server.http("/v1/sessions", [report(unique(), **fields), report(unique())])

    assert (response.status, "at most 100,000" in response.json()["message"]) == (207, True)


def messages_in(message):
    inner = (value if field.is_repeated else [value] for field, value in message.ListFields() if field.message_type)
    return sum(1 + messages_in(child) for children in inner for child in children)


small = st.none() | st.integers(0, 9) | st.binary(max_size=3)
values = small | st.lists(small | st.dictionaries(st.sampled_from("ab"), small), max_size=3)


@given(st.lists(st.dictionaries(st.sampled_from("abc"), values), max_size=4))
def test_the_count_is_that_of_the_decoded_messages(attributes):
    payload = traces(*(span("s", each) for each in attributes))
    exact = messages_in(TRACES.request.FromString(payload))

    with pytest.MonkeyPatch.context() as patch:
        # A message of over 127 bytes has a longer length, and so counts half as much again.
        patch.setattr(counting, "MAX_VALUES", exact + 1 + len(payload) // 128)
        counting.count_messages(TRACES.request, payload)
        patch.setattr(counting, "MAX_VALUES", exact - 1)
        with pytest.raises(TooLarge):
            counting.count_messages(TRACES.request, payload)


def test_assembly_is_told_the_size_of_the_rows_when_they_outgrow_the_request():
    _, payload, _ = crowds.under_resource(inside(1, 2, body=text_of(10_000)), spans=100)

    (mark,) = TRACES.decode([payload]).rows.marks.to_pylist()

    assert mark["size"] == pytest.approx(100 * 10_000, rel=0.1)


def test_a_call_that_outgrows_its_limit_fails_alone_and_a_resend_does_not_count(server):
    path, body, headers = crowds.events(350_000)
    for _ in range(2):
        assert server.http(path, body, headers).status == 200
    server.send(report(crowds.CALL))
    server.await_session(crowds.CALL, "PENDING", seconds=120, spanCount=1)

    assert server.http(path, body.replace(crowds.SPAN_ID, b"another!"), headers).status == 200
    server.send(report(beside := unique()))

    assert "may hold 128 MiB" in server.await_session(crowds.CALL, "FAILED", seconds=120)["failure"]
    server.await_session(beside, "PENDING")
