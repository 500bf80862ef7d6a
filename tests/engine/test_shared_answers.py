import asyncio

from tests.support.clickhouse import connect

RANDOM = "SELECT rand64()"


def test_requests_share_an_answer_only_if_it_was_asked_for_after_they_arrived(clickhouse_url):
    async def ask(db):
        first, second = db.sharing_answers(), db.sharing_answers()
        together = await asyncio.gather(*(one.column("random", int, RANDOM) for one in (first, second, first)))
        later = await db.sharing_answers().column("random", int, RANDOM)
        held = await second.held_to("acme", {"sessions": "0"}).column("random", int, RANDOM)
        return together, [later, held, *[await db.column("random", int, RANDOM) for _ in range(2)]]

    with connect(clickhouse_url) as db:
        together, apart = asyncio.run(ask(db))

    assert together[0] == together[1] == together[2]
    assert len({number for (number,) in (together[0], *apart)}) == 5


def test_a_request_that_gives_up_leaves_the_answer_to_the_others(clickhouse_url):
    async def ask(db):
        requests = db.sharing_answers(), db.sharing_answers()
        impatient, patient = (asyncio.create_task(one.column("slow", int, "SELECT sleep(0.1)")) for one in requests)
        await asyncio.sleep(0)
        impatient.cancel()
        return await patient

    with connect(clickhouse_url) as db:
        assert asyncio.run(ask(db)) == [0]
