import itertools
import os
import sys
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

import pytest
import structlog
from hypothesis import settings

from tests.support.clickhouse import REAL_SERVER, Front, new_database, query
from tests.support.judge import ScriptedJudge
from tests.support.server import QuickServer, Server
from tests.support.stores import empty_store_in

# Many images turn bytecode off. Each worker, and each program that it starts, would then compile everything again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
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
    if {"serve", "clickhouse_address", "either_store"} & set(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Workers take the files that wait longest for servers first, so that none is left alone with one at the end."""
    if hasattr(config, "workerinput"):
        waits = Counter()
        for item in items:
            waits[item.path] += 5 * ("serve" in item.fixturenames) + ("serve_for_module" in item.fixturenames)
        items.sort(key=lambda item: (-waits[item.path], item.path))


@pytest.fixture
def judge():
    with closing(ScriptedJudge()) as scripted:
        yield scripted


@pytest.fixture(scope="module")
def module_judge():
    """For a server that a module's tests share."""
    with closing(ScriptedJudge()) as scripted:
        yield scripted


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory, worker_id):
    """Gives the folder, which is made when it is first asked for."""
    own = tmp_path_factory.getbasetemp()
    return partial(empty_store_in, own if worker_id == "master" else own.parent)


def _servers(folder, empty_store):
    numbers = itertools.count()
    with ExitStack() as stack:

        def serve(command="serve", *, start=True, cold=False, **options):
            """A cold server starts as a user's first does: from the installed command, and with no store."""
            home = folder / f"server-{next(numbers)}"
            if cold:
                server = Server(home, command, **options)
            else:
                server = QuickServer(home, command, empty_store=empty_store, **options)
            stack.callback(server.kill)
            return server.start() if start else server

        yield serve


@pytest.fixture
def serve(tmp_path, empty_store):
    """Starts servers that last for one test."""
    yield from _servers(tmp_path, empty_store)


@pytest.fixture(scope="module")
def serve_for_module(tmp_path_factory, empty_store):
    """For tests that can share a server, each with ids of its own."""
    yield from _servers(tmp_path_factory.mktemp("servers"), empty_store)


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
