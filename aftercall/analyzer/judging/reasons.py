"""Works through the analyses that people have asked for, in steps that each end on disk."""

import asyncio
import time
from dataclasses import dataclass, field, replace

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.judging.gate import Gate, unexpected
from aftercall.analyzer.loops import GRACE_SECONDS, Wakeup, forever, retry_unless_permanent
from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import is_permanent
from aftercall.clickhouse.features import failures, reasons
from aftercall.judge import reason_prompts
from aftercall.judge.errors import JudgeError, Paused, Throttled
from aftercall.judge.provider import Prompt, Usage
from aftercall.judge.tries import INTERRUPTED, MAX_LONE_THROTTLES, Tries
from aftercall.schema.features.jobs import MAX_ATTEMPTS
from aftercall.schema.features.reasons import (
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
    """The results of the requests that were sent together."""

    named: tuple[Reason, ...] = ()
    sorted: dict[str, int] = field(default_factory=dict)
    """The number of each line's reason."""
    errors: list[JudgeError] = field(default_factory=list)
    spent: list[Usage] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Setback:
    """What an analysis has met since its last good step. Only its attempts need to survive a restart."""

    tries: Tries = field(default_factory=Tries)
    not_before: float = 0


class ReasonFinder:
    def __init__(self, writer: CallWriter, gate: Gate, settings: Settings, wakeup: Wakeup) -> None:
        self._writer = writer
        self._db = writer.db
        self._gate = gate
        self._wakeup = wakeup
        # The rest of the slots are left to calls.
        self._requests_per_step = max(1, settings.judge_concurrency // 4)
        self._sweep_seconds = settings.sweep_seconds
        self._setbacks: dict[str, _Setback] = {}

    async def run(self) -> None:
        await forever("Finding reasons", self._step_and_sleep)

    async def _step_and_sleep(self) -> None:
        waiting = await reasons.running(self._db)
        self._setbacks = {analysis.id: self._setbacks.get(analysis.id, _Setback()) for analysis in waiting}
        if not waiting or self._gate.paused_reason:
            await self._wakeup.sleep(_PAUSED_SECONDS if waiting else None)
            return
        # The oldest goes first, but one that must wait lets the others pass.
        waits = [max(0, self._setbacks[analysis.id].not_before - time.monotonic()) for analysis in waiting]
        if min(waits) > 0:
            await self._wakeup.sleep(min(waits))
            return
        step = asyncio.create_task(self._advance_or_fail(waiting[waits.index(0)]))
        try:
            await asyncio.shield(step)
        except asyncio.CancelledError:
            await asyncio.wait([step], timeout=GRACE_SECONDS)  # its answers are paid for
            step.cancel()
            raise

    async def _advance_or_fail(self, analysis: Analysis) -> None:
        try:
            await self._advance(analysis)
        except Exception as error:
            if not is_permanent(error):
                raise
            await self._save(replace(analysis, status=AnalysisStatus.FAILED, error=str(unexpected(error))))

    async def _advance(self, analysis: Analysis) -> None:
        unsorted = [line.session_id for line in await reasons.lines(self._db, analysis.id) if line.reason == UNSORTED]
        texts = await failures.lines(self._db, unsorted, analysis.subject)
        by_call = {id: as_read(texts[id]) for id in unsorted if id in texts}
        if not by_call:
            await self._save(replace(analysis, status=AnalysisStatus.FINISHED, error=""))
            return
        tries = replace(self._setbacks[analysis.id].tries, attempts=analysis.attempts)
        if tries.used_up:
            await self._save(replace(analysis, status=AnalysisStatus.FAILED, error=analysis.error or INTERRUPTED))
            return
        # The attempt is on disk before the requests, so that no crash can make them cost without end.
        await self._save(replace(analysis, attempts=analysis.attempts + 1))
        question = await self._question(analysis, next(iter(by_call)))
        step = await self._ask(analysis, question, by_call, _halvings(tries))
        placed = {id: step.sorted[line] for id, line in by_call.items() if line in step.sorted}
        advanced = self._after(analysis, tries, step)
        await self._gate.record_spending()
        await retry_unless_permanent("Storing reasons", lambda: self._store(advanced, placed))

    def _after(self, analysis: Analysis, tries: Tries, step: _Step) -> Analysis:
        setback, message = _Setback(), ""
        if step.errors:
            # The requests of a step share one attempt, so only the error that costs most counts.
            error = min(step.errors, key=lambda one: (isinstance(one, Paused), isinstance(one, Throttled)))
            tries = tries.after(error)
            waits = [tries.throttle_wait(one, self._sweep_seconds) for one in step.errors if isinstance(one, Throttled)]
            if step.sorted:  # some of its requests fit the quota
                tries = replace(tries, lone_throttles=0)
            setback, message = _Setback(tries, time.monotonic() + max(waits or [_RETRY_SECONDS])), tries.explain(error)
        self._setbacks[analysis.id] = setback
        return replace(
            analysis,
            reasons=analysis.reasons or step.named,
            attempts=setback.tries.attempts,
            error=message,
            model=step.spent[-1].model if step.spent else analysis.model,
            input_tokens=analysis.input_tokens + sum(usage.input_tokens for usage in step.spent),
            output_tokens=analysis.output_tokens + sum(usage.output_tokens for usage in step.spent),
        )

    async def _question(self, analysis: Analysis, session_id: str) -> str:
        """A goal's wording comes from a call, so it is read from one and never stored with the analysis."""
        call = (await sessions.load(self._db, [session_id])).get(session_id)
        wordings = {goal.key: f"{analysis.question}: {goal.description}" for goal in call.goals} if call else {}
        return wordings.get(analysis.subject, analysis.question)

    async def _ask(self, analysis: Analysis, question: str, by_call: dict[str, str], halvings: int) -> _Step:
        step, lines = _Step(), list(dict.fromkeys(by_call.values()))

        async def complete(prompt: Prompt) -> str:
            spent: list[Usage] = []
            try:
                return (await self._gate.complete(analysis.id, prompt, by_call, spent)).text
            finally:
                step.spent += spent

        async def name(sample: list[str]) -> None:
            text = await complete(reason_prompts.naming(question, sample))
            step.named = reason_prompts.read_names(text, sample)

        async def sort(batch: list[str]) -> None:
            text = await complete(reason_prompts.sorting(question, analysis.reasons, batch))
            step.sorted.update(zip(batch, reason_prompts.read_sorting(text, analysis.reasons, len(batch)), strict=True))

        if analysis.reasons:
            size = LINES_PER_REQUEST >> halvings
            starts = range(0, len(lines), size)[: self._requests_per_step]
            requests = [sort(lines[start : start + size]) for start in starts]
        else:
            requests = [name(lines[: NAMING_LINES >> halvings])]
        for error in await asyncio.gather(*requests, return_exceptions=True):
            if isinstance(error, Exception):
                step.errors.append(error if isinstance(error, JudgeError) else unexpected(error))
        return step

    async def _store(self, analysis: Analysis, placed: dict[str, int]) -> None:
        await reasons.sort(self._db, analysis.id, placed, self._writer.next_version())
        await self._save(analysis)

    async def _save(self, analysis: Analysis) -> None:
        await reasons.save(self._db, analysis, self._writer.next_version())


def _halvings(tries: Tries) -> int:
    """Fewer lines in a request help a model whose context or attention is short, and fit a smaller quota."""
    return max(tries.attempts, tries.lone_throttles * MAX_ATTEMPTS // MAX_LONE_THROTTLES)
