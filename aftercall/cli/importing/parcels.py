"""What each entry of a file is, and the route that takes it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from more_itertools import constrained_batches

from aftercall.cli.importing.json_file import Entry
from aftercall.frameworks import records
from aftercall.frameworks.values import fields, items
from aftercall.schema.calls.report import encodable_json
from aftercall.schema.errors import Rejected

EXPECTED = f'Each entry should be one of: {records.EXPECTED}; OTLP, {{"resourceSpans": […]}}.'

_BATCH_PARCELS = 1_000
_BATCH_BYTES = 4 << 20


@dataclass(frozen=True, slots=True)
class Route:
    path: str
    preview_path: str
    body: bytes
    """A template, in which %b stands for the parcels, joined by commas."""


REPORTS = Route("v1/sessions", "api/import-preview", b"[%b]")
_TRACES = Route("v1/traces", "api/import-preview/traces", b'{"resourceSpans":[%b]}')
_LOGS = Route("v1/logs", "api/import-preview/logs", b'{"resourceLogs":[%b]}')
_OTLP_KEYS = {
    **dict.fromkeys(("resourceSpans", "resource_spans", "batches"), _TRACES),  # Tempo says "batches"
    **dict.fromkeys(("resourceLogs", "resource_logs"), _LOGS),
}


@dataclass(frozen=True, slots=True)
class Parcel:
    """An entry that is ready to be sent, or else its problem."""

    where: str
    route: Route = REPORTS
    json: bytes = b""
    problem: str = ""


def parcels(entries: Iterable[Entry], default_agent: str) -> Iterator[Parcel]:
    for entry in entries:
        try:
            yield from [Parcel(entry.where, problem=entry.problem)] if entry.problem else _pack(entry, default_agent)
        except Rejected as error:
            yield Parcel(entry.where, problem=str(error))
        except RecursionError:
            yield Parcel(entry.where, problem="Nested too deeply.")


def batches(source: Iterable[Parcel]) -> Iterator[Sequence[Parcel]]:
    return constrained_batches(source, _BATCH_BYTES, _BATCH_PARCELS, lambda parcel: len(parcel.json), strict=False)


def _pack(entry: Entry, default_agent: str) -> list[Parcel]:
    record = entry.value
    if (report := records.report_from(record, default_agent)) is not None:
        return [Parcel(entry.where, REPORTS, encodable_json(report))]
    if keys := [key for key in _OTLP_KEYS if isinstance(record.get(key), list)]:
        resources = ((key, _with_agent(resource, default_agent)) for key in keys for resource in record[key])
        return [Parcel(entry.where, _OTLP_KEYS[key], encodable_json(resource)) for key, resource in resources]
    if "resourceMetrics" in record:
        raise Rejected("aftercall does not store metrics.")
    raise Rejected(f"{records.describe_unknown(record)} {EXPECTED}")


def _with_agent(group: Any, agent: str) -> Any:
    """Names the default agent on the resource, where an agent that a span or a tag names outranks it."""
    if not (agent and isinstance(group, dict)):
        return group
    resource = fields(group.get("resource"))
    attributes = items(resource.get("attributes"))
    if any(fields(attribute).get("key") == "agent_id" for attribute in attributes):
        return group
    named = {"key": "agent_id", "value": {"stringValue": agent}}
    return group | {"resource": resource | {"attributes": [*attributes, named]}}
