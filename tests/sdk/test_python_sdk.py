import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from aftercall_sdk import Goal, call_tags, send_outcome
from aftercall_sdk.livekit import init_observability
from aftercall_sdk.otel import CallTagger, tag_call
from opentelemetry.context import Context
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import set_span_in_context

REFUND = Goal("refund", "Confirmed: it is issued")


@pytest.fixture
def tagger():
    from livekit.agents.observability import Tagger  # Only the worker that runs this file pays for the import.

    return Tagger()


@pytest.fixture
def tracer():
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(CallTagger())
    return provider.get_tracer("agent")


def test_a_scenario_makes_a_test_call():
    assert call_tags(agent_id="support", scenario="late")[1:] == ["simulated:true", "scenario:late"]


def test_every_detail_becomes_a_tag():
    tags = call_tags(agent_id="support", prompt_version="v2", account_id="acme", agent_name="Sam", goals=[REFUND])

    assert tags == [
        "agent_id:support",
        "prompt_version:v2",
        "account_id:acme",
        "agent_name:Sam",
        "goal:refund:Confirmed: it is issued",
    ]


@pytest.mark.parametrize(
    ("name", "description", "message"),
    [("a:b", "Something", "colon"), (" ", "Something", "name must be"), ("refund", "", "description of goal 'refund'")],
)
def test_a_malformed_goal_is_refused(name, description, message):
    with pytest.raises(ValueError, match=message):
        Goal(name, description)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"agent_id": None}, "agent_id must be"),
        ({"prompt_version": ""}, "prompt_version must be"),
        ({"goals": [REFUND, Goal("refund ", "Again")]}, "Two goals"),
    ],
)
def test_a_mistake_adds_no_tag(tagger, mistake, message):
    with pytest.raises(ValueError, match=message):
        init_observability(tagger, **{"agent_id": "support"} | mistake)

    assert tagger.tags == set()


@pytest.mark.parametrize(("url", "warned"), [("", True), ("http://127.0.0.1:4318", False)])
def test_a_call_with_nowhere_to_go_is_warned_of(tagger, monkeypatch, caplog, url, warned):
    monkeypatch.setenv("LIVEKIT_OBSERVABILITY_URL", url)

    init_observability(tagger, agent_id="support")

    assert ("LIVEKIT_OBSERVABILITY_URL is not set" in caplog.text) == warned


def test_a_span_joins_its_call_by_its_parent_or_by_where_it_starts(tracer):
    with tag_call(tracer, "call-1", agent_id="support") as call_span:
        detached = tracer.start_span("detached", Context())
    continued = tracer.start_span("continued", set_span_in_context(call_span))

    for span in (detached, continued):
        assert dict(span.attributes) == {"session.id": "call-1", "session.tags": ("agent_id:support",)}


def test_dimensions_become_tags(tracer):
    dimensions = {"language": " es ", "vip": False, "age": 18.5, "none": None, "blank": ""}
    with tag_call(tracer, "call-1", agent_id="support", dimensions=dimensions) as span:
        assert span.attributes["session.tags"][1:] == ("language:es", "vip:false", "age:18.5")


@pytest.mark.parametrize("dimensions", [{"a:b": 1}, {"Goal": "x"}, {"crm": {}}, {"notes": "x" * 2001}])
def test_a_bad_dimension_is_refused_by_name(dimensions):
    with pytest.raises(ValueError, match=next(iter(dimensions))):
        call_tags(agent_id="support", dimensions=dimensions)


def test_a_call_that_failed_tags_nothing_after_it(tracer):
    with pytest.raises(ConnectionError), tag_call(tracer, "call-1", agent_id="support"):
        raise ConnectionError

    assert not tracer.start_span("later").attributes


def test_an_outcome_whose_answer_is_cut_short_is_tried_again_and_ends_in_an_os_error(monkeypatch):
    tries = []

    class CutShort(BaseHTTPRequestHandler):
        def do_POST(self):
            tries.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{")

    monkeypatch.setattr("aftercall_sdk._outcomes.time", SimpleNamespace(sleep=lambda _: None))
    with HTTPServer(("127.0.0.1", 0), CutShort) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(OSError, match="cut short"):
            send_outcome("call-1", "booked", True, url=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()

    assert len(tries) == 3
