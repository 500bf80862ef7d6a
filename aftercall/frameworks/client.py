"""What a module in `clients` supplies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from itertools import chain

from aftercall.frameworks.history.transcript import build_transcript
from aftercall.frameworks.messages import Exchange, Message, Transcript
from aftercall.schema.calls.evidence import Span
from aftercall.schema.calls.timing import Stage

ModelCalls = Sequence[tuple[Span, Exchange]]


class Label(StrEnum):
    """What an attribute says about its call."""

    TAGS = auto()
    JOINED_TAGS = auto()
    """Tags in one text, with commas between them."""
    AGENT_ID = auto()
    AGENT_NAME = auto()
    ACCOUNT_ID = auto()
    PROMPT_VERSION = auto()
    LINKED_PROMPT_VERSION = auto()
    """The version of a managed prompt, for a call that names none of its own."""
    METADATA = auto()
    """A JSON object of dimensions and `METADATA_KEYS`, or, if the name ends in a dot, the prefix of such keys."""
    CLOSE_REASON = auto()
    SIMULATED = auto()


METADATA_KEYS = {
    "tags": Label.TAGS,
    "agent_id": Label.AGENT_ID,
    "agentId": Label.AGENT_ID,
    "account_id": Label.ACCOUNT_ID,
    "accountId": Label.ACCOUNT_ID,
    "prompt_version": Label.PROMPT_VERSION,
    "promptVersion": Label.PROMPT_VERSION,
}


def metadata_under(prefix: str) -> dict[str, Label]:
    """For a client that gives each key of its free-form metadata an attribute."""
    return {prefix + key: label for key, label in METADATA_KEYS.items()} | {prefix: Label.METADATA}


def in_order(*timelines: Iterable[tuple[Span, Exchange]]) -> list[Exchange]:
    return [exchange for _, exchange in sorted(chain(*timelines), key=lambda step: step[0].start_ns)]


def _from_model_calls(_spans: Sequence[Span], calls: ModelCalls, tools: ModelCalls) -> Transcript:
    return build_transcript(in_order(calls, tools))


@dataclass(frozen=True, kw_only=True, eq=False)
class Client:
    name: str
    wrote: Callable[[Span], bool]
    read_span: Callable[[Span], Exchange | Message | None]
    """A model call, a tool's run, or neither."""
    labels: Mapping[str, Label] = field(default_factory=dict)
    stages: Mapping[str, Mapping[str, Stage]] = field(default_factory=dict)
    """For each name of a span, the attributes that time a stage in seconds."""
    content_setting: str = ""
    """How to make the client send message content, as a sentence."""
    transcribe: Callable[[Sequence[Span], ModelCalls, ModelCalls], Transcript] = _from_model_calls
    """For a client whose other spans know what was spoken.

    It is given the spans that the client wrote, the model calls, and the runs of tools that no model call shows.
    """
    skim: Callable[[Sequence[Span]], str | None] = lambda _: None
    """For a call whose transcript came another way: only the system prompt, or None to have the spans read whole."""

    @property
    def reads_own_turns(self) -> bool:
        """Then a model call that lacks a side is no sign that words are missing."""
        return self.transcribe is not _from_model_calls
