import asyncio

import pytest

from aftercall.analyzer.loops import Wakeup


def test_alarms_that_are_set_before_a_waking_share_it():
    async def run():
        wakeup = Wakeup(poll_seconds=600)
        wakeup.wake_within(0.2)
        wakeup.wake_within(0)
        await asyncio.wait_for(wakeup.sleep(), 60)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(wakeup.sleep(), 0.4)

        wakeup.wake_within(0.01)
        await asyncio.wait_for(wakeup.sleep(), 60)

    asyncio.run(run())
