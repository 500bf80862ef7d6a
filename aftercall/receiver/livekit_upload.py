"""LiveKit's multipart upload: a protobuf header, the chat history, and perhaps audio."""

from collections.abc import AsyncIterator
from functools import partial

from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import HttpProcessingError
from google.protobuf.message import DecodeError
from livekit.protocol.metrics import MetricsRecordingHeader
from pydantic_core import to_json

from aftercall.receiver.bodies import Hold, chunks, gather
from aftercall.receiver.json_text import parse_json
from aftercall.receiver.limits import MAX_AUDIO_BYTES, MIB, refuse_past
from aftercall.receiver.statuses import UnsupportedFormat
from aftercall.schema.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Rejected
from aftercall.schema.evidence import Report, ReportKind

_MAX_PARTS = 16


async def read_upload(request: web.Request, hold: Hold) -> Report:
    if not request.content_type.startswith("multipart/"):
        raise UnsupportedFormat("LiveKit's upload must be multipart/form-data.")
    parts: dict[str, bytes] = {}
    try:
        async for name, content in _parts(request):
            if name in ("header", "chat_history"):
                parts[name] = await gather(content, hold)
            else:
                await _discard(content)
    except (ValueError, AssertionError, RuntimeError, HttpProcessingError, web.RequestPayloadError) as error:
        raise Rejected(f"The multipart body is malformed: {str(error)[:200]}") from None
    return _report(_header(parts), parts.get("chat_history"))


async def _parts(request: web.Request) -> AsyncIterator[tuple[str | None, AsyncIterator[bytes]]]:
    reader = await request.multipart()
    for _ in range(_MAX_PARTS):
        if (part := await reader.next()) is None:
            return
        if not isinstance(part, BodyPartReader):
            raise ValueError("a part is multipart itself")
        yield part.name, chunks(partial(part.read_chunk, MIB))
    raise ValueError(f"it has over {_MAX_PARTS} parts")


async def _discard(content: AsyncIterator[bytes]) -> None:
    size = 0
    async for chunk in content:
        size += len(chunk)
        refuse_past(MAX_AUDIO_BYTES, size, "The recording")


def _header(parts: dict[str, bytes]) -> MetricsRecordingHeader:
    try:
        header = MetricsRecordingHeader.FromString(parts.get("header", b""))
    except DecodeError:
        raise Rejected("The 'header' part is not a MetricsRecordingHeader.") from None
    if not 0 < len(header.room_id.encode()) <= MAX_ID_BYTES:
        raise Rejected(f"The upload needs a 'header' part with a room id of at most {MAX_ID_BYTES} bytes.")
    return header


def _report(header: MetricsRecordingHeader, history: bytes | None) -> Report:
    body = {
        "job_id": header.job_id,
        "duration_ms": header.duration,
        "start_time_ms": max(0, min(header.start_time.seconds, 1 << 40)) * 1000 + header.start_time.nanos // 10**6,
        "simulated": header.simulated,
        "redaction_enabled": header.redaction_enabled,
        "summary": parse_json(header.session_summary.encode()) if header.session_summary else None,
        "chat_history": parse_json(history) if history else None,
    }
    stored = to_json(body, inf_nan_mode="null").decode()
    return Report(session_id=header.room_id, kind=ReportKind.LIVEKIT, body=stored)
