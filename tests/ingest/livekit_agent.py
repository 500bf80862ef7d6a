"""One short call of a real LiveKit agent, in a job that has no room to join. It uploads as it would in production."""

import asyncio
import logging
import os
import sys

from livekit import rtc
from livekit.agents import Agent, AgentSession, job
from livekit.agents.utils import http_context
from livekit.protocol import agent, models


async def main(room_id):
    assignment = agent.Job(id="AJ_1", room=models.Room(sid=room_id, name="room"))
    url = os.environ["LIVEKIT_OBSERVABILITY_URL"]
    context = job.JobContext(
        proc=job.JobProcess(executor_type=job.JobExecutorType.THREAD, user_arguments=None, http_proxy=None),
        info=job.RunningJobInfo(job.JobAcceptArguments("", "", ""), assignment, url, "", "AW_1", fake_job=False),
        room=rtc.Room(),
        on_connect=lambda: None,
        on_shutdown=lambda _: None,
        inference_executor=None,
    )
    job._JobContextVar.set(context)
    http_context._new_session_ctx()
    for tag in ("agent_id:bakery", "prompt_version:v7", "goal:greeted:The agent says hello: warmly"):
        context.tagger.add(tag)
    context.tagger.success(reason="Greeted")
    session = AgentSession(vad=None, turn_handling={"turn_detection": "manual"})
    await session.start(Agent(instructions="You take cake orders."), record={"audio": False})
    await session.say("Hello, YES we are open.")
    await session.aclose()
    await context._on_session_end()
    await context._on_cleanup()
    await http_context._close_http_ctx()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, stream=sys.stdout)
    asyncio.run(main(sys.argv[1]))
