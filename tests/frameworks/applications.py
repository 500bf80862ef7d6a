"""A chat application in miniature: it knows what was said, and which model calls it made on the way."""

import random
from dataclasses import dataclass

from aftercall.frameworks.messages import Exchange, Message, tool_call, tool_result
from aftercall.schema.calls.conversation import Role

PROMPT = "You sell ferry tickets."

HISTORIES = {
    "whole": lambda history: history,
    "none": lambda history: history[_last_request(history) :],
    "last two": lambda history: history[_last_request(history) - 1 :] if _last_request(history) else history,
    "last five": lambda history: history[-5:],
    "both ends": lambda history: history[:2] + history[2:][-6:],
    "no old tools": lambda history: (
        [m for m in history[: _last_request(history)] if m.role is not Role.TOOL] + history[_last_request(history) :]
    ),
}


def user(text):
    return Message(Role.USER, text)


def assistant(text):
    return Message(Role.ASSISTANT, text)


def _last_request(history):
    return max(index for index, message in enumerate(history) if message.role is Role.USER)


@dataclass(frozen=True)
class Run:
    said: list[Message]
    exchanges: list[Exchange]


def run_application(seed, history, turns=10):
    """Repeats itself, calls tools, is interrupted, retries, changes its prompt and summarises, all at random."""
    rng, shown = random.Random(seed), HISTORIES[history]
    prompt, said, exchanges = PROMPT, [], []
    for turn in range(turns):
        repeats, eventful = rng.random() < 0.4, 1 < turn < turns - 1
        if turn > 1 and not repeats and rng.random() < 0.3:
            prompt = f"You are desk {turn}."
        said.append(user("yes" if repeats else f"Is there room on day {turn}?"))
        if rng.random() < 0.1:
            exchanges.append(Exchange(prompt, shown(said[:])))  # the request failed
        if rng.random() < 0.3:
            words = [assistant("One moment.")] * rng.randrange(2)
            calls = [tool_call(f"{turn}.{n}", "find", {"day": turn}) for n in range(rng.randint(1, 2))]
            exchanges.append(Exchange(prompt, shown(said[:]), words + calls))
            said += words + [call.with_result(tool_result("", "", f"found {call.call_id}")) for call in calls]
        reply = "Are you sure?" if repeats else f"Day {turn} has room. It costs {turn}0 in all."
        exchanges.append(Exchange(prompt, shown(said[:]), [assistant(reply)]))
        cut = eventful and not repeats and history != "none" and rng.random() < 0.3
        said.append(assistant(reply.partition(" It")[0] if cut else reply))
        if rng.random() < 0.15:
            request = rng.choice([[*said, user("Go.")], [user("\n".join(message.text for message in said))]])
            exchanges.append(Exchange("Summarise this.", request, [assistant(f"A caller, by turn {turn}.")]))
    return Run(said, exchanges)
