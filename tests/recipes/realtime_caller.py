"""Runs the Pipecat recipe's worker. It is appended to the recipe, and stands in for a transport."""

import asyncio
import functools
import os

from pipecat.frames.frames import EndFrame, LLMRunFrame
from pipecat.processors.filters.identity_filter import IdentityFilter
from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner

# No variable of Pipecat's own sets the model's address.
OpenAIRealtimeLLMService.__init__ = functools.partialmethod(
    OpenAIRealtimeLLMService.__init__, base_url=os.environ["REALTIME_URL"]
)


LAST_REPLY = "Done."
finished = asyncio.Event()


class Loudspeaker(BaseOutputTransport):
    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if getattr(frame, "text", "").strip() == LAST_REPLY:
            finished.set()

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        return True


class Transport:
    def input(self):
        return IdentityFilter()

    def output(self):
        return Loudspeaker(TransportParams(audio_out_enabled=True))


async def main():
    worker, runner = make_worker(Transport()), WorkerRunner()  # noqa: F821

    @worker.event_handler("on_pipeline_started")
    async def call(*_):
        await worker.queue_frame(LLMRunFrame())
        await finished.wait()
        await asyncio.sleep(3)
        await worker.queue_frame(EndFrame())

    await runner.add_workers(worker)
    await runner.run()


asyncio.run(main())
