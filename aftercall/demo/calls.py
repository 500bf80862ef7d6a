"""A fortnight of invented calls. The stories are the same on every run, and their dates end now."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from aftercall.demo import monitors
from aftercall.demo.agents import AGENTS
from aftercall.demo.story import Agent, Finding, Story
from aftercall.schema.calls.conversation import Conversation, Role, Turn
from aftercall.schema.calls.endings import end_reason_of
from aftercall.schema.calls.timing import Latency, Stage, TurnTime
from aftercall.schema.times import to_milliseconds

DAYS = 14
_SEED = 1
_SAMPLE_CALLS_PER_VERSION = 2
_WORDS_PER_SECOND = 2.4
_CHAT_USD_PER_TOKEN = 6e-7


@dataclass(frozen=True, slots=True)
class Call:
    agent: Agent
    conversation: Conversation
    findings: Mapping[str, Finding]
    """By the wording of the goal or the monitor."""
    outcomes: Mapping[str, tuple[bool, timedelta]]


def fortnight(until: datetime) -> list[Call]:
    """Oldest first."""
    calls = [call for agent in AGENTS for call in _calls_of(agent, until)]
    return sorted(calls, key=lambda call: call.conversation.started_at)


def sample(calls: list[Call]) -> list[Call]:
    """The newest few of each prompt version."""
    by_version: dict[tuple[str, str], list[Call]] = {}
    for call in filter(lambda call: call.conversation.reached, calls):
        by_version.setdefault((call.agent.id, call.conversation.prompt_version), []).append(call)
    return [call for found in by_version.values() for call in found[-_SAMPLE_CALLS_PER_VERSION:]]


def seconds_to_say(turn: Turn) -> float:
    return 0 if turn.role is Role.TOOL else 0.8 + len(turn.text.split()) / _WORDS_PER_SECOND


def _calls_of(agent: Agent, until: datetime) -> Iterator[Call]:
    versions = list(agent.prompts)
    for number, (age, seed, drawn) in enumerate(sorted(_arrivals(agent), reverse=True)):
        version = drawn if number else versions[0]  # versions are listed by their first call
        story = Story(Random(seed), to_milliseconds(until - age), age)
        agent.write(story, version)
        yield Call(
            agent, _conversation(agent, version, story), story.findings | monitors.findings(story), story.outcomes
        )


def _arrivals(agent: Agent) -> Iterator[tuple[timedelta, float, str]]:
    """Each call's age, the seed of its story, and its version."""
    random = Random(f"{agent.id} {_SEED}")
    for days_ago in range(DAYS):
        for _ in range(round(agent.calls_per_day * random.uniform(0.8, 1.2))):
            # The last ten minutes stay clear, so that no call ends in the future.
            age = timedelta(days=days_ago, minutes=random.uniform(10, 24 * 60))
            yield age, random.random(), random.choice(list(agent.prompts))


def _conversation(agent: Agent, version: str, story: Story) -> Conversation:
    seconds = sum((turn.latency_ms or 0) / 1000 + seconds_to_say(turn) for turn in story.turns)
    replies = [number for number, turn in enumerate(story.turns) if turn.role is not Role.USER]
    prompt = agent.prompts[version]
    input_tokens = sum(tokens(prompt, *(turn.text for turn in story.turns[:number])) for number in replies)
    last_word = "agent_hung_up" if story.turns[-1].role is Role.ASSISTANT else "caller_hung_up"
    close_reason = story.close_reason or (last_word if agent.voice else "inactivity")
    tags = [f"goal:{goal.name}:{goal.description}" for goal in agent.goals]
    tags += [f"goal_when:{goal.name}:{goal.when}" for goal in agent.goals if goal.when]
    return Conversation(
        id=f"{'call' if agent.voice else 'chat'}-{story.random.getrandbits(32):08x}",
        started_at=story.started_at,
        ended_at=to_milliseconds(story.started_at + timedelta(seconds=seconds)),
        agent_id=agent.id,
        agent_name=agent.name,
        account_id=story.pick(*agent.accounts),
        prompt_version=version,
        system_prompt=prompt,
        tags=tuple(tags) if agent.tags_its_goals else (),
        dimensions=story.dimensions,
        turns=tuple(story.turns),
        evaluations=tuple(story.evaluations),
        input_tokens=input_tokens,
        output_tokens=sum(tokens(story.turns[number].tool_arguments or story.turns[number].text) for number in replies),
        close_reason=close_reason,
        end_reason=end_reason_of(close_reason),
        cost_usd=round(seconds / 60 * story.usd_per_minute if agent.voice else input_tokens * _CHAT_USD_PER_TOKEN, 6),
        turn_times=tuple(_times(story)) if agent.voice else (),
        latencies=tuple(_stages(story)) if agent.voice else (),
    )


def _times(story: Story) -> Iterator[TurnTime]:
    clock = 0.0
    for number, turn in enumerate(story.turns, 1):
        if turn.role is not Role.TOOL:
            start = clock + (turn.latency_ms or 0)
            clock = start + 1000 * seconds_to_say(turn)
            yield TurnTime(number, round(start), round(clock))


def _stages(story: Story) -> Iterator[Latency]:
    for number, turn in enumerate(story.turns, 1):
        if turn.latency_ms:
            rest = min(turn.latency_ms - story.model_delay_ms, story.random.uniform(700, 1100))
            yield Latency(Stage.END_OF_TURN, round(0.4 * rest), number)
            yield Latency(Stage.TRANSCRIPTION, round(0.2 * rest), number)
            yield Latency(Stage.MODEL, round(0.45 * rest + story.model_delay_ms), number)
            yield Latency(Stage.SPEECH, round(0.15 * rest), number)


def tokens(*texts: str) -> int:
    return sum(len(text) // 4 + 4 for text in texts)
