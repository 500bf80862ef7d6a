"""A cluster, as far as the embedded engine goes: it makes replicated tables, but cannot fill them or reach a peer."""

import asyncio
import re
from contextlib import closing

import pytest
from pydantic import HttpUrl

from aftercall.clickhouse.engine import cluster
from aftercall.clickhouse.engine.database import on_cluster
from aftercall.clickhouse.engine.migrate import LEDGER, apply, migrations, replicated
from aftercall.clickhouse.engine.server import ServerBackend
from aftercall.clickhouse.work import lease
from aftercall.schema.errors import CannotStart
from tests.support.clickhouse import Front, connect, new_database, query
from tests.support.keeper import IN_MEMORY, zookeeper
from tests.support.ports import free_port

pytestmark = pytest.mark.slow

CLUSTER = "main"
STATEMENTS = [LEDGER, *(statement for file in migrations().values() for statement in file)]
PATHS = "SELECT table, zookeeper_path FROM system.replicas WHERE database = currentDatabase() ORDER BY table"
TABLES = "SELECT name, create_table_query FROM system.tables WHERE database = currentDatabase() ORDER BY name"


def replica(folder, name, keeper=IN_MEMORY):
    """Its clusters name a port where nothing listens, as if the other replicas were down."""
    shard = f"<shard><replica><host>127.0.0.1</host><port>{free_port()}</port></replica></shard>"
    folder.mkdir(exist_ok=True)
    (folder / "config.xml").write_text(
        f"<clickhouse>{keeper}<macros><shard>1</shard><replica>{name}</replica><wide>sharded</wide></macros>"
        f"<remote_servers><main>{shard}</main><sharded>{shard * 2}</sharded></remote_servers></clickhouse>"
    )
    return closing(Front(folder, folder / "config.xml").start())


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    with replica(tmp_path_factory.mktemp("old"), "old") as front:
        yield front


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    with replica(tmp_path_factory.mktemp("new"), "new") as front:
        yield front


def empty_database(front, name=None):
    name = name or new_database(front.address).rpartition("/")[2]
    query(front.address, f"CREATE DATABASE IF NOT EXISTS {name}")
    return f"{front.address}/{name}"


def create_tables(url, *, released=False):
    """Each table as it is first made. The first release left its path to the server, which puts a UUID there."""
    for statement in STATEMENTS:
        if "CREATE TABLE" in statement:
            sql = replicated(statement, CLUSTER)
            identity = f" UUID '{query(url, 'SELECT generateUUIDv4()')}'" if released else ""
            sql = re.sub(r"'/clickhouse/[^']*', '\{replica\}'(, )?", "", sql) if released else sql
            query(url, sql.replace(on_cluster(CLUSTER), identity))
    # A view may be copied before what it reads.
    for view, source in {"middle": "migrations", "a_first": "middle", "z_last": "middle"}.items():
        query(url, f"CREATE VIEW {view} AS SELECT name FROM {source}")


@pytest.fixture
def join(monkeypatch):
    """Starts on an empty replica. Only the hop to the peer is replaced: its own engine answers the same query."""

    def start(front, peer_url):
        url = empty_database(front, peer_url.rpartition("/")[2])
        ask = cluster._definitions
        with connect(peer_url, CLUSTER) as peer, monkeypatch.context() as patch:
            local = re.sub(r"clusterAllReplicas\(.*?\)", "system.tables", cluster.DEFINITIONS)
            patch.setattr(cluster, "DEFINITIONS", local)
            patch.setattr(cluster, "_definitions", lambda _, *names: ask(peer._backend._client("system", {}), *names))
            ServerBackend(HttpUrl(url), CLUSTER).close()
        return url

    return start


def test_every_statement_that_defines_something_reaches_every_replica(old):
    for statement in STATEMENTS:
        sql = replicated(statement, CLUSTER)
        kind = query(old.address, f"EXPLAIN AST {sql}").split()[0] if "INSERT INTO" not in sql else "Insert"

        assert sql.count(on_cluster(CLUSTER)) == (kind != "Insert"), sql
        assert not re.search(r"ENGINE = (?!Replicated)", sql)


def test_paths_in_keeper_follow_from_names_alone(old):
    url = empty_database(old)

    create_tables(url)

    paths = dict(line.split("\t") for line in query(url, PATHS).splitlines())
    assert {"migrations", "sessions", "otel_traces"} <= paths.keys()
    assert paths == {table: f"/clickhouse/tables/main/1/{url.rpartition('/')[2]}/{table}" for table in paths}


@pytest.mark.parametrize("released", [False, True])
def test_a_new_replica_takes_the_tables_and_paths_of_the_others(old, new, join, released):
    peer = empty_database(old)
    create_tables(peer, released=released)

    url = join(new, peer)

    assert ("{uuid}" in query(peer, TABLES)) == released
    assert (query(url, PATHS), query(url, TABLES)) == (query(peer, PATHS), query(peer, TABLES))


@pytest.mark.system
def test_replicas_meet_in_zookeeper_and_a_lost_one_is_dropped_before_its_name_is_used_again(tmp_path, join):
    with zookeeper(tmp_path) as keeper, replica(tmp_path / "a", "a", keeper) as first:
        peer = empty_database(first, "calls")
        create_tables(peer, released=True)
        path = query(peer, "SELECT zookeeper_path FROM system.replicas WHERE table = 'sessions'")
        members = f"SELECT name FROM system.zookeeper WHERE path = '{path}/replicas' ORDER BY name"
        with replica(tmp_path / "b", "b", keeper) as second:
            join(second, peer)
        assert query(peer, members).split() == ["a", "b"]

        with replica(tmp_path / "b-with-a-new-disk", "b", keeper) as second:
            with pytest.raises(CannotStart, match="SYSTEM DROP REPLICA"):
                join(second, peer)
            with connect(peer, CLUSTER) as db:
                asyncio.run(db.execute("drop_replica", "SYSTEM DROP REPLICA 'b' FROM DATABASE calls"))
            assert query(peer, members).split() == ["a"]
            join(second, peer)
        assert query(peer, members).split() == ["a", "b"]


def test_an_empty_replica_that_cannot_ask_the_others_makes_no_tables_of_its_own(new):
    url = empty_database(new)

    with pytest.raises(CannotStart, match="could not ask every other replica"):
        ServerBackend(HttpUrl(url), CLUSTER)

    assert query(url, TABLES) == ""


@pytest.mark.parametrize(("name", "why"), [("sharded", "has 2 shards"), ("{wide}", "has 2 shards"), ("x", "is not in")])
def test_a_cluster_must_have_one_shard(new, name, why):
    with pytest.raises(CannotStart, match=why):
        ServerBackend(HttpUrl(empty_database(new)), name)


def with_ledger(front, name):
    url = empty_database(front)
    query(url, replicated(LEDGER, name).replace(on_cluster(CLUSTER), ""))
    return url


@pytest.mark.parametrize(("made", "started", "why"), [(CLUSTER, "", "are replicated"), ("", CLUSTER, "not replicated")])
def test_the_cluster_setting_must_match_the_tables(old, made, started, why):
    with pytest.raises(CannotStart, match=why):
        ServerBackend(HttpUrl(with_ledger(old, made)), started)


def test_nothing_waits_for_a_replica_that_is_down(old):
    names = ["distributed_ddl_output_mode", "lightweight_deletes_sync", "insert_quorum", "deduplicate_insert"]
    sql = "SELECT name, value FROM system.settings WHERE name IN {names:Array(String)}"

    with connect(with_ledger(old, CLUSTER), CLUSTER) as db:
        rows = asyncio.run(db.select("settings", dict[str, str], sql, names=names))

    assert {row["name"]: row["value"] for row in rows} == dict(
        zip(names, ["throw_only_active", "3", "auto", "disable"], strict=True)
    )


def test_a_start_with_nothing_to_change_sends_nothing_to_the_other_replicas(old, monkeypatch):
    """This engine fails any statement that is ON CLUSTER."""
    url = with_ledger(old, CLUSTER)
    with connect(url, CLUSTER) as db:
        with monkeypatch.context() as patch:
            patch.setattr(db, "cluster", "")
            asyncio.run(lease.KeeperTerms(db).prepare())
        # Its replicated tables are read-only, and so cannot catch up.
        monkeypatch.setattr(db, "sync", lambda *tables: asyncio.sleep(0))

        asyncio.run(apply(db, []))
        asyncio.run(lease.terms(db).prepare())

        assert asyncio.run(lease.terms(db).highest()) is None
