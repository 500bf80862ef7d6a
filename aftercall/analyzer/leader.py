"""Everything that one term of leadership runs."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from aftercall.analyzer.assembler import Assembler
from aftercall.analyzer.dispatcher import Dispatcher
from aftercall.analyzer.gate import Gate
from aftercall.analyzer.ledger import Ledger
from aftercall.analyzer.loops import Alarm, forever
from aftercall.analyzer.trials import answer_trials
from aftercall.clickhouse import judging, marks, runs
from aftercall.clickhouse.database import Database
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

_TIDY_SECONDS = 60
_DRAIN_SECONDS = 10


class Analyzer:
    def __init__(self, db: Database, settings: Settings, poll_seconds: float) -> None:
        self._db = db
        self._settings = settings
        self._pieces, self._jobs, self._trials = (Alarm(poll_seconds) for _ in range(3))

    def pieces_stored(self) -> None:
        self._pieces.ring()

    def work_queued(self) -> None:
        self._jobs.ring()
        self._trials.ring()

    async def take_office(self, term: int) -> tuple[Ledger, Gate]:
        """Announces the term, and queues the calls that waited if this leader has the key that the last one lacked."""
        gate = Gate(self._db, self._settings, self._jobs.ring)
        await gate.open()
        last = await judging.state(self._db)
        model = self._settings.judge_model if self._settings.openai_api_key else ""
        if model and last.keyless_since:
            await runs.catch_up(self._db, last.keyless_since)
        keyless_since = None if model else last.keyless_since or now()
        ledger = Ledger(self._db, replace(last, term=term))
        await ledger.save_state(judge_model=model, paused_reason=gate.paused_reason, keyless_since=keyless_since)
        return ledger, gate

    async def lead(self, ledger: Ledger, gate: Gate) -> None:
        """Runs until it is cancelled, then stores what it has paid for."""
        assembler = Assembler(ledger, self._settings.idle_seconds, self._pieces, self._jobs.ring)
        dispatcher = Dispatcher(ledger, gate, self._settings, self._jobs)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(assembler.run())
                tasks.create_task(dispatcher.run())
                tasks.create_task(answer_trials(self._db, gate, self._trials))
                tasks.create_task(forever("Tidying the queues", self._tidy))
                tasks.create_task(gate.warn_of_shutdown())
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(dispatcher.drain(), _DRAIN_SECONDS)
            await gate.close()

    async def _tidy(self) -> None:
        await asyncio.sleep(_TIDY_SECONDS)
        await marks.forget_finished(self._db)
