"""OTLP's three signals, described once for both transports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace

from aftercall.receiver.limits import BYTES_PER_VALUE, MAX_STORED_BYTES, MIB, refuse_past
from aftercall.receiver.otlp.counting import count_messages, estimate_messages
from aftercall.receiver.otlp.descriptors import with_opaque_fields
from aftercall.receiver.otlp.logs import decode_logs
from aftercall.receiver.otlp.records import Decoded
from aftercall.receiver.otlp.spans import decode_spans
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Rejected

_BYTES_PER_ROW = 200
_BYTES_PER_GROUP = 1_000
_BYTES_PER_MESSAGE = 8
_DECODED_AT_ONCE = 2 * MIB
_EXPANDED = "With its resource and scope copied to each record, the request"


@dataclass(frozen=True, slots=True, kw_only=True)
class Signal:
    name: str
    service: str
    request: type[Message]
    response: Callable[..., Message]
    fields: tuple[str, str, str]
    """The lists of resources, scopes and records, as protobuf names them."""
    rejected_field: str
    why_rejected: str
    decode: Callable[[Sequence[bytes]], Decoded] | None
    """None for a signal that is not stored."""

    def admit(self, payload: bytes) -> tuple[Message, int, int]:
        """The request, if it is valid and within the limits, about the bytes of its rows, and its weight in memory."""
        try:
            messages = count_messages(self.request, payload)
            # An empty record takes far more memory than any other value, so many are weighed before they are decoded.
            if len(payload) > _DECODED_AT_ONCE:
                self._weigh(self._parse(payload, without=self.fields[2]), len(payload))
            request = self._parse(payload, without="data_points")
        except DecodeError as error:
            raise Rejected(f"The body is not an OTLP {self.name} request, or is nested too deeply: {error}") from None
        size = self._weigh(request, len(payload))
        self._refuse_unread(request, self.fields)
        return request, max(size, _BYTES_PER_MESSAGE * messages), size + BYTES_PER_VALUE * messages

    def _parse(self, payload: bytes, *, without: str) -> Message:
        return GetMessageClass(with_opaque_fields(self.request.DESCRIPTOR, (without,))).FromString(payload)

    def _weigh(self, request: Message, size: int) -> int:
        """Each row repeats its resource and scope."""
        resources, scopes, records = self.fields
        for resource in getattr(request, resources):
            shared = _BYTES_PER_ROW + _weight(resource.resource) + len(resource.schema_url)
            size += _BYTES_PER_GROUP * (1 + len(getattr(resource, scopes)))
            refuse_past(MAX_STORED_BYTES, size, _EXPANDED)
            for scope in getattr(resource, scopes):
                size += len(getattr(scope, records)) * (shared + _weight(scope.scope) + len(scope.schema_url))
        refuse_past(MAX_STORED_BYTES, size, _EXPANDED)
        return size

    def _refuse_unread(self, holder: Message, fields: Sequence[str]) -> None:
        """Unknown fields must be ignored, but not when they hold all that was sent."""
        field, *deeper = fields
        inside = getattr(holder, field)
        if not inside and len(unknown := UnknownFieldSet(holder)):
            raise Rejected(
                f"The body is not an OTLP {self.name} request: it has a field numbered {unknown[0].field_number} where "
                f"{field} should be. Check the route, and upgrade an old exporter."
            )
        for each in inside if deeper else ():
            self._refuse_unread(each, deeper)

    def answer(self, rejected: int) -> Message:
        if not rejected:
            return self.response()
        return self.response(partial_success={self.rejected_field: rejected, "error_message": self.why_rejected})


def _weight(message: Message) -> int:
    encoded = message.SerializeToString()
    return max(len(encoded), _BYTES_PER_MESSAGE * estimate_messages(encoded))


def count_data_points(request: Any) -> int:
    found = (metric for group in request.resource_metrics for scope in group.scope_metrics for metric in scope.metrics)
    return sum(len(getattr(metric, kind).data_points) for metric in found if (kind := metric.WhichOneof("data")))


TRACES = Signal(
    name="traces",
    service="opentelemetry.proto.collector.trace.v1.TraceService",
    request=trace.ExportTraceServiceRequest,
    response=trace.ExportTraceServiceResponse,
    fields=("resource_spans", "scope_spans", "spans"),
    rejected_field="rejected_spans",
    why_rejected=(
        "A span needs well-formed fields, a trace id of 16 bytes and a span id of 8, neither all zeros, "
        f"and a session id of at most {MAX_ID_BYTES} bytes."
    ),
    decode=decode_spans,
)
LOGS = Signal(
    name="logs",
    service="opentelemetry.proto.collector.logs.v1.LogsService",
    request=logs.ExportLogsServiceRequest,
    response=logs.ExportLogsServiceResponse,
    fields=("resource_logs", "scope_logs", "log_records"),
    rejected_field="rejected_log_records",
    why_rejected=f"A log record needs well-formed fields and a session id of at most {MAX_ID_BYTES} bytes.",
    decode=decode_logs,
)
METRICS = Signal(
    name="metrics",
    service="opentelemetry.proto.collector.metrics.v1.MetricsService",
    request=metrics.ExportMetricsServiceRequest,
    response=metrics.ExportMetricsServiceResponse,
    fields=("resource_metrics", "scope_metrics", "metrics"),
    rejected_field="rejected_data_points",
    why_rejected="aftercall does not store metrics.",
    decode=None,
)
SIGNALS = (TRACES, LOGS, METRICS)
