"""LiveKit's multipart upload: a protobuf header, the chat history, and perhaps audio."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

import msgspec
from aiohttp import web
from google.protobuf.message import DecodeError
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header

from aftercall.receiver.bodies import chunks, hold_json_values
from aftercall.receiver.ingest import Ingest
from aftercall.receiver.json_text import parse_json
from aftercall.receiver.limits import MAX_AUDIO_BYTES, MAX_HEADER_BYTES, MAX_REQUEST_BYTES, Hold, refuse_past
from aftercall.receiver.statuses import UnsupportedFormat
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.calls.evidence import Report, ReportKind
from aftercall.schema.errors import Rejected, Unavailable

if TYPE_CHECKING:
    from livekit.protocol.metrics import MetricsRecordingHeader

_MAX_PARTS = 16


@dataclass(slots=True)
class _Parts:
    header: bytearray = field(default_factory=bytearray)
    chat_history: bytearray = field(default_factory=bytearray)
    audio: IO[bytes] | None = None


async def store_upload(ingest: Ingest, request: web.Request, hold: Hold) -> None:
    with ExitStack() as files:
        parts = await _read(ingest, request, hold, files)
        header = _header(parts.header)
        mask = ingest.masks_everything or header.redaction_enabled
        start_ms = max(0, min(header.start_time.seconds, 1 << 40)) * 1000 + header.start_time.nanos // 10**6
        audio = None if mask else parts.audio
        await hold_json_values(header.session_summary.encode() + parts.chat_history, hold)
        stored = _report_body(header, parts.chat_history, start_ms, has_audio=audio is not None)
        report = Report(session_id=header.room_id, kind=ReportKind.LIVEKIT, body=stored)
        async with ingest.recordings.saving(header.room_id, max(0, start_ms), audio) if audio else nullcontext():
            await ingest.report([report], hold, mask=mask)


def _report_body(header: "MetricsRecordingHeader", chat_history: bytearray, start_ms: int, has_audio: bool) -> str:
    body = {
        "job_id": header.job_id,
        "duration_ms": header.duration,
        "start_time_ms": start_ms,
        "simulated": header.simulated,
        "redaction_enabled": header.redaction_enabled,
        "has_audio": has_audio,
        "summary": parse_json(header.session_summary.encode()) if header.session_summary else None,
        "chat_history": _history(chat_history),
    }
    return msgspec.json.encode(body).decode()


def _history(part: bytearray) -> object:
    history = parse_json(bytes(part)) if part else None
    if history and not (isinstance(history, dict) and isinstance(history.get("items"), list)):
        raise Rejected("""The 'chat_history' part must be {"items": […]}, as LiveKit's ChatContext writes it.""")
    return history


async def _read(ingest: Ingest, request: web.Request, hold: Hold, files: ExitStack) -> _Parts:
    """Audio goes to a file with no name, so it needs no memory and a crash leaves none behind."""
    parts, other_bytes, wants_audio = _Parts(), 0, not ingest.masks_everything
    async for name, chunk in _chunks_by_part(request):
        if name in ("header", "chat_history"):
            await hold.add(len(chunk))
            getattr(parts, name).extend(chunk)
            refuse_past(MAX_HEADER_BYTES, len(parts.header), "The 'header' part")
            refuse_past(MAX_REQUEST_BYTES, len(parts.header) + len(parts.chat_history), "The chat history")
            continue
        other_bytes += len(chunk)
        refuse_past(MAX_AUDIO_BYTES, other_bytes, "The recording")
        if name == "audio" and wants_audio and parts.header and not parts.audio:
            wants_audio = not _header(parts.header).redaction_enabled
        if name != "audio" or not wants_audio:
            continue
        try:
            parts.audio = parts.audio or files.enter_context(TemporaryFile(dir=ingest.recordings.prepare_folder()))  # noqa: SIM115
            await asyncio.to_thread(ingest.recordings.spool, parts.audio, chunk)
        except OSError as error:
            raise Unavailable(f"The recording cannot be written: {error.strerror}.") from None
    return parts


async def _chunks_by_part(request: web.Request) -> AsyncIterator[tuple[str, bytes]]:
    kind, options = parse_options_header(request.headers.get("Content-Type", ""))
    if not kind.startswith("multipart/"):
        raise UnsupportedFormat("LiveKit's upload must be multipart/form-data.")
    name = ""
    try:
        with PushMultipartParser(options.get("boundary", ""), max_segment_count=_MAX_PARTS) as parser:
            async for data in chunks(request):
                for event in parser.parse(data):
                    if isinstance(event, MultipartSegment):
                        name = event.name or ""
                    elif event:
                        yield name, event
    except MultipartError as error:
        raise Rejected(f"The multipart body is malformed: {error}") from None


def _header(encoded: bytearray) -> "MetricsRecordingHeader":
    from livekit.protocol.metrics import MetricsRecordingHeader  # it brings all of LiveKit's protocol

    try:
        header = MetricsRecordingHeader.FromString(bytes(encoded))
    except DecodeError:
        raise Rejected("The 'header' part is not a MetricsRecordingHeader.") from None
    if not 0 < len(header.room_id.encode()) <= MAX_ID_BYTES:
        raise Rejected(f"The upload needs a 'header' part with a room id of at most {MAX_ID_BYTES} bytes.")
    return header
