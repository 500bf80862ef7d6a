"""OTLP's JSON encoding to protobuf, so that everything takes one path."""

import base64
from collections.abc import Iterator
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message

from aftercall.receiver.json_text import parse_json
from aftercall.receiver.signals import Signal
from aftercall.schema.errors import Rejected

_ID_KEYS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")
# Protobuf's JSON parser lets these through when a value has the wrong shape.
_MALFORMED = (ParseError, TypeError, ValueError, AttributeError, OverflowError)


def to_protobuf(signal: Signal, body: bytes) -> tuple[bytes, int]:
    """The request, and how many malformed records were left out of it."""
    document = parse_json(body)
    if not isinstance(document, dict):
        raise Rejected(f"The body must be an OTLP {signal.name} request, which is a JSON object.")
    request, malformed = signal.request(), 0
    resources_field, scopes_field, records_field = signal.fields
    try:
        for resource_json in _take(document, resources_field):
            resource = getattr(request, resources_field).add()
            for scope_json in _take(resource_json, scopes_field):
                scope = getattr(resource, scopes_field).add()
                malformed += _add_records(_take(scope_json, records_field), getattr(scope, records_field))
                _parse(scope_json, scope)
            _parse(resource_json, resource)
    except _MALFORMED as error:
        raise Rejected(f"The body is not an OTLP {signal.name} request: {str(error)[:300]}") from None
    return request.SerializeToString(), malformed


def _add_records(documents: list[Any], records: Any) -> int:
    malformed = 0
    for document in documents:
        record = records.add()
        try:
            for holder in _id_holders(document):
                _respell_ids(holder)
            _parse(document, record)
        except _MALFORMED:
            del records[-1]
            malformed += 1
    return malformed


def _parse(document: dict[str, Any], message: Message) -> None:
    try:
        ParseDict(document, message, ignore_unknown_fields=True)
    except ParseError as error:
        if "Message too deep" in str(error):
            raise Rejected("An attribute value is nested too deeply.") from None
        raise


def _take(document: Any, field: str) -> list[Any]:
    """Removes a list under either spelling of its name."""
    first, *rest = field.split("_")
    if not isinstance(document, dict):
        raise TypeError(f"whatever holds {field} must be an object")
    items = document.pop(first + "".join(map(str.title, rest)), None) or document.pop(field, None) or []
    if not isinstance(items, list):
        raise TypeError(f"{field} must be a list")
    return items


def _id_holders(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield record
    yield from record.get("links") or ()


def _respell_ids(holder: dict[str, Any]) -> None:
    """OTLP spells ids in hex, where protobuf's JSON expects base64. Its own printer sends base64, with padding."""
    for key in _ID_KEYS:
        if (spelled := holder.get(key)) and not spelled.endswith("="):
            holder[key] = base64.b64encode(bytes.fromhex(spelled)).decode()
