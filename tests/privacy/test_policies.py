import asyncio

import pytest

from aftercall.clickhouse.engine.migrate import migrate
from aftercall.clickhouse.privacy import erasure, mutations
from aftercall.clickhouse.privacy.policies import POLICIES, Erase, Expire
from tests.support.clickhouse import connect, query
from tests.support.samples import report
from tests.support.waiting import until

TABLES = "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'"
COLUMNS = f"SELECT table, name FROM system.columns WHERE database = currentDatabase() AND table IN ({TABLES})"
MUTATIONS = "FROM system.mutations WHERE database = currentDatabase() AND command LIKE '%_row_exists%'"


@pytest.fixture
def db(clickhouse_url):
    with connect(clickhouse_url) as db:
        asyncio.run(migrate(db))
        yield db


def test_every_table_has_a_policy_that_fits_it(db, clickhouse_url):
    columns = {tuple(line.split("\t")) for line in query(clickhouse_url, COLUMNS).splitlines()}

    assert {table for table, _ in columns} == POLICIES.keys()
    declared = {(table, policy.id_column) for table, policy in POLICIES.items() if policy.erase is not Erase.NOTHING}
    assert {(table, name) for table, name in columns if name in ("session_id", "SessionId")} <= declared <= columns
    assert all((policy.erase is Erase.NOTHING) == (policy.expire is Expire.NEVER) for policy in POLICIES.values())
    assert list(POLICIES)[-2:] == ["trace_claims", "session_traces"]


def test_a_batch_is_erased_with_one_mutation_a_table(serve, db, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    ids = [f"o'clock {{ids:String}} \\ {number}" for number in range(300)]
    server.send(*map(report, ids), report("kept"))
    until(lambda: server.gql("{ statusCounts { pending } }")["pending"] == 301)
    server.stop()

    assert asyncio.run(erasure.erase_all(db, [*ids, "unknown", ""])) == set(ids)

    assert (
        query(clickhouse_url, "SELECT id FROM sessions FINAL UNION DISTINCT SELECT session_id FROM reports") == "kept"
    )
    assert query(clickhouse_url, f"SELECT DISTINCT count() {MUTATIONS} GROUP BY table") == "1"


def test_on_a_cluster_no_mutation_comes_near_zookeepers_packet(db, clickhouse_url):
    ids = [f"{number:05}" + "é'\\" * 10 for number in range(20_000)]
    asyncio.run(db.insert("reviews", ({"session_id": id} for id in [*ids, "kept"])))
    db.cluster = "any"

    asyncio.run(mutations.delete(db, "reviews", mutations.one_of("session_id", ids)))

    assert query(clickhouse_url, "SELECT session_id FROM reviews") == "kept"
    sizes = [*map(int, query(clickhouse_url, f"SELECT length(command) {MUTATIONS} AND table = 'reviews'").split())]
    assert sum(sizes) > 1 << 20 > 3 * max(sizes)
