"""Two calls that take turns inside one trace. Their model spans come from a tracer that knows nothing of the SDK."""

import asyncio
import json

from aftercall_sdk.otel import CallTagger, Goal, tag_call
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(CallTagger())
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("agent")


def message(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


async def ask_model(history, text, parent=None):
    question, answer = message("user", text), message("assistant", f"Noted: {text}")
    with provider.get_tracer("instrumentation").start_as_current_span("chat", parent) as span:
        await asyncio.sleep(0)
        span.set_attribute("gen_ai.operation.name", "chat")
        span.set_attribute("gen_ai.input.messages", json.dumps([*history, question]))
        span.set_attribute("gen_ai.output.messages", json.dumps([answer]))
    history += [question, answer]


async def call(name):
    goals = [Goal(name, f"Confirmed: the {name} is made")]
    with tag_call(tracer, f"call-{name}", agent_id=f"{name}-desk", prompt_version="v2", goals=goals):
        history = []
        await ask_model(history, f"A {name}, please.")
        await ask_model(history, "Thanks.", parent=Context())


async def main():
    with tracer.start_as_current_span("batch"):
        await asyncio.gather(call("refund"), call("booking"))


asyncio.run(main())
