"""One request for all the questions about a call."""

from collections.abc import Sequence
from dataclasses import dataclass

from aftercall.judge import answers, prompt
from aftercall.judge.answers import Answer
from aftercall.judge.errors import TooLong
from aftercall.judge.prompt import Question
from aftercall.judge.provider import Meter, Provider
from aftercall.schema.calls.conversation import Goal, Role, Turn, transcript_digest
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.times import now, to_milliseconds

# What was said is never cut. Tool payloads are, in steps, and only once the model has refused the whole.
_PAYLOAD_LIMITS = (None, 4_000, 1_000, 200)


@dataclass(frozen=True, slots=True)
class Judgement:
    answers: list[Answer]
    """In the order of the questions."""
    model: str
    shortened: bool
    digest: int

    def verdicts(self, asked: Sequence[Goal | Monitor]) -> list[Verdict]:
        return [
            Verdict(
                measure=one.key,
                question=one.question,
                value=answer.value,
                reasoning=answer.reasoning,
                what_went_wrong=answer.what_went_wrong,
                turns=answer.turns,
                digest=self.digest,
                judge_model=self.model,
                judge_prompt=prompt.VERSION,
                judged_at=to_milliseconds(now()),
                shortened=self.shortened,
            )
            for one, answer in zip(asked, self.answers, strict=True)
        ]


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
            read = answers.read(completion.text, keyed, len(turns))
            return Judgement(read, completion.model, limit is not None, transcript_digest(turns))


async def probe(provider: Provider, meter: Meter) -> None:
    """Judges a tiny invented call. Raises `JudgeError`, which no caller's words can have caused."""
    turns = [Turn(Role.USER, "Hello."), Turn(Role.ASSISTANT, "Hello, how can I help?")]
    await judge(provider, turns, [Goal("probe", "The agent greets the user.")], meter)
