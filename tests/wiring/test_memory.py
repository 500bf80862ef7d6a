import asyncio
import gc
import weakref

from aftercall.wiring import memory


class Batch:
    pass


def test_a_cycle_is_freed_although_too_few_objects_are_made_to_start_a_collection(monkeypatch):
    async def is_freed():
        collector = asyncio.create_task(memory.collect_garbage())
        await asyncio.sleep(0)
        batch = Batch()
        batch.error = {"frame": batch}
        held = weakref.ref(batch)
        del batch
        await asyncio.sleep(0.05)
        collector.cancel()
        return held() is None

    monkeypatch.setattr(memory, "_FULL_COLLECTION_SECONDS", 0.01)
    thresholds = gc.get_threshold()
    try:
        assert asyncio.run(is_freed())
    finally:
        gc.unfreeze()
        gc.set_threshold(*thresholds)
