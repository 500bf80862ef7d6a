import asyncio

from aftercall.clickhouse.engine.group_commit import GroupCommit


def batches_of(senders, rounds, patience_seconds):
    """Each sender waits for its answer, dawdles by its own number of ticks, and sends again."""
    sizes = []

    async def commit(items):
        sizes.append(len(items))
        await asyncio.sleep(0)
        return items

    async def run():
        commits = GroupCommit(commit, batch_size=1_000, patience_seconds=patience_seconds)

        async def send(number):
            for _ in range(rounds):
                assert await commits.submit(number) == number
                for _ in range(3 * number):
                    await asyncio.sleep(0)

        await asyncio.wait_for(asyncio.gather(*map(send, range(senders))), 30)

    asyncio.run(run())
    return sizes


def test_patience_keeps_many_senders_in_one_batch():
    assert batches_of(senders=8, rounds=5, patience_seconds=3_600) == [8] * 5
    assert len(batches_of(senders=8, rounds=5, patience_seconds=0)) > 10


def test_one_sender_never_waits():
    assert batches_of(senders=1, rounds=5, patience_seconds=3_600) == [1] * 5
