"""One request for all the questions about a call."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from aftercall.judge import answers, prompt
from aftercall.judge.answers import Answer
from aftercall.judge.errors import BadAnswer, Refused, TooLong
from aftercall.judge.prompt import Question
from aftercall.judge.provider import Meter, Provider
from aftercall.schema.conversation import Goal, Role, Turn
from aftercall.schema.times import now, to_milliseconds
from aftercall.schema.verdicts import GoalVerdict, MonitorVerdict

# What was said is never cut. Tool payloads are, in steps, and only once the model has refused the whole.
_PAYLOAD_LIMITS = (None, 4_000, 1_000, 200)


@dataclass(frozen=True, slots=True)
class Judgement:
    answers: list[Answer]
    """In the order of the questions."""
    model: str
    shortened: bool

    def on_goal(self, goal: Goal, answer: Answer) -> GoalVerdict:
        return GoalVerdict(
            name=goal.name,
            description=goal.description,
            met=bool(answer.value),
            what_went_wrong=answer.what_went_wrong,
            reasoning=answer.reasoning,
            turns=answer.turns,
            judge_model=self.model,
            judged_at=to_milliseconds(now()),
            shortened=self.shortened,
        )

    def on_monitor(self, monitor_id: str, revision: int, answer: Answer) -> MonitorVerdict:
        return MonitorVerdict(
            monitor_id=monitor_id,
            revision=revision,
            value=answer.value,
            reasoning=answer.reasoning,
            turns=answer.turns,
            judge_model=self.model,
            judged_at=to_milliseconds(now()),
            shortened=self.shortened,
        )


async def judge(
    provider: Provider, turns: Sequence[Turn], questions: Sequence[Question], meter: Meter, policy: str = prompt.POLICY
) -> Judgement:
    """Raises `JudgeError`."""
    keyed = prompt.keyed(questions)
    longest = max((max(len(t.text), len(t.tool_arguments)) for t in turns if t.role is Role.TOOL), default=0)
    limits = [limit for limit in _PAYLOAD_LIMITS if limit is None or limit < longest]
    while True:
        limit = limits.pop(0)
        try:
            completion = await provider.complete(prompt.build(turns, keyed, limit, policy), meter)
        except TooLong:
            if not limits:
                raise
        else:
            return Judgement(answers.read(completion.text, keyed, len(turns)), completion.model, limit is not None)


async def probe(provider: Provider, meter: Meter) -> None:
    """A tiny request with no transcript. It raises only if the provider is at fault: any answer will do."""
    with suppress(BadAnswer, Refused):
        await provider.complete(prompt.build([], prompt.keyed([Goal("probe", "Someone spoke.")])), meter)
