"""A process that makes the embedded engine's writes fail, and checks after each that nothing acknowledged is lost.

A limit on the size of files fails a write part-way, as a full disk or a quota does, and needs no root.
"""

import asyncio
import hashlib
import json
import random
import resource
import signal
import threading
import time
from contextlib import closing, contextmanager

import pytest

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.embedded import EmbeddedBackend
from aftercall.clickhouse.engine.failed_writes import FailedWrites
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.schema.errors import Unavailable

FOUND = "SELECT concat(session_id, ' ', lower(hex(SHA256(body)))) FROM reports FINAL"
# Past 10 MiB, a part is a folder of files instead of one archive.
LARGE = 11 << 20


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


class Trial:
    def __init__(self, backend, db, folder, seed):
        self.backend, self.db, self.random = backend, db, random.Random(seed)
        self.ledger = folder / "acknowledged.json"
        self.acknowledged = json.loads(self.ledger.read_text()) if self.ledger.exists() else {}

    def call(self, size):
        return {"session_id": self.random.randbytes(8).hex(), "body": self.random.randbytes(size // 2).hex()}

    async def send(self, size=20_000):
        call = self.call(size)
        await self.await_room()
        await self.db.insert("reports", [call])
        self.acknowledged[call["session_id"]] = hashlib.sha256(call["body"].encode()).hexdigest()
        self.ledger.write_text(json.dumps(self.acknowledged))
        return call["session_id"]

    async def await_room(self):
        deadline = time.monotonic() + 20
        while not self.backend.disk.room_for_senders():
            assert time.monotonic() < deadline, "senders are still refused"
            await asyncio.sleep(0.02)

    async def doomed_call(self):
        """One that a mutation may or may not remove."""
        del self.acknowledged[id := await self.send()]
        self.ledger.write_text(json.dumps(self.acknowledged))
        return id

    async def verify(self):
        found = dict(line.split() for line in await self.db.column("found", str, FOUND))
        assert self.acknowledged.items() <= found.items()
        assert await self.db.column(
            "check", int, "CHECK TABLE reports SETTINGS check_query_single_value_result = 1"
        ) == [1]
        assert not self.backend.failed_writes.set_aside

    async def refused(self, limit, write):
        with files_limited_to(limit), pytest.raises(Unavailable):
            await write

    async def merge_all(self):
        await self.db.execute("optimize", "OPTIMIZE TABLE reports FINAL")

    async def insert(self, size=20_000):
        await self.send()
        await self.refused(self.random.randrange(size // 4), self.db.insert("reports", [self.call(size)]))

    async def large_insert(self):
        await self.insert(LARGE)

    async def optimize(self):
        await self.send()
        await self.refused(self.random.randrange(10_000), self.merge_all())

    async def large_optimize(self):
        await self.send(LARGE)
        await self.refused(self.random.choice([0, 100, 1 << 20]), self.merge_all())

    async def merge(self):
        """In the background, where no statement can see it fail."""
        await self.merge_all()
        await self.db.execute("pause", "SYSTEM STOP MERGES reports")
        for _ in range(24):
            await self.send(2_000)
        repairs, deadline = self.backend.failed_writes.repairs, time.monotonic() + 30
        with files_limited_to(self.random.randrange(4_000)):
            await self.db.column("resume", str, "SYSTEM START MERGES reports")
            while self.backend.failed_writes.repairs == repairs:
                assert time.monotonic() < deadline, "no merge failed"
                await asyncio.sleep(0.02)

    async def delete(self, limit=None):
        id = await self.doomed_call()
        await self.merge_all()
        delete = self.db.execute("delete", "DELETE FROM reports WHERE session_id = {id:String}", id=id)
        await self.refused(self.random.randrange(200, 300) if limit is None else limit, delete)

    async def mutation_file(self):
        await self.delete(self.random.randrange(100))

    async def rewrite(self):
        id = await self.doomed_call()
        await self.merge_all()
        await self.db.execute("delete", "DELETE FROM reports WHERE session_id = {id:String}", id=id)
        rewrite = self.db.execute("rewrite", "ALTER TABLE reports APPLY DELETED MASK SETTINGS mutations_sync = 1")
        await self.refused(self.random.randrange(200, 10_000), rewrite)
        assert not await self.db.column("back", int, "SELECT 1 FROM reports WHERE session_id = {id:String}", id=id)

    async def drop_partition(self):
        await self.await_room()
        await self.db.insert("reports", [self.call(2_000) | {"received_at": "2020-01-01 00:00:00"}])
        drop = self.db.execute("drop", "ALTER TABLE reports DROP PARTITION ID '20200101'")
        await self.refused(self.random.randrange(500), drop)

    async def definition(self, statement="ALTER TABLE reports ADD COLUMN IF NOT EXISTS extra String"):
        """The limit comes between our copy of the definitions, which is larger, and the engine's write."""
        checked, limit = FailedWrites.checked, self.random.randrange(150)

        @contextmanager
        def limited(failed_writes, session):
            with checked(failed_writes, session), files_limited_to(limit):
                yield

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(FailedWrites, "checked", limited)
            with pytest.raises(Unavailable):
                await self.db.execute("define", statement)

    async def new_table(self):
        await self.definition(f"CREATE TABLE extra ({'a' * 200} String) ENGINE = MergeTree ORDER BY tuple()")


def die_after(write):
    """The watching thread can see a statement's failure before its part is committed, so it acts only on a merge's."""
    if write == "merge" or threading.current_thread().name != "disk-watcher":
        signal.raise_signal(signal.SIGKILL)


async def run(backend, db, folder, seed, steps):
    await migrate(db)
    trial = Trial(backend, db, folder, seed)
    await trial.verify()
    for step in steps:
        write, _, kill = step.partition(":")
        if kill:
            # The worst moment: the bad file is committed, and nothing has been done about it.
            FailedWrites._repair = lambda *_, write=write: die_after(write)
        await getattr(trial, write)()
        await trial.verify()
        print(write, "failed, and", len(trial.acknowledged), "calls are whole", flush=True)


def main(folder, seed, *steps):
    """A step is the name of a write. With ":kill" after it, the process dies as soon as that write has failed."""
    with closing(EmbeddedBackend(folder / "data")) as backend, closing(Database(backend, threads=2)) as db:
        asyncio.run(run(backend, db, folder, seed, steps))
