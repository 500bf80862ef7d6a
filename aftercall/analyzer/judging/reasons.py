"""Works through the analyses that people have asked for, in steps that each end on disk."""

import asyncio
from dataclasses import dataclass, field, replace

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.judging.gate import Gate, Paused
from aftercall.analyzer.loops import GRACE_SECONDS, Wakeup, forever, retry_forever
from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.features import failures, reasons
from aftercall.judge import reason_prompts
from aftercall.judge.errors import JudgeError, Throttled
from aftercall.judge.provider import Prompt, Usage
from aftercall.schema.jobs import MAX_ATTEMPTS
from aftercall.schema.reasons import (
    LINES_PER_REQUEST,
    NAMING_LINES,
    UNSORTED,
    Analysis,
    AnalysisStatus,
    Reason,
    as_read,
)
from aftercall.schema.settings import Settings

_PAUSED_SECONDS = 2
_RETRY_SECONDS = 1


@dataclass(slots=True)
class _Step:
    """What a few requests came to."""

    named: tuple[Reason, ...] = ()
    sorted: dict[str, int] = field(default_factory=dict)
    """By line."""
    errors: list[JudgeError] = field(default_factory=list)
    spent: list[Usage] = field(default_factory=list)


class ReasonFinder:
    def __init__(self, writer: CallWriter, gate: Gate, settings: Settings, wakeup: Wakeup) -> None:
        self._writer = writer
        self._db = writer.db
        self._gate = gate
        self._wakeup = wakeup
        # The rest of the slots are left to calls.
        self._requests_per_step = max(1, settings.judge_concurrency // 4)

    async def run(self) -> None:
        await forever("Finding reasons", self._step_and_sleep)

    async def _step_and_sleep(self) -> None:
        waiting = await reasons.running(self._db)
        if not waiting or self._gate.paused_reason:
            await self._wakeup.sleep(_PAUSED_SECONDS if waiting else None)
            return
        step = asyncio.create_task(self._advance(waiting[0]))
        try:
            wait = await asyncio.shield(step)
        except asyncio.CancelledError:
            await asyncio.wait([step], timeout=GRACE_SECONDS)  # its answers are paid for
            step.cancel()
            raise
        await asyncio.sleep(wait)

    async def _advance(self, analysis: Analysis) -> float:
        """Gives the seconds to wait before the next step."""
        unsorted = [line.session_id for line in await reasons.lines(self._db, analysis.id) if line.reason == UNSORTED]
        texts = await failures.lines(self._db, unsorted, analysis.subject)
        by_call = {id: as_read(texts[id]) for id in unsorted if id in texts}
        if not by_call:
            await self._save(replace(analysis, status=AnalysisStatus.FINISHED, error=""))
            return 0
        if analysis.attempts >= MAX_ATTEMPTS:
            error = analysis.error or "The analyzer stopped during the last attempt."
            await self._save(replace(analysis, status=AnalysisStatus.FAILED, error=error))
            return 0
        # The attempt is on disk before the requests, so that no crash can make them cost without end.
        await self._save(replace(analysis, attempts=analysis.attempts + 1))
        question = await self._question(analysis, next(iter(by_call)))
        step = await self._ask(analysis, question, list(dict.fromkeys(by_call.values())))
        placed = {id: step.sorted[line] for id, line in by_call.items() if line in step.sorted}
        await retry_forever("Storing reasons", lambda: self._store(_after(analysis, step), placed))
        waits = (error.wait_seconds if isinstance(error, Throttled) else 0 for error in step.errors)
        return max(_RETRY_SECONDS, *waits) if step.errors else 0

    async def _question(self, analysis: Analysis, session_id: str) -> str:
        """A goal's wording comes from a call, so it is read from one and never stored with the analysis."""
        call = (await sessions.load(self._db, [session_id])).get(session_id)
        wordings = {goal.key: f"{analysis.question}: {goal.description}" for goal in call.goals} if call else {}
        return wordings.get(analysis.subject, analysis.question)

    async def _ask(self, analysis: Analysis, question: str, lines: list[str]) -> _Step:
        """Each failure halves the lines in a request, for a model whose context or attention is short."""
        step = _Step()

        async def complete(prompt: Prompt) -> str:
            spent: list[Usage] = []
            try:
                return (await self._gate.complete(analysis.id, prompt, spent)).text
            finally:
                step.spent += spent

        async def name(sample: list[str]) -> None:
            text = await complete(reason_prompts.naming(question, sample))
            step.named = reason_prompts.read_names(text, sample)

        async def sort(batch: list[str]) -> None:
            text = await complete(reason_prompts.sorting(question, analysis.reasons, batch))
            step.sorted.update(zip(batch, reason_prompts.read_sorting(text, analysis.reasons, len(batch)), strict=True))

        if analysis.reasons:
            size = LINES_PER_REQUEST >> analysis.attempts
            starts = range(0, len(lines), size)[: self._requests_per_step]
            requests = [sort(lines[start : start + size]) for start in starts]
        else:
            requests = [name(lines[: NAMING_LINES >> analysis.attempts])]
        for error in filter(None, await asyncio.gather(*requests, return_exceptions=True)):
            unexpected = JudgeError(f"The request failed unexpectedly ({type(error).__name__}).")
            step.errors.append(error if isinstance(error, JudgeError) else unexpected)
        return step

    async def _store(self, analysis: Analysis, placed: dict[str, int]) -> None:
        await self._gate.record_spending()
        await reasons.sort(self._db, analysis.id, placed, self._writer.next_version())
        await self._save(analysis)

    async def _save(self, analysis: Analysis) -> None:
        await reasons.save(self._db, analysis, self._writer.next_version())


def _after(analysis: Analysis, step: _Step) -> Analysis:
    """Waiting for the provider costs no attempt."""
    faults = [error for error in step.errors if not isinstance(error, Paused | Throttled)]
    return replace(
        analysis,
        reasons=analysis.reasons or step.named,
        attempts=analysis.attempts + bool(faults) if step.errors else 0,
        error=str((faults or step.errors)[0]) if step.errors else "",
        model=step.spent[-1].model if step.spent else analysis.model,
        input_tokens=analysis.input_tokens + sum(usage.input_tokens for usage in step.spent),
        output_tokens=analysis.output_tokens + sum(usage.output_tokens for usage in step.spent),
    )
