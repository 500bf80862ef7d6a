"""Judges labelled conversations as the analyzer judges calls, with the same attempts, and stores nothing."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from aftercall.judge import judgement
from aftercall.judge.answers import Answer
from aftercall.judge.errors import BadAnswer, JudgeError, Refused, Suspect, Throttled
from aftercall.judge.evaluation.labelled import Label, Labelled
from aftercall.judge.provider import Provider, Usage
from aftercall.judge.tries import Tries
from aftercall.schema.calls.conversation import Goal

# A probe uses the quota too, and most throttles pass before this.
_THROTTLES_BEFORE_A_PROBE = 3


@dataclass(frozen=True, slots=True)
class LabelResult:
    """What the judge made of one label: an answer or a failure."""

    conversation: Labelled
    label: Label
    answer: Answer | None = None
    failure: str | None = None
    shortened: bool = False

    @property
    def met(self) -> bool | None:
        return bool(self.answer.value) if self.answer and self.answer.value is not None else None

    @property
    def applies(self) -> bool | None:
        return self.answer.value is not None if self.answer else None


@dataclass(slots=True, kw_only=True)
class Run:
    """Keeps what it has found, so a run that stops early can still be reported."""

    provider: Provider
    policy: str
    on_conversation: Callable[[list[LabelResult]], None]
    on_throttle: Callable[[Throttled], None]
    results: list[LabelResult] = field(default_factory=list)
    spent: list[Usage] = field(default_factory=list)

    async def judge_all(self, conversations: Sequence[Labelled], concurrency: int) -> None:
        """Raises `Suspect` when the provider is down, or refuses the key or the bill."""
        queue = iter(conversations)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(concurrency):
                    workers.create_task(self._work(queue))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _work(self, queue: Iterator[Labelled]) -> None:
        for conversation in queue:
            results = await self._judge(conversation)
            self.results += results
            self.on_conversation(results)

    async def _judge(self, conversation: Labelled) -> list[LabelResult]:
        turns = [message.as_turn() for message in conversation.messages]
        goals = [Goal(label.name, label.description, when=label.when or "") for label in conversation.goals]
        tries = Tries()
        while True:
            try:
                judged = await judgement.judge(self.provider, turns, goals, self.spent.append, self.policy)
            except JudgeError as raised:
                error = await self._assign_blame(raised, tries)
            else:
                pairs = zip(conversation.goals, judged.answers, strict=True)
                return [LabelResult(conversation, label, answer, shortened=judged.shortened) for label, answer in pairs]
            tries = tries.after(error)
            if tries.used_up or isinstance(error, Refused):
                return [LabelResult(conversation, label, failure=tries.explain(error)) for label in conversation.goals]
            if isinstance(error, Throttled):
                self.on_throttle(error)
                await asyncio.sleep(tries.throttle_wait(error))

    async def _assign_blame(self, error: JudgeError, tries: Tries) -> JudgeError:
        """The error that the conversation is charged with. Raises `Suspect` if the provider fails a probe too."""
        often_throttled = isinstance(error, Throttled) and tries.throttles >= _THROTTLES_BEFORE_A_PROBE
        if not (often_throttled or isinstance(error, Suspect)):
            return error
        try:
            with suppress(BadAnswer, Refused):  # a model that answers badly is what this command measures
                await judgement.probe(self.provider, self.spent.append)
        except Throttled as throttled:
            return throttled
        return Throttled(str(error), error.wait_seconds, alone=True) if isinstance(error, Throttled) else error
