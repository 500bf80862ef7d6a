import pytest
from aftercall_sdk.otel import CallTagger, note_ending, tag_call
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor


def test_the_sdk_notes_an_ending_and_a_cost(serve):
    server, provider = serve(AFTERCALL_IDLE_SECONDS=1), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(CallTagger())
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{server.url}/v1/traces")))
    tracer = provider.get_tracer("agent")
    with tag_call(tracer, "call", agent_id="support"):
        for mistake in ({"reason": "bored"}, {"cost_usd": -1}):
            with pytest.raises(ValueError, match="must be"):
                note_ending(tracer, **mistake)
        note_ending(tracer, "not_reached", cost_usd=0.02)
    server.await_session("call", "NOTHING_TO_JUDGE")
    assert server.gql('{ session(id: "call") { endReason costUsd } }') == {"endReason": "NOT_REACHED", "costUsd": 0.02}
