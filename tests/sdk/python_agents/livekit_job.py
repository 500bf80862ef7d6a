"""One short LiveKit call. With OTEL_EXPORTER_OTLP_ENDPOINT set, it exports spans in place of LiveKit's upload."""

import asyncio
import os

from aftercall_sdk.livekit import Goal, init_observability
from aftercall_sdk.otel import CallTagger, tag_call
from livekit.agents import Agent, AgentSession, APIConnectOptions, llm, telemetry
from livekit.agents.testing import fake_job_context
from livekit.agents.utils import http_context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

CALL = {"agent_id": "support", "prompt_version": "v2", "goals": [Goal("refund", "Confirmed: the refund is made")]}


class Reply(llm.LLMStream):
    async def _run(self):
        self._event_ch.send_nowait(llm.ChatChunk(id="1", delta=llm.ChoiceDelta(role="assistant", content="Done.")))


class Model(llm.LLM):
    def chat(self, *, chat_ctx, **_):
        return Reply(self, chat_ctx=chat_ctx, tools=[], conn_options=APIConnectOptions())


async def start_session(*, record):
    session = AgentSession(llm=Model(), vad=None, turn_handling={"turn_detection": "manual"})
    await session.start(Agent(instructions="Be brief."), record=record)
    return session


async def upload(ctx):
    simulation = ctx.simulation_context()
    init_observability(ctx.tagger, **CALL, scenario=simulation.scenario.label if simulation else None)
    return await start_session(record=True)


async def export(ctx):
    provider = TracerProvider()
    provider.add_span_processor(CallTagger())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    telemetry.set_tracer_provider(provider)
    with tag_call(provider.get_tracer("agent"), ctx.job.room.sid, **CALL):
        return await start_session(record=False)


async def main():
    entrypoint = export if "OTEL_EXPORTER_OTLP_ENDPOINT" in os.environ else upload
    async with http_context.open():
        with fake_job_context() as ctx:
            ctx.job.room.sid = "RM_1"
            ctx.job.attributes["lk.simulator.dispatch"] = os.environ.get("SIMULATION_DISPATCH", "")
            session = await entrypoint(ctx)
            await session.run(user_input="Refund me.")
            # What LiveKit's job runner does when the call ends.
            await session.aclose()
            await ctx._on_session_end()
            await ctx._on_cleanup()


asyncio.run(main())
