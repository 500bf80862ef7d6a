"""Everything that one term of leadership runs."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from aftercall.analyzer.alerts.digests import DigestOutbox, ServiceOn
from aftercall.analyzer.alerts.events import AlertOutbox
from aftercall.analyzer.alerts.watcher import watch_alerts
from aftercall.analyzer.alerts.webhooks import WebhookSender
from aftercall.analyzer.assembly.assembler import Assembler
from aftercall.analyzer.assembly.rereader import Rereader
from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.housekeeping import Housekeeper
from aftercall.analyzer.judging.dispatcher import Dispatcher
from aftercall.analyzer.judging.gate import Gate
from aftercall.analyzer.judging.reasons import ReasonFinder
from aftercall.analyzer.judging.trials import answer_trials
from aftercall.analyzer.loops import Wakeup
from aftercall.analyzer.outcome_filer import file_outcomes
from aftercall.analyzer.platform_fetcher import Store, fetch_platforms
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.work import judging, runs
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

_DRAIN_SECONDS = 10
# Other processes cannot wake the leader, so on a shared store it looks for their work this often.
_POLL_PIECES_SECONDS = 0.2
_POLL_REQUESTS_SECONDS = 1


@dataclass(frozen=True, slots=True)
class LeaderContext:
    writer: CallWriter
    gate: Gate


class Analyzer:
    THREADS = 6

    def __init__(self, settings: Settings, store_fetched: Store, service_on: ServiceOn) -> None:
        self._settings = settings
        self._store_fetched = store_fetched
        self._service_on = service_on
        self._outcomes = Wakeup(self._poll(_POLL_REQUESTS_SECONDS))
        self._pieces = Wakeup(self._poll(_POLL_PIECES_SECONDS))
        self._requests: list[Wakeup] = []
        self._jobs = self._on_request()
        self._trials = self._on_request()
        self._reasons = self._on_request()
        self._webhooks = self._on_request()
        self._digests = self._on_request()
        self._chores = self._on_request()
        self._rereads = self._on_request()

    def outcomes_stored(self) -> None:
        self._outcomes.wake()

    def pieces_stored(self) -> None:
        self._pieces.wake()

    def work_queued(self) -> None:
        for wakeup in self._requests:
            wakeup.wake()

    async def begin_term(self, db: Database, term: int) -> LeaderContext:
        """Announces the term, and queues the calls that waited if this leader has the key that the last one lacked."""
        gate = Gate(db, self._settings, self._jobs.wake)
        await gate.open()
        last = await judging.state(db)
        model = self._settings.judge_model if self._settings.openai_api_key else ""
        if model and last.keyless_since:
            await runs.catch_up(db, last.keyless_since)
        keyless_since = None if model else last.keyless_since or now()
        writer = CallWriter(db, replace(last, term=term), self.outcomes_stored)
        await writer.save_state(judge_model=model, paused_reason=gate.paused_reason, keyless_since=keyless_since)
        return LeaderContext(writer, gate)

    async def lead(self, context: LeaderContext) -> None:
        """Runs until it is cancelled, then stores what it has paid for, if it still leads."""
        writer, gate, settings = context.writer, context.gate, self._settings
        assembler = Assembler(writer, settings, self._pieces, on_queued=self._jobs.wake, on_erased=self._chores.wake)
        rereader = Rereader(writer, self._rereads, is_busy=assembler.is_busy, on_queued=self._jobs.wake)
        dispatcher = Dispatcher(writer, gate, settings, self._jobs)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(assembler.run())
                tasks.create_task(rereader.run())
                tasks.create_task(dispatcher.run())
                tasks.create_task(answer_trials(writer.db, gate, self._trials))
                tasks.create_task(ReasonFinder(writer, gate, settings, self._reasons).run())
                tasks.create_task(watch_alerts(writer, settings, self._webhooks.wake))
                tasks.create_task(WebhookSender(writer.db, AlertOutbox(writer), self._webhooks).run())
                tasks.create_task(WebhookSender(writer.db, DigestOutbox(writer, self._service_on), self._digests).run())
                tasks.create_task(Housekeeper(writer, settings, self._chores).run())
                tasks.create_task(file_outcomes(writer, self._outcomes))
                tasks.create_task(fetch_platforms(writer, settings, self._store_fetched))
                tasks.create_task(gate.warn_of_shutdown())
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(dispatcher.drain(), _DRAIN_SECONDS if writer.db.permitted() else 0.1)
            await dispatcher.abandon()
            await gate.close()

    def _on_request(self) -> Wakeup:
        """For a loop that wakes whenever the API queues work."""
        self._requests.append(wakeup := Wakeup(self._poll(_POLL_REQUESTS_SECONDS)))
        return wakeup

    def _poll(self, shared_seconds: float) -> float:
        sweep = self._settings.sweep_seconds
        return min(shared_seconds, sweep) if self._settings.clickhouse_url else sweep
