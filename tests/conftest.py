import itertools
from contextlib import ExitStack, closing

import pytest
import structlog
from hypothesis import settings

from tests.support.clickhouse import REAL_SERVER, Front, new_database, query
from tests.support.judge import ScriptedJudge
from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# By default each logged exception is drawn with its source and variables, which can take longer than its test.
structlog.configure(
    processors=[
        structlog.processors.add_log_level,
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback),
    ]
)


def pytest_itemcollected(item):
    if {"browser", "node"} & set(item.fixturenames):
        item.add_marker(pytest.mark.system)


@pytest.fixture
def judge():
    with closing(ScriptedJudge()) as scripted:
        yield scripted


def _servers(folder):
    numbers = itertools.count()
    with ExitStack() as stack:

        def serve(command="serve", *, start=True, **options):
            server = Server(folder / f"server-{next(numbers)}", command, **options)
            stack.callback(server.kill)
            return server.start() if start else server

        yield serve


@pytest.fixture
def serve(tmp_path):
    """Starts servers that last for one test."""
    yield from _servers(tmp_path)


@pytest.fixture(scope="module")
def serve_for_module(tmp_path_factory):
    """For tests that can share a server, each with ids of its own."""
    yield from _servers(tmp_path_factory.mktemp("servers"))


@pytest.fixture(scope="session")
def clickhouse_address(tmp_path_factory):
    if REAL_SERVER:
        yield REAL_SERVER
    else:
        with closing(Front(tmp_path_factory.mktemp("clickhouse")).start()) as front:
            yield front.address


@pytest.fixture
def clickhouse_url(clickhouse_address):
    url = new_database(clickhouse_address)
    yield url
    query(clickhouse_address, f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]}")


@pytest.fixture(params=["embedded", "server"])
def either_store(request):
    """Settings for each back end in turn."""
    return {"AFTERCALL_CLICKHOUSE_URL": request.getfixturevalue("clickhouse_url")} if request.param == "server" else {}
