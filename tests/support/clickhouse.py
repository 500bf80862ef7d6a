"""A ClickHouse to point AFTERCALL_CLICKHOUSE_URL at."""

import os
import subprocess
import sys
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import clickhouse_connect
from pydantic import HttpUrl

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.server import ServerBackend
from tests.support.ports import accepts, free_port
from tests.support.waiting import until

REAL_SERVER = os.environ.get("TEST_CLICKHOUSE_URL", "").rstrip("/")
"""Such as http://user:password@host:8123. Tests that need no outage then run on it, each in a new database."""


class Front:
    """The real engine in a process of its own, which a test can kill and start again."""

    def __init__(self, folder, config_file=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port, self.process = folder, free_port(), None
        self._config = [config_file] if config_file else []
        self.address = f"http://default:@127.0.0.1:{self.port}"

    def start(self):
        script = Path(__file__).with_name("clickhouse_front.py")
        arguments = [sys.executable, "-P", script, self.folder / "store", str(self.port), *self._config]
        self.process = subprocess.Popen(arguments, cwd=self.folder)
        until(lambda: self.process.poll() is not None or accepts(self.port), 60)
        assert self.process.poll() is None
        return self

    def close(self):
        self.process.kill()
        self.process.wait()


def new_database(address):
    """The URL of a database that does not exist yet."""
    return f"{address}/test_{uuid.uuid4().hex[:12]}"


@contextmanager
def connect(url, cluster="", threads=1):
    """The product's own way to the database, which it creates if need be."""
    with closing(ServerBackend(HttpUrl(url), cluster)) as backend, closing(Database(backend, threads=threads)) as db:
        yield db


def query(url, sql):
    """The answer as text, with a tab between columns."""
    client = clickhouse_connect.get_client(dsn=url, interface=url.partition(":")[0], autogenerate_session_id=False)
    try:
        return client.raw_query(sql, fmt="TabSeparated").decode().strip()
    finally:
        client.close()
