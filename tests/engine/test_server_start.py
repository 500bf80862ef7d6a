"""What a process asks of a ClickHouse server, and which servers it refuses."""

import asyncio
import itertools
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import HttpUrl

from aftercall.clickhouse.engine.server import ServerBackend
from aftercall.schema.errors import CannotStart
from tests.support.clickhouse import Front, connect, new_database, query

CAUTIOUS = """<clickhouse>
    <max_partition_size_to_drop>1</max_partition_size_to_drop><max_table_size_to_drop>1</max_table_size_to_drop>
    <merge_tree><non_replicated_deduplication_window>100</non_replicated_deduplication_window></merge_tree>
</clickhouse>"""
CLOUD_USERS = """<clickhouse>
    <profiles><default><cloud_mode>1</cloud_mode></default></profiles>
    <users><default><password/><profile>default</profile></default></users>
</clickhouse>"""


def started(folder, config):
    (folder / "config.xml").write_text(config)
    return closing(Front(folder, folder / "config.xml").start())


@pytest.fixture(scope="module")
def cautious(tmp_path_factory):
    """A server that drops repeated inserts, as replicated tables do, and finds everything too large to drop."""
    with started(tmp_path_factory.mktemp("cautious"), CAUTIOUS) as front:
        yield front


@pytest.fixture
def table(cautious):
    url = new_database(cautious.address)
    with connect(url) as db:
        query(url, "CREATE TABLE numbers (n UInt8) ENGINE = MergeTree PARTITION BY n ORDER BY n")
        yield url, db


def test_a_row_that_is_written_again_is_not_dropped(table):
    url, db = table
    for _ in range(2):
        query(url, "INSERT INTO numbers SELECT 1 AS n ORDER BY ALL")
        asyncio.run(db.insert("numbers", [{"n": 2}]))
        asyncio.run(db.execute("insert", "INSERT INTO numbers SELECT 3 AS n ORDER BY ALL"))

    assert query(url, "SELECT arraySort(groupArray(n)) FROM numbers") == "[1,2,2,3,3]"


@pytest.mark.parametrize("drop", ["ALTER TABLE numbers DROP PARTITION 1", "DROP TABLE numbers"])
def test_nothing_is_too_large_to_drop(table, drop):
    url, db = table
    asyncio.run(db.insert("numbers", [{"n": 1}]))
    with pytest.raises(Exception, match="TABLE_SIZE_EXCEEDS_MAX_DROP_SIZE_LIMIT"):
        query(url, drop)

    asyncio.run(db.execute("drop", drop))

    assert query(url, "SELECT count() FROM system.parts WHERE database = currentDatabase() AND active AND rows") == "0"


class Balancer(ThreadingHTTPServer):
    """Gives each new connection to the next server."""

    def __init__(self, ports):
        super().__init__(("127.0.0.1", 0), Forward)
        self.ports = itertools.cycle(ports)
        self.address = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.port = next(self.server.ports)

    def do_POST(self):
        with closing(HTTPConnection("127.0.0.1", self.port)) as server:
            server.request("POST", self.path, self.rfile.read(int(self.headers["Content-Length"])))
            answer = server.getresponse()
            body = answer.read()
        self.send_response(answer.status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


def test_a_load_balancer_is_refused_unless_it_has_one_server(serve, cautious, tmp_path):
    with closing(Balancer([cautious.port])) as proxy:
        ServerBackend(HttpUrl(new_database(proxy.address))).close()

    with started(tmp_path, "<clickhouse/>") as other, closing(Balancer([cautious.port, other.port])) as balancer:
        server = serve(start=False, AFTERCALL_CLICKHOUSE_URL=balancer.address).spawn()
        assert server.process.wait(60) == 1

    assert "2 servers answer" in server.log()
    assert "not a load balancer" in server.log()


def test_clickhouse_cloud_is_refused(tmp_path):
    (tmp_path / "users.xml").write_text(CLOUD_USERS)
    config = f"<clickhouse><users_config>{tmp_path}/users.xml</users_config></clickhouse>"

    with started(tmp_path, config) as cloud, pytest.raises(CannotStart, match="ClickHouse Cloud is not supported"):
        ServerBackend(HttpUrl(cloud.address))
