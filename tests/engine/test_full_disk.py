import asyncio
import os
import random
import resource
from contextlib import closing

import pytest

from aftercall.clickhouse.engine import disk
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.embedded import EmbeddedBackend
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.schema.errors import Unavailable
from tests.support.samples import report
from tests.support.waiting import until


def test_a_disk_that_takes_no_more_gives_retryable_errors_and_no_damage(serve, judge):
    """A limit on the size of files fails writes part-way, as a full disk does, and needs no right to mount one."""
    server = serve(judge=judge)
    server.send(report("before", "YES"))
    server.await_session("before")
    large = report("during", random.Random(1).randbytes(100_000).hex())
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, unlimited[1]))

    refused = server.http("/v1/sessions", large)

    assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    assert server.session("before")["status"] == "JUDGED"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    until(lambda: server.http("/v1/sessions", large).status == 200)
    server.await_summary(sessionsTotal=2, metTotal=1)
    server.kill()
    assert server.start().summary()["sessionsTotal"] == 2
    assert not list((server.folder / "data").glob("clickhouse/store/*/*/detached/*"))


def test_a_part_that_was_cut_short_as_the_disk_filled_is_dropped(tmp_path, monkeypatch):
    def fill_up_during_the_write(folder, size, spare):
        if not size:
            (file,) = folder.glob("store/*/*/19700101_2_2_*/*")
            os.truncate(file, file.stat().st_size - 10)
            raise OSError("The disk is full (NOT_ENOUGH_SPACE)")

    async def write_twice(db):
        await migrate(db)
        await db.insert("reports", [{"session_id": "whole"}])
        monkeypatch.setattr(disk, "_require", fill_up_during_the_write)
        with pytest.raises(Unavailable, match="NOT_ENOUGH_SPACE"):
            await db.insert("reports", [{"session_id": "cut", "body": random.Random(1).randbytes(9_000).hex()}])
        return await db.column("left", str, "SELECT session_id FROM reports")

    with closing(EmbeddedBackend(tmp_path)) as backend, closing(Database(backend, threads=1)) as db:
        assert asyncio.run(write_twice(db)) == ["whole"]
