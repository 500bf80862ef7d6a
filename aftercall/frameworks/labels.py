"""Gathers the attributes that describe a whole call, such as its agent and its tags."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from aftercall.frameworks.client import METADATA_KEYS, Label
from aftercall.frameworks.clients import CLIENTS
from aftercall.frameworks.values import fields, parse_or_text, text
from aftercall.schema.calls.evidence import Attributes
from aftercall.schema.calls.tags import STEP_TAGS

_LABELS = {
    "session.tags": Label.TAGS,
    "agent_id": Label.AGENT_ID,
    "account_id": Label.ACCOUNT_ID,
    "prompt_version": Label.PROMPT_VERSION,
} | {key: label for client in CLIENTS for key, label in client.labels.items()}
_KEYS = frozenset(_LABELS)
_NEXT_NAMED_TAG = re.compile(r", (?=\w+:\S)")


def distinct_values(attribute_sets: Sequence[Attributes], keys: Iterable[str]) -> Iterable[tuple[str, str]]:
    """Each pair of one of the keys and a value, once, earliest first."""
    in_order = sorted(keys)
    return {(key, each[key]): None for each in attribute_sets for key in in_order if key in each} if in_order else ()


def gather_labels(
    attribute_sets: Sequence[Attributes], present: set[str] | None = None
) -> defaultdict[Label, list[str]]:
    """Each label's values, earliest first. `present` is every key of the sets, where the caller has them."""
    found: defaultdict[Label, list[str]] = defaultdict(list)
    for key, raw in distinct_values(attribute_sets, _KEYS & (present or set().union(*attribute_sets))):
        for label, value in _unpack(_LABELS[key], parse_or_text(raw)):
            found[label].append(value)
    return found


def _unpack(label: Label, value: object) -> Iterator[tuple[Label, str]]:
    if label is Label.METADATA:
        for key, inner in fields(value).items():
            if key in METADATA_KEYS:
                yield from _unpack(METADATA_KEYS[key], inner)
        return
    if label is Label.JOINED_TAGS:
        label, value = Label.TAGS, [tag for tag in split_tags(text(value)) if not tag.startswith(STEP_TAGS)]
    for each in value if isinstance(value, list) else [value]:
        if words := text(each).strip():
            yield label, words


def split_tags(joined: str) -> Iterator[str]:
    """A goal's description may hold commas, so it runs on to the next tag that has a name."""
    for piece in _NEXT_NAMED_TAG.split(joined):
        yield from [piece] if piece.startswith(("goal:", "goal_when:")) else piece.split(", ")
