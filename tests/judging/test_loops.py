"""The leader waits out an error that passes, and sets aside the row behind one that does not."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.analyzer import loops
from aftercall.clickhouse.engine.database import StoreError, is_permanent
from aftercall.schema.errors import Unavailable
from tests.support.clickhouse import connect, query

BAD_ROWS = [{"text": "half an emoji \ud83d"}, {"number": "many"}, {"time": "soon"}, {"kind": "other"}, {"list": 1}]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(loops, "_RETRY_SECONDS", 0)


@pytest.fixture
def db(clickhouse_url):
    with connect(clickhouse_url) as db:
        columns = "text String, number UInt8, time DateTime64(3), kind Enum('one'), list Array(String)"
        query(clickhouse_url, f"CREATE TABLE rows ({columns}) ENGINE = Memory")
        yield db


def test_rows_that_the_store_cannot_take_are_set_aside_and_the_rest_are_stored_once(db):
    rows = [row for number, bad in enumerate(BAD_ROWS) for row in ({"number": number}, bad)]

    storing = loops.isolate_failures("Storing", rows, lambda batch: db.insert("rows", batch))
    failed = asyncio.run(asyncio.wait_for(storing, 60))

    assert [row for row, _ in failed] == BAD_ROWS
    assert asyncio.run(db.column("rows", int, "SELECT number FROM rows ORDER BY number")) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count() FROM not_yet_replicated",
        "SELECT uniqExact(number) FROM numbers(10000000) SETTINGS max_memory_usage = 1000000",
        "SELECT count() FROM system.numbers SETTINGS max_execution_time = 0.01",
    ],
)
def test_an_error_that_blames_no_value_may_pass(db, sql):
    with pytest.raises(StoreError) as raised:
        asyncio.run(db.column("count", int, sql))

    assert not is_permanent(raised.value)


@given(st.lists(st.booleans(), max_size=20), st.sets(st.integers(0, 40)))
def test_outages_at_any_moment_cost_no_good_item(is_bad, outages):
    stored, tries = [], iter(range(1_000))

    async def store(batch):
        if next(tries) in outages:
            raise Unavailable("The store is down.")
        if any(is_bad[item] for item in batch):
            raise KeyError
        stored.extend(batch)

    failed = asyncio.run(loops.isolate_failures("Storing", range(len(is_bad)), store))

    assert stored == [item for item, bad in enumerate(is_bad) if not bad]
    assert [item for item, _ in failed] == [item for item, bad in enumerate(is_bad) if bad]


def test_alarms_that_are_set_before_a_waking_share_it():
    async def run():
        wakeup = loops.Wakeup(poll_seconds=600)
        wakeup.wake_within(0.2)
        wakeup.wake_within(0)
        await asyncio.wait_for(wakeup.sleep(), 60)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(wakeup.sleep(), 0.4)

        wakeup.wake_within(0.01)
        await asyncio.wait_for(wakeup.sleep(), 60)

    asyncio.run(run())
