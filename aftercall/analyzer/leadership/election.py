"""Competes with other processes to lead, and leads for as long as it wins."""

import asyncio
import os
import secrets
import socket
import time
from contextlib import suppress

import structlog

from aftercall.analyzer.leadership.leader import Analyzer
from aftercall.analyzer.loops import forever, retry_forever
from aftercall.clickhouse.engine.database import LEADER_SETTINGS, Backend, Database
from aftercall.clickhouse.work import judging, lease
from aftercall.clickhouse.work.lease import Term
from aftercall.schema.errors import Unavailable

log = structlog.get_logger()

_CAMPAIGN_SECONDS = 0.5
_RELEASE_SECONDS = 2
_BEATS_PER_LEASE = 4
# The leader gives up a little before others may take over, so that two never overlap.
_TRUSTED_SHARE = 0.9


def process_name() -> str:
    """Unique, since winning a term is told by reading the name back."""
    return f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"


class Election:
    def __init__(self, backend: Backend, db: Database, analyzer: Analyzer, lease_seconds: float) -> None:
        self._backend = backend
        self._db = db
        self._terms = lease.terms(db)
        self._analyzer = analyzer
        self._lease_seconds = lease_seconds
        self._name = process_name()
        self._trusted_until = 0.0
        self._server_id = ""

    async def run(self) -> None:
        await forever("The election", self._campaign)

    async def _campaign(self) -> None:
        if term := await self._win():
            log.info("leading", term=term.number)
            try:
                await self._serve(term)
            finally:
                log.info("no longer leading", term=term.number)
                self._trusted_until = 0
                await _release(self._db, term)
        await asyncio.sleep(_CAMPAIGN_SECONDS)

    async def _win(self) -> Term | None:
        last = await self._terms.highest()
        if last and not await lease.has_ended(self._db, last):
            return None
        self._server_id = await lease.server_id(self._db)
        # A store that was restored, or moved from an embedded one, has seen terms that its lease has not.
        await self._db.sync()
        term = Term(max(last.number if last else 0, (await judging.state(self._db)).term) + 1, self._name)
        if await self._terms.highest() != last:
            return None
        # The heartbeat goes first, so that a new term is never mistaken for a dead one.
        await lease.beat(self._db, term, self._lease_seconds)
        await self._terms.create(term)
        if not await self._renew(term):
            return None
        await self._terms.forget_before(term.number)
        return term

    async def _renew(self, term: Term) -> bool:
        sent_at = time.monotonic()
        await lease.beat(self._db, term, self._lease_seconds)
        # After a failover behind the address, the new server may lack this term's writes. A new term catches up.
        held = await self._terms.highest() == term and await lease.server_id(self._db) == self._server_id
        self._trusted_until = sent_at + self._lease_seconds * _TRUSTED_SHARE if held else 0
        return held

    def _leads(self) -> bool:
        return time.monotonic() < self._trusted_until

    async def _serve(self, term: Term) -> None:
        """Returns when the lease is lost. On a clean stop, the lease is kept until the work has drained."""
        db = Database(self._backend, threads=Analyzer.THREADS, settings=LEADER_SETTINGS, permitted=self._leads)
        renewing = asyncio.create_task(self._keep(term))
        leading = asyncio.create_task(self._lead(db, term))
        try:
            await asyncio.wait([renewing, leading], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leading.cancel()
            await asyncio.gather(leading, return_exceptions=True)
            renewing.cancel()
            await asyncio.gather(renewing, return_exceptions=True)
            await asyncio.to_thread(db.close)

    async def _lead(self, db: Database, term: Term) -> None:
        await retry_forever("Catching up with the other replicas", db.sync)
        context = await retry_forever("Beginning the term", lambda: self._analyzer.begin_term(db, term.number))
        await self._analyzer.lead(context)

    async def _keep(self, term: Term) -> None:
        while self._leads():
            await asyncio.sleep(min(self._lease_seconds / _BEATS_PER_LEASE, self._trusted_until - time.monotonic()))
            if self._leads():
                with suppress(Unavailable, TimeoutError):
                    await asyncio.wait_for(self._renew(term), self._trusted_until - time.monotonic())


async def announce_receiver(db: Database, lease_seconds: float) -> None:
    """Time when no receiver is up is not quiet time, so each tells the leader that it is."""
    term = Term(lease.RECEIVERS, process_name())

    async def beat() -> None:
        await lease.beat(db, term, lease_seconds)
        await asyncio.sleep(lease_seconds / _BEATS_PER_LEASE)

    try:
        await forever("The receiver's heartbeat", beat)
    finally:
        await _release(db, term)


async def _release(db: Database, term: Term) -> None:
    """Ends the lease now, so that nobody has to wait it out. If the store does not answer, it runs out by itself."""
    with suppress(Unavailable, TimeoutError):
        await asyncio.wait_for(lease.beat(db, term, 0), _RELEASE_SECONDS)
