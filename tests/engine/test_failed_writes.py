import asyncio
import os
import random
import resource
import signal
from contextlib import closing
from pathlib import Path

import pytest

from aftercall.clickhouse.engine.damage import find_damage, table_folders
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.embedded import EmbeddedBackend
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.clickhouse.engine.part_files import is_cut_short
from tests.engine import failing_writes
from tests.engine.support import erase, metric, noise, transcripts
from tests.support import forking
from tests.support.samples import report
from tests.support.waiting import until

pytestmark = pytest.mark.slow

WRITES = ["insert", "merge", "optimize", "delete", "mutation_file", "rewrite", "drop_partition"]
LARGE_WRITES = ["large_insert", "large_optimize", "delete", "rewrite"]


def fail(folder, seed, *steps):
    done = forking.run(failing_writes.main, folder, seed, *steps)
    assert done.returncode == (-signal.SIGKILL if steps and steps[-1].endswith(":kill") else 0), done.stderr
    return done.stdout.decode()


def test_each_kind_of_failed_write_is_undone_while_the_store_runs(tmp_path):
    steps = [*WRITES, *reversed(WRITES), *LARGE_WRITES]

    said = fail(tmp_path, 1, *steps)

    assert said.count("calls are whole") == len(steps)
    assert "nothing was lost" not in fail(tmp_path, 2), "the next start found more to repair"


@pytest.mark.parametrize("writes", [WRITES, LARGE_WRITES], ids=["small parts", "large parts"])
def test_a_kill_just_after_a_failed_write_loses_nothing(tmp_path, writes):
    """Each run starts by checking what the kill before it left."""
    runs = [fail(tmp_path, seed, f"{write}:kill") for seed, write in enumerate(writes)]

    for after_a_kill in [*runs[1:], fail(tmp_path, 99)]:
        assert "undid a failed write" in after_a_kill
    assert not list(tmp_path.rglob("detached/*"))


@pytest.mark.parametrize("ending", ["", ":kill"])
def test_a_definition_that_was_cut_short_is_put_back(tmp_path, ending):
    fail(tmp_path, 1, "insert", f"new_table{ending}")
    assert "undid a change to the tables" in fail(tmp_path, 2, "definition:kill" if ending else "definition")

    assert "undid a change to the tables" in fail(tmp_path, 3, "insert")
    assert "extra" not in table_folders(tmp_path / "data/clickhouse")


def test_a_server_keeps_every_acknowledged_call_through_failed_writes_and_kills(serve):
    server, said = serve(), {}
    chance = random.Random(1)

    def send(size):
        id, words = f"call-{chance.random()}", noise(chance, size)
        if accepted := server.http("/v1/sessions", report(id, words)).status == 200:
            said[id] = f"{words} REF{id};"
        return accepted

    def fail_an_insert():
        assert not send(100_000)

    def fail_a_merge():
        failures = metric(server, "aftercall_failed_writes_total")
        until(lambda: send(8_000) is not None and metric(server, "aftercall_failed_writes_total") > failures, 60)

    def fail_an_erasure():
        id = next(iter(said))
        del said[id]
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (12_000, resource.RLIM_INFINITY))
        erase(server, id)

    for inject, kill in [(fail_an_insert, False), (fail_a_merge, True), (fail_an_erasure, True), (fail_a_merge, False)]:
        for _ in range(3):
            until(lambda: send(40_000), 60)
        until(lambda: said.keys() <= transcripts(server).keys(), 60)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (30_000, resource.RLIM_INFINITY))
        inject()
        if kill:
            server.kill()
            server.start()
        else:
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            health = server.http("/health")
            assert (health.status, health.json()["status"]) == (200, "warning")
            assert "Nothing was lost" in health.json()["message"]
        until(lambda: said.items() <= transcripts(server).items(), 60)

    assert "undid a failed write" in server.log()
    assert not list(server.folder.rglob("detached/*"))


@pytest.fixture
def parts(tmp_path):
    """A closed store with one part in each of the engine's three layouts, merged from sources that are gone."""

    async def fill(db):
        await migrate(db)
        for table, wide_from in (("otel_traces", 0), ("sessions", 1 << 30)):
            layout = f"min_bytes_for_full_part_storage = 0, min_bytes_for_wide_part = {wide_from}"
            await db.execute("layout", f"ALTER TABLE {table} MODIFY SETTING {layout}")
        for table, key in (("otel_traces", "SessionId"), ("sessions", "id"), ("reports", "session_id")):
            await db.insert(table, [{key: "one"}])
            await db.insert(table, [{key: "two"}])
            await db.execute("merge", f"OPTIMIZE TABLE {table} FINAL")
        return await db.column("parts", str, "SELECT path FROM system.parts WHERE active AND level > 1 AND rows = 2")

    with closing(EmbeddedBackend(tmp_path)) as backend, closing(Database(backend, threads=1)) as db:
        paths = [*map(Path, asyncio.run(fill(db)))]
    for merged in paths:
        for source in merged.parent.glob("*_1"):
            source.rename(tmp_path / f"{merged.parent.name}-{source.name}")
    return paths


def test_any_file_of_a_part_that_lacks_any_bytes_is_noticed(parts):
    assert len(parts) >= 3
    chance = random.Random(1)
    for part in parts:
        assert not find_damage(part.parent)
        for file in part.iterdir():
            if whole := file.read_bytes():
                for length in {0, chance.randrange(len(whole)), len(whole) - 1}:
                    file.write_bytes(whole[:length])
                    assert is_cut_short(part), (file.name, length, len(whole))
                file.write_bytes(whole)


def test_a_part_that_an_earlier_release_left_damaged_is_set_aside_and_the_store_starts(parts, tmp_path):
    part = next(part for part in parts if part.parent == table_folders(tmp_path / "clickhouse")["reports"])
    os.truncate(part / "data.packed", 100)

    with closing(EmbeddedBackend(tmp_path)) as backend:
        assert any("some calls may be missing" in warning for warning in backend.warnings())
    assert (part.parent / "detached" / f"broken_{part.name}" / "data.packed").exists()
