"""Judges labelled conversations as the analyzer judges calls, with the same attempts, and stores nothing."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from aftercall.judge import judgement
from aftercall.judge.answers import Answer
from aftercall.judge.errors import BadAnswer, Refused, Suspect, Throttled
from aftercall.judge.evaluation.labelled import Label, Labelled
from aftercall.judge.provider import Provider, Usage
from aftercall.schema.conversation import Goal
from aftercall.schema.jobs import MAX_ATTEMPTS

_LONGEST_BACKOFF_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Outcome:
    """Of one label. It has an answer or a failure."""

    conversation: Labelled
    label: Label
    answer: Answer | None = None
    failure: str | None = None
    shortened: bool = False

    @property
    def met(self) -> bool | None:
        return bool(self.answer.value) if self.answer else None


@dataclass(slots=True, kw_only=True)
class Run:
    """Keeps what it has found, so a run that stops early can still be reported."""

    provider: Provider
    policy: str
    on_conversation: Callable[[list[Outcome]], None]
    on_throttle: Callable[[Throttled], None]
    outcomes: list[Outcome] = field(default_factory=list)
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
            outcomes = await self._judge(conversation)
            self.outcomes += outcomes
            self.on_conversation(outcomes)

    async def _judge(self, conversation: Labelled) -> list[Outcome]:
        turns = [message.as_turn() for message in conversation.messages]
        goals = [Goal(label.name, label.description) for label in conversation.goals]
        attempts, backoff, failure = 0, 0.5, ""
        while attempts < MAX_ATTEMPTS:
            try:
                try:
                    judged = await judgement.judge(self.provider, turns, goals, self.spent.append, self.policy)
                except Suspect as error:
                    await judgement.probe(self.provider, self.spent.append)
                    raise BadAnswer(str(error)) from None  # the provider is up, so this conversation is at fault
            except Throttled as error:
                self.on_throttle(error)
                await asyncio.sleep(max(error.wait_seconds, backoff))
                backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)
            except (BadAnswer, Refused) as error:
                attempts, failure = MAX_ATTEMPTS if isinstance(error, Refused) else attempts + 1, str(error)
            else:
                pairs = zip(conversation.goals, judged.answers, strict=True)
                return [Outcome(conversation, label, answer, shortened=judged.shortened) for label, answer in pairs]
        return [Outcome(conversation, label, failure=failure) for label in conversation.goals]
