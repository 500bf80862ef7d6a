"""The one place where an ingest error becomes the status that OTLP prescribes."""

from dataclasses import dataclass

from google.protobuf.duration_pb2 import Duration
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from grpc import StatusCode

from aftercall.receiver.limits import EXPORTER, Sender
from aftercall.schema import metrics
from aftercall.schema.errors import Forbidden, Rejected, TooLarge, Unavailable


class Unauthenticated(Rejected):
    def __init__(self, message: str = "Send a valid token as 'Authorization: Bearer <token>'.") -> None:
        super().__init__(message)


class UnsupportedFormat(Rejected):
    pass


_CODES: dict[type[Exception], tuple[int, StatusCode]] = {
    Unauthenticated: (401, StatusCode.UNAUTHENTICATED),
    Forbidden: (403, StatusCode.PERMISSION_DENIED),
    UnsupportedFormat: (415, StatusCode.INVALID_ARGUMENT),
    TooLarge: (413, StatusCode.RESOURCE_EXHAUSTED),
    Rejected: (400, StatusCode.INVALID_ARGUMENT),
    Unavailable: (503, StatusCode.UNAVAILABLE),
}


@dataclass(frozen=True, slots=True)
class Refusal:
    http_status: int
    grpc_code: StatusCode
    status: Status
    retry: RetryInfo | None


def status_of(error: Rejected | Unavailable) -> tuple[int, StatusCode]:
    """The error's HTTP status, and its gRPC code."""
    return next(codes for kind, codes in _CODES.items() if isinstance(error, kind))


def refuse(error: Rejected | Unavailable, sender: Sender = EXPORTER) -> Refusal:
    http_status, grpc_code = status_of(error)
    status = Status(code=grpc_code.value[0], message=str(error).encode(errors="replace").decode())
    retry = None
    if isinstance(error, Unavailable):
        retry = RetryInfo(retry_delay=Duration(seconds=sender.retry_after_seconds))
        status.details.add().Pack(retry)
    metrics.REQUESTS_REFUSED.labels(grpc_code.name.lower()).inc()
    return Refusal(http_status, grpc_code, status, retry)
