"""One short call of a real LiveKit agent, in a job that has no room to join. It uploads as it would in production."""

import asyncio
import logging
import os
import sys

from livekit.agents import Agent, AgentSession

from tests.fixtures.capture.livekit_roomless import roomless_job


async def main(room_id):
    async with roomless_job(room_id, os.environ["LIVEKIT_OBSERVABILITY_URL"]) as context:
        for tag in ("agent_id:bakery", "prompt_version:v7", "goal:greeted:The agent says hello: warmly"):
            context.tagger.add(tag)
        context.tagger.success(reason="Greeted")
        session = AgentSession(vad=None, turn_handling={"turn_detection": "manual"})
        await session.start(Agent(instructions="You take cake orders."), record={"audio": False})
        await session.say("Hello, YES we are open.")
        await session.aclose()
        print("uploading")


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, stream=sys.stdout)
    asyncio.run(main(sys.argv[1]))
