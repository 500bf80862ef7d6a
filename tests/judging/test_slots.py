import asyncio
import random
from collections import Counter

from aftercall.analyzer.judging.slots import Slots


def test_a_free_slot_goes_to_the_queue_that_holds_the_fewest():
    async def order_of_starts():
        slots, started, ends = Slots(2), [], asyncio.Semaphore(0)

        async def request(name):
            async with slots.hold(name.partition("-")[0]):
                started.append(name)
                await ends.acquire()

        names = ["burst-1", "burst-2", "burst-3", "burst-4", "quiet-1"]
        tasks = [asyncio.create_task(request(name)) for name in names]
        for _ in names:
            await asyncio.sleep(0)
            ends.release()
        await asyncio.gather(*tasks)
        return started

    assert asyncio.run(order_of_starts()) == ["burst-1", "burst-2", "quiet-1", "burst-3", "burst-4"]


def test_a_burst_gets_every_slot_alone_and_leaves_one_free_while_another_queue_is_at_work():
    async def slots_held(*queues):
        slots, held = Slots(8), []

        async def request(queue):
            async with slots.hold(queue):
                held.append(queue)
                await asyncio.Event().wait()

        tasks = [asyncio.create_task(request(queue)) for queue in queues]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        return Counter(held)

    assert asyncio.run(slots_held(*["burst"] * 20)) == {"burst": 8}
    assert asyncio.run(slots_held("backfill", *["burst"] * 20, "quiet")) == {"backfill": 1, "burst": 6, "quiet": 1}


def test_no_slot_is_lost_or_gained_when_requests_are_cancelled_at_any_moment():
    chance, slots, inside, seen = random.Random(1), Slots(3), set(), []

    async def request(steps):
        async with slots.hold(chance.choice("abc")):
            inside.add(asyncio.current_task())
            seen.append(len(inside))
            try:
                for _ in range(steps):
                    await asyncio.sleep(0)
            finally:
                inside.remove(asyncio.current_task())

    async def most_at_once(cancelled):
        seen.clear()
        tasks = [asyncio.create_task(request(chance.randint(1, 4))) for _ in range(200)]
        for task in chance.sample(tasks, cancelled):
            await asyncio.sleep(0)
            task.cancel()
        await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 30)
        return max(seen)

    assert [asyncio.run(most_at_once(cancelled)) for cancelled in (150, 150, 0)] == [3, 3, 3]
