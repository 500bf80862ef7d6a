"""OTLP's JSON encoding to protobuf, so that everything takes one path."""

from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import EncodeError, Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from aftercall.receiver.json_text import parse_json
from aftercall.receiver.otlp.signals import Signal
from aftercall.schema.errors import Rejected

_IDS = ("trace_id", "span_id", "parent_span_id")
# Protobuf lets these through when a value has the wrong shape.
_MALFORMED = (ParseError, TypeError, ValueError, AttributeError, OverflowError)
_TOO_DEEP = "An attribute value is nested too deeply."
_BESIDE_THE_LISTS = ("resource", "scope")
_JSON_TYPES: dict[int, type] = {
    FieldDescriptor.TYPE_MESSAGE: dict,
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BYTES: bytes,
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_DOUBLE: float,
}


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
                _fill(scope, scope_json)
            _fill(resource, resource_json)
        return request.SerializeToString(), malformed
    except EncodeError:
        raise Rejected(_TOO_DEEP) from None
    except _MALFORMED as error:
        raise Rejected(f"The body is not an OTLP {signal.name} request: {str(error)[:300]}") from None


def _add_records(documents: list[Any], records: Any) -> int:
    malformed = 0
    for document in documents:
        try:
            _fill(record := records.add(), document)
            # A span is refused later for lack of ids, but a log record needs no field at all.
            if isinstance(record, LogRecord) and document and _fields(record.DESCRIPTOR).keys().isdisjoint(document):
                raise ValueError("none of its keys is known")
        except _MALFORMED:
            del records[-1]
            malformed += 1
    return malformed


def _take(document: Any, field: str) -> list[Any]:
    """Removes a list under either spelling of its name."""
    first, *rest = field.split("_")
    if not isinstance(document, dict):
        raise TypeError(f"whatever holds {field} must be an object")
    name = first + "".join(map(str.title, rest))
    items = document.pop(name, None) or document.pop(field, None) or []
    # Unknown keys must be ignored, but not when they hold all that was sent.
    for key, value in () if items else document.items():
        if value and key not in _BESIDE_THE_LISTS and (isinstance(value, list | dict) or first == "resource"):
            raise TypeError(f"it has {key[:100]!r} where {name!r} should be")
    if not isinstance(items, list):
        raise TypeError(f"{field} must be a list")
    return items


def _fill(message: Message, document: dict[str, Any]) -> None:
    """Sets what is spelled as exporters spell it. Protobuf's own parser, which is far slower, judges the rest."""
    if len(document) > 1 and isinstance(message, AnyValue):  # it may hold only one kind of value
        _parse(message, document)
        return
    fields = _fields(message.DESCRIPTOR)
    for key, value in document.items():
        if value is None or key not in fields:
            continue
        name, wanted = fields[key]
        given = type(value)
        if given is wanted:
            if given is dict:
                child = getattr(message, name)
                child.SetInParent()
                _fill(child, value)
            elif given is list:
                add, fill = getattr(message, name).add, _fill_attribute if name == "attributes" else _fill
                for item in value:
                    fill(add(), item)
            else:
                setattr(message, name, value)
        elif wanted is int and given is str and value.isdecimal():
            setattr(message, name, int(value))
        elif name in _IDS and not value.endswith("="):  # protobuf's own printer sends base64, with padding
            setattr(message, name, bytes.fromhex(value))
        else:
            _parse(message, {key: value})


def _fill_attribute(attribute: Any, document: dict[str, Any]) -> None:
    """Most of a request is attributes that hold text, so those take a short way."""
    key, value = document.get("key"), document.get("value")
    is_plain = len(document) == 2 and type(key) is str and type(value) is dict and len(value) == 1
    if is_plain and type(text := document["value"].get("stringValue")) is str:
        attribute.key, attribute.value.string_value = key, text
    else:
        _fill(attribute, document)


@cache
def _fields(kind: Descriptor) -> dict[str, tuple[str, type | None]]:
    """Under both spellings: each field's name, and the type of a JSON value that it can take as it is."""
    fields = {}
    for field in kind.fields:
        single = _JSON_TYPES.get(field.type, int)
        wanted = single if not field.is_repeated else list if single is dict else None
        fields[field.name] = fields[field.json_name] = field.name, wanted
    return fields


def _parse(message: Message, document: dict[str, Any]) -> None:
    try:
        ParseDict(document, message, ignore_unknown_fields=True)
    except ParseError as error:
        if "Message too deep" in str(error):
            raise Rejected(_TOO_DEEP) from None
        raise
