"""What LiveKit uploads when a session ends: a multipart recording, and log records that say much of it again."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from aftercall.frameworks.clients import livekit
from aftercall.frameworks.formats import read_chat
from aftercall.frameworks.identity import END_LOGS
from aftercall.frameworks.messages import Message, with_normal_results
from aftercall.frameworks.metrics.cost import ModelUse
from aftercall.frameworks.reading import Reading
from aftercall.frameworks.values import (
    Fields,
    fields,
    first,
    items,
    moment,
    parse,
    text,
    token_count,
    total_tokens,
)
from aftercall.schema.calls.conversation import Evaluation, EvaluationKind
from aftercall.schema.calls.evidence import Evidence, LogRecord, ReportKind
from aftercall.schema.times import EPOCH, from_nanoseconds

_MILLISECOND = timedelta(milliseconds=1)


class _Summary(Struct, frozen=True):
    """One job's account of itself, from the recording's header or from the report record."""

    job_id: str
    agent_name: str
    tags: list[object]
    usage: list[object]
    start: datetime | None
    end: datetime | None
    close_reason: str = ""


class _Upload(Struct):
    summaries: list[_Summary] = field(default_factory=list)
    histories: list[list[Fields]] = field(default_factory=list)
    recorded_jobs: set[str] = field(default_factory=set)
    tags: list[object] = field(default_factory=list)
    evaluations: list[Evaluation] = field(default_factory=list)
    simulated: bool = False
    has_audio: bool = False
    audio_start: datetime | None = None


def read_upload(evidence: Evidence) -> Reading | None:
    recordings = _recordings(evidence)
    if not (recordings or evidence.logs):
        return None
    upload = _Upload()
    for recording in recordings:
        _add_recording(upload, recording)
    _add_logs(upload, evidence.logs)
    if not (upload.summaries or upload.histories or upload.tags or upload.evaluations):
        return None
    history = _join(upload.histories)
    summaries = sorted(upload.summaries, key=lambda summary: summary.start or evidence.last_received_at)
    agent_id = close_reason = ""
    tags: list[object] = []
    usage_by_job: dict[str, list[object]] = {}
    for summary in summaries:
        agent_id, close_reason = agent_id or summary.agent_name, summary.close_reason or close_reason
        tags += summary.tags
        if summary.usage:
            usage_by_job[summary.job_id] = summary.usage
    for item in history[:2]:
        agent_id = agent_id or text(item.get("new_agent_id"))
    uses = [
        _model_use(entry, requests=len(history) // 2 or 1)
        for usage in usage_by_job.values()
        for entry in map(fields, usage)
        if entry.get("type", "llm_usage") == "llm_usage"
    ]
    return Reading(
        framework=livekit.CLIENT.name,
        fallback_agent_id=agent_id,
        tags=[tag for tag in tags + upload.tags if isinstance(tag, str)],
        model=next(filter(None, [use.model for use in uses]), ""),
        fallback_system_prompt=livekit.configured_prompt(history),
        messages=_read_history(history),
        starts=[*[summary.start for summary in summaries], *map(_created_at, history[:1])],
        ends=[*sorted([s.end for s in summaries if s.end], reverse=True), *map(_created_at, history[-1:])],
        evaluations=upload.evaluations,
        input_tokens=total_tokens([use.input_tokens for use in uses]),
        output_tokens=total_tokens([use.output_tokens for use in uses]),
        model_uses=uses,
        close_reason=close_reason,
        simulated=upload.simulated,
        has_recording=upload.has_audio,
        recording_start=upload.audio_start,
    )


def _recordings(evidence: Evidence) -> list[Fields]:
    return [fields(parse(report.body)) for report in evidence.reports if report.kind is ReportKind.LIVEKIT]


def _model_use(entry: Fields, requests: int) -> ModelUse:
    read, written = first(entry, "input_tokens", "inputTokens"), first(entry, "output_tokens", "outputTokens")
    return ModelUse(text(entry.get("model")), token_count(read), token_count(written), entry, requests)


def needs_spare_logs(evidence: Evidence) -> bool:
    """Chat item records are needed only for a job whose recording brought no history."""
    histories = sum(_has_history(report.body) for report in evidence.reports if report.kind is ReportKind.LIVEKIT)
    return histories < max(1, sum((log.scope, log.body) in END_LOGS for log in evidence.logs))


class _UnreadHistory(Struct):
    items: list[msgspec.Raw] = []


class _UnreadRecording(Struct):
    chat_history: _UnreadHistory | None = None


def _has_history(recording: str) -> bool:
    """Skips over the items, which are parsed only when the call is rebuilt."""
    try:
        history = msgspec.json.decode(recording, type=_UnreadRecording).chat_history
    except (msgspec.DecodeError, RecursionError):
        return False
    return bool(history and history.items)


def _add_recording(upload: _Upload, recording: Fields) -> None:
    job_id, summary = text(recording.get("job_id")), fields(recording.get("summary"))
    upload.simulated |= recording.get("simulated") is True
    upload.has_audio |= recording.get("has_audio") is True
    end = moment(summary.get("timestamp"))
    duration_ms = token_count(recording.get("duration_ms") or summary.get("duration_ms"))
    audio_start = moment(recording.get("start_time_ms") or None)
    if audio_start:
        upload.audio_start = max(audio_start, upload.audio_start or audio_start)
    upload.summaries.append(
        _Summary(
            job_id=job_id,
            agent_name=text(summary.get("agent_name")),
            tags=items(summary.get("tags")),
            usage=items(summary.get("usage")),
            start=end - _MILLISECOND * duration_ms if end and duration_ms and end > EPOCH else audio_start,
            end=end,
            close_reason=text(summary.get("close_reason")).removeprefix("CR_").lower(),
        )
    )
    listed = items(fields(recording.get("chat_history")).get("items"))
    if history := [item for item in listed if isinstance(item, dict)]:
        upload.histories.append(history)
        if job_id:
            upload.recorded_jobs.add(job_id)


def _add_logs(upload: _Upload, logs: Sequence[LogRecord]) -> None:
    chat_items: defaultdict[str, list[LogRecord]] = defaultdict(list)
    for log in logs:
        match log.scope, log.body:
            case "chat_history", "chat item":
                chat_items[log.attributes.get("job_id", "")].append(log)
            case "chat_history", "session report":
                upload.summaries.append(_logged_summary(log))
                upload.simulated |= log.attributes.get("lk.simulation.enabled") == "true"
            case "evaluations", "tag":
                upload.tags.append(fields(parse(log.attributes.get("tag"))).get("name"))
            case "evaluations", "evaluation" | "outcome":
                upload.evaluations += _evaluation(log)
    if not (unrecorded := [records for job, records in chat_items.items() if job not in upload.recorded_jobs]):
        return
    # Python 1.5 names no job in its recording, so there a job is known by its items.
    recorded = {text(item.get("id")) for history in upload.histories for item in history}
    for records in unrecorded:
        if text(_logged_item(records[0]).get("id")) not in recorded:
            upload.histories.append([_logged_item(record) for record in records])


def _logged_summary(log: LogRecord) -> _Summary:
    attributes = log.attributes
    return _Summary(
        job_id=attributes.get("job_id", ""),
        agent_name=attributes.get("agent_name", ""),
        tags=items(parse(attributes.get("session.tags"))),
        usage=items(parse(attributes.get("usage"))),
        start=from_nanoseconds(log.time_ns),
        end=moment(attributes.get("session.report_timestamp")),
    )


def _logged_item(log: LogRecord) -> Fields:
    """The record's map has one key, which is the item's type."""
    for kind, item in fields(parse(log.attributes.get("chat.item"))).items():
        return fields(item) | {"type": kind}
    return {}


def _evaluation(log: LogRecord) -> list[Evaluation]:
    if not (found := fields(parse(log.attributes.get(log.body)))):
        return []
    if log.body == "outcome":
        return [Evaluation(EvaluationKind.OUTCOME, "outcome", text(found.get("outcome")), text(found.get("reason")))]
    name, verdict, reasoning = text(found.get("name")), text(found.get("verdict")), text(found.get("reasoning"))
    return [Evaluation(EvaluationKind.JUDGE, name, verdict, reasoning)]


def _join(histories: list[list[Fields]]) -> list[Fields]:
    """Jobs that shared a room follow each other. An item that came twice counts once."""
    if len(histories) > 1:
        histories = sorted(histories, key=lambda history: time.timestamp() if (time := _created_at(history[0])) else 0)
    return list({text(item.get("id")) or id(item): item for history in histories for item in history}.values())


def _created_at(item: Fields) -> datetime | None:
    return moment(item.get("created_at"))


def _read_history(history: list[Fields]) -> list[Message]:
    # A log record leaves out the role of a developer's message, as its enum's zero.
    messages = read_chat(history, default_role="developer").messages
    return with_normal_results(
        [m if m.answered or m.text == m.text.strip() else replace(m, text=m.text.strip()) for m in messages]
    )
