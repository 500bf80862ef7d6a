"""Finds a call's dimensions in its spans: the metadata that the application gave its framework, and the model."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from aftercall.frameworks.client import METADATA_KEYS, Label
from aftercall.frameworks.clients import CLIENTS
from aftercall.frameworks.identity import END_SPANS
from aftercall.frameworks.labels import distinct_values
from aftercall.frameworks.values import fields, first, parse_exactly
from aftercall.schema.calls.dimensions import USER_ID, Pair, flatten
from aftercall.schema.calls.evidence import Attributes, Span

_HOLDERS = ["metadata", "metadata."]
_HOLDERS += [key for client in CLIENTS for key, label in client.labels.items() if label is Label.METADATA]
_OBJECTS = frozenset(key for key in _HOLDERS if not key.endswith("."))
_PREFIXES = tuple(key for key in _HOLDERS if key.endswith("."))
_HAS_PREFIX = re.compile("|".join(map(re.escape, _PREFIXES)))
_USER_IDS = ("user.id", "langfuse.user.id")
_SINGLE_KEYS = _OBJECTS.union(_USER_IDS)
_END_NAMES = {name for _, name in END_SPANS}
_MODELS = ("gen_ai.request.model", "llm.model_name", "langfuse.observation.model.name", "ai.model.id")

# These name the call, or are what a framework notes about each of its own steps.
_NOT_DIMENSIONS = {*METADATA_KEYS, "agent_name", "session_id", "sessionId", "thread_id", "room_id", "job_id"}
_NOT_DIMENSIONS |= {"checkpoint_id", "checkpoint_ns", "revision_id", "run_id", "usage_metadata", "metadata"}
_FRAMEWORKS_OWN = ("_", "ls_", "lc_", "langgraph_", "LANGSMITH_", "LANGCHAIN_", "OTEL_")


def gather_metadata(spans: Sequence[Span], attribute_sets: Sequence[Attributes], present: set[str]) -> list[Pair]:
    """Earliest first. The sets are those of the spans and their resources, and `present` is every key in them."""
    keys = [*filter(_HAS_PREFIX.match, present), *present & _SINGLE_KEYS]
    entries = [entry for key, raw in distinct_values(attribute_sets, keys) for entry in _entries(key, raw)]
    # LiveKit and Pipecat put the application's attributes beside their own, whose names all have a dot.
    whole_calls = [s.attributes for s in spans if s.name in _END_NAMES and (s.scope, s.name) in END_SPANS]
    entries += [(key, _decoded(raw)) for each in whole_calls for key, raw in each.items() if "." not in key]
    return [pair for key, value in entries if _is_dimension(key) for pair in flatten({key: value})]


def usual_model(names: Iterable[str]) -> str:
    """The one that answered most often, or first."""
    known = [name for name in names if name not in ("", "unknown")]
    return Counter(known).most_common(1)[0][0] if len(set(known)) > 1 else next(iter(known), "")


def model_of(span: Span) -> str:
    return span.attributes.get(_MODELS[0]) or first(span.attributes, *_MODELS) or ""


def _entries(key: str, raw: str) -> Iterator[tuple[str, object]]:
    if key in _OBJECTS:
        yield from fields(_decoded(raw)).items()
    elif key in _USER_IDS:
        yield USER_ID, raw
    else:
        yield key.removeprefix(next(filter(key.startswith, _PREFIXES))), _decoded(raw)


def _decoded(raw: str) -> object:
    value = parse_exactly(raw) if raw.startswith(("{", '"')) else None
    return raw if value is None else value


def _is_dimension(key: str) -> bool:
    return key not in _NOT_DIMENSIONS and not key.startswith(_FRAMEWORKS_OWN)
