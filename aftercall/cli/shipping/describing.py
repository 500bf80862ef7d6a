"""From a real call to a scenario that holds none of its caller's words or details."""

import asyncio
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from aftercall.cli.shipping.copying import Original
from aftercall.cli.shipping.real_calls import RealCall
from aftercall.judge import caller_prompt
from aftercall.judge.errors import BadAnswer, JudgeError, Refused, Throttled
from aftercall.judge.provider import Provider, Usage
from aftercall.judge.tries import Tries
from aftercall.receiver.masking.text import Masker
from aftercall.schema.calls.conversation import PLACEHOLDER, Goal
from aftercall.schema.settings import Settings
from aftercall.schema.text import printable
from aftercall.service.features.costs import Cost, tokens_in

_TOKENS_PER_ANSWER = 400
_LONGEST_NAME_START = 40
# A simulated caller would read a placeholder out, so it is told what to do in its place.
_IN_PLACE_OF = {"CARD": "card number", "PHONE": "phone number", "EMAIL": "e-mail address", "ID": "id number"}


@dataclass(frozen=True, slots=True)
class Scenario:
    name: str
    persona: str
    wants: str
    success: str
    is_reworded: bool
    """A goal's wording held a detail of the call, so the model reworded it."""


def cost(calls: Sequence[RealCall], settings: Settings) -> Cost:
    """The cost if no call has to be asked about twice."""
    return Cost(
        model_requests=len(calls),
        input_tokens=sum(tokens_in(caller_prompt.build(call.turns, {})) for call in calls),
        output_tokens=len(calls) * _TOKENS_PER_ANSWER,
        judge_model=settings.judge_model,
    )


class Describer:
    def __init__(self, provider: Provider, settings: Settings) -> None:
        self._provider = provider
        self._masker = Masker(secrets.token_hex(), settings.mask_phone_regions)
        self.spent: list[Usage] = []

    async def describe(self, call: RealCall) -> Scenario:
        """Raises `JudgeError` once the attempts are used up. An answer that copies from the call uses one."""
        original = Original(call.turns, call.labels)
        criteria = {f"criterion_{number}": _criterion(goal) for number, goal in enumerate(call.goals, 1)}
        personal = {key: text for key, text in criteria.items() if original.copied_in(text)}
        copied: set[str] = set()
        tries = Tries()
        while True:
            try:
                prompt = caller_prompt.build(call.turns, personal, copied)
                found = caller_prompt.read((await self._provider.complete(prompt, self.spent.append)).text, personal)
                # The model's list can show a detail in a goal's wording that was not noticed before.
                personal |= {
                    key: text for key, text in criteria.items() if original.copied_in(text, found.real_details)
                }
                texts = [found.persona, found.wants, *(criteria | found.criteria).values()]
                if taken := original.copied_in("\n".join(texts), found.real_details):
                    copied |= taken
                    raise BadAnswer("The model kept copying the caller's words or details.")
            except JudgeError as error:
                # With no probe to say whose fault a throttle is, each counts towards giving up.
                tries = tries.after(Throttled("", 0, alone=True) if isinstance(error, Throttled) else error)
                if tries.used_up or isinstance(error, Refused):
                    raise
                if isinstance(error, Throttled):
                    await asyncio.sleep(tries.throttle_wait(error))
            else:
                persona, wants, *successes = map(self._masked, texts)
                success = "\n".join(f"- {text}" for text in successes) if len(successes) > 1 else successes[0]
                return Scenario(self._name(call, original, found.real_details), persona, wants, success, bool(personal))

    def _masked(self, text: str) -> str:
        masked = self._masker.dimension("text", " ".join(printable(text).split()))
        return PLACEHOLDER.sub(lambda found: f"(a made-up {_IN_PLACE_OF[found[0][1:].partition('_')[0]]})", masked)

    def _name(self, call: RealCall, original: Original, details: Sequence[str]) -> str:
        """It starts with the goal that failed, and is safe as a file's name and as a dimension's value."""
        goal = call.goals[0].name
        words = () if original.copied_in(goal, details) else re.findall("[a-z]+", self._masked(goal).lower())
        return f"{'-'.join(words)[:_LONGEST_NAME_START].strip('-') or 'call'}-{call.mark}"


def _criterion(goal: Goal) -> str:
    return f"{goal.description.rstrip('.')}. This is required only when: {goal.when}" if goal.when else goal.description
