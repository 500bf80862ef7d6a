"""An experiment that recorded no definitions gets those that were in use when it was concluded."""

import asyncio

import pytest

from aftercall.clickhouse.engine import migrate
from aftercall.clickhouse.features import experiments
from aftercall.schema.features.experiments import Definition
from tests.support.clickhouse import connect

BEFORE, CONCLUDED, AFTER = (f"'2026-03-0{day} 00:00:00'" for day in (1, 2, 3))
SAVED = f"""
    ('reworded-later', 1, [], {BEFORE}), ('reworded-later', 2, [], {AFTER}),
    ('reworded-earlier', 1, [], {BEFORE}), ('reworded-earlier', 2, ['a'], {BEFORE}),
    ('renamed-later', 1, [], {BEFORE}), ('renamed-later', 2, [], {AFTER}),
    ('narrowed-later', 1, ['b'], {AFTER})
"""
JUDGED = [("reworded-later", 2, AFTER), ("renamed-later", 2, BEFORE), ("narrowed-later", 1, BEFORE)]
WANTED = [
    Definition("narrowed-later", 1, ("a", "b")),
    Definition("renamed-later", 2, ()),
    Definition("reworded-earlier", 2, ("a",)),
    Definition("reworded-later", 1, ()),
]


@pytest.fixture
def db(clickhouse_url):
    with connect(clickhouse_url) as db:
        asyncio.run(migrate.apply(db, [name for name in migrate.migrations() if name < "0030"]))
        yield db


def test_they_follow_from_the_times_of_edits_and_verdicts(db):
    verdicts = ", ".join(f"('monitor:{id}', '{n}', 1, '', '', [], 0, '', 0, {at}, false)" for id, n, at in JUDGED)
    ids = [one.monitor_id for one in WANTED]
    for sql in (
        f"monitors (id, revision, agent_ids, updated_at) VALUES {SAVED}",
        f"sessions (id, agent_id, verdicts) VALUES ('call', 'a', [{verdicts}])",
        f"experiments (id, name, ends_at, monitor_ids) VALUES ('trial', 'Trial', {CONCLUDED}, {ids})",
    ):
        asyncio.run(db.execute("fill", f"INSERT INTO {sql}"))

    asyncio.run(migrate.upgrade(db))

    found = asyncio.run(experiments.load(db, "trial"))
    assert (found.name, sorted(found.definitions, key=lambda one: one.monitor_id)) == ("Trial", WANTED)
    assert found.measure_keys == tuple(f"monitor:{id}" for id in ids)
