"""Gathers the attributes that describe a whole call, such as its agent and its tags."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, groupby
from operator import attrgetter

from aftercall.frameworks.client import METADATA_KEYS, Label
from aftercall.frameworks.clients import CLIENTS
from aftercall.frameworks.values import fields, parse_or_text, text
from aftercall.schema.calls.evidence import Attributes, LogRecord, Span
from aftercall.schema.calls.tags import STEP_TAGS, parse_tags

Labels = defaultdict[Label, list[str]]

_LABELS = {
    "session.tags": Label.TAGS,
    "agent_id": Label.AGENT_ID,
    "account_id": Label.ACCOUNT_ID,
    "prompt_version": Label.PROMPT_VERSION,
} | {key: label for client in CLIENTS for key, label in client.labels.items()}
_KEYS = frozenset(_LABELS)
_MAY_NAME_ACCOUNTS = (Label.ACCOUNT_ID, Label.METADATA, Label.TAGS, Label.JOINED_TAGS)
_ACCOUNT_KEYS = frozenset(key for key, label in _LABELS.items() if label in _MAY_NAME_ACCOUNTS)
_NEXT_NAMED_TAG = re.compile(r", (?=\w+:\S)")


def resources_of(pieces: Sequence[Span] | Sequence[LogRecord]) -> list[Attributes]:
    """Nearly every piece has the same resource as the one before it."""
    return [resource for resource, _ in groupby(pieces, key=attrgetter("resource"))]


def distinct_values(attribute_sets: Sequence[Attributes], keys: Iterable[str]) -> Iterable[tuple[str, str]]:
    """Each pair of one of the keys and a value, once, earliest first."""
    in_order = sorted(keys)
    return {(key, each[key]): None for each in attribute_sets for key in in_order if key in each} if in_order else ()


def gather_labels(attribute_sets: Sequence[Attributes], present: set[str]) -> Labels:
    """Each label's values, earliest first. `present` is every key of the sets."""
    return _read_labels(distinct_values(attribute_sets, _KEYS & present))


def accounts_in(attribute_sets: Sequence[Attributes]) -> list[str]:
    """For pieces whose other labels are not wanted."""
    found = [
        (key, each[key])
        for each in filterfalse(_ACCOUNT_KEYS.isdisjoint, attribute_sets)
        for key in _ACCOUNT_KEYS.intersection(each)
        if "account" in (key + each[key]).lower()
    ]
    if not found:
        return []
    labels = _read_labels(set(found))
    return [*parse_tags(labels[Label.TAGS]).account_ids, *labels[Label.ACCOUNT_ID]]


def _read_labels(attributes: Iterable[tuple[str, str]]) -> Labels:
    found: Labels = defaultdict(list)
    for key, raw in attributes:
        _add(found, _LABELS[key], parse_or_text(raw))
    return found


def _add(found: Labels, label: Label, value: object) -> None:
    if label is Label.METADATA:
        for key, inner in fields(value).items():
            if key in METADATA_KEYS:
                _add(found, METADATA_KEYS[key], inner)
        return
    if label is Label.JOINED_TAGS:
        label, value = Label.TAGS, [tag for tag in split_tags(text(value)) if not tag.startswith(STEP_TAGS)]
    for each in value if isinstance(value, list) else [value]:
        if words := text(each).strip():
            found[label].append(words)


def split_tags(joined: str) -> Iterator[str]:
    """A goal's description may hold commas, so it runs on to the next tag that has a name."""
    for piece in _NEXT_NAMED_TAG.split(joined):
        yield from [piece] if piece.startswith(("goal:", "goal_when:")) else piece.split(", ")
