"""Tries a monitor on one call before it is saved. The leader does it, since only the leader spends money."""

import asyncio

from aftercall.analyzer.judging.gate import Gate, unexpected
from aftercall.analyzer.loops import Wakeup, forever, retry_unless_permanent
from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.work import trials
from aftercall.clickhouse.work.trials import Trial
from aftercall.judge.errors import JudgeError
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.features.monitors import Monitor


async def answer_trials(db: Database, gate: Gate, wakeup: Wakeup) -> None:
    async def verdict_of(trial: Trial) -> Verdict:
        session = (await sessions.load(db, [trial.session_id])).get(trial.session_id)
        if session is None:
            raise JudgeError("The call no longer exists.")
        return (await gate.judge(session, [trial.check], [])).verdicts([Monitor.draft(trial.check)])[0]

    async def answer(trial: Trial) -> None:
        try:
            verdict = await verdict_of(trial)
            await retry_unless_permanent("Storing a trial", lambda: trials.finish(db, trial, verdict=verdict))
        except Exception as error:
            await trials.finish(db, trial, error=str(error if isinstance(error, JudgeError) else unexpected(error)))
        await gate.record_spending()

    async def step() -> None:
        for trial in await trials.claim_waiting(db):
            task = asyncio.create_task(answer(trial))
            running.add(task)
            task.add_done_callback(running.discard)
        await wakeup.sleep()

    running: set[asyncio.Task[None]] = set()
    try:
        await forever("Trying monitors", step)
    finally:
        for task in running:
            task.cancel()
