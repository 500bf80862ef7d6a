"""Session reports in plain JSON: reading them, and writing a conversation back as one."""

from bisect import bisect_left
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from aftercall.frameworks.formats import is_message, is_request, read_chat
from aftercall.frameworks.gaps import Gap, is_raw
from aftercall.frameworks.messages import TOOL, USER, Transcript, speech
from aftercall.frameworks.metrics.cost import ModelUse
from aftercall.frameworks.reading import UNKNOWN_AGENT, Reading
from aftercall.frameworks.values import parse
from aftercall.schema.calls.conversation import Conversation, Turn
from aftercall.schema.calls.dimensions import MAX_DIMENSIONS, MAX_KEY_LENGTH, MAX_VALUE_LENGTH
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.evidence import Evidence, ReportKind
from aftercall.schema.calls.outcomes import Outcome
from aftercall.schema.calls.report import ChatMessage, ReportedOutcome, SessionReport
from aftercall.schema.calls.reported_verdicts import ReportedGoalVerdict, ReportedMonitorVerdict
from aftercall.schema.calls.tags import parse_tags
from aftercall.schema.calls.timing import Latency, Stage
from aftercall.schema.times import plausible

FRAMEWORK = "report"

_TRANSCRIPT_KEYS = ("transcript", "conversation", "conversations", "history", "chat_history", "turns", "dialogue")
_UNREADABLE = (
    "Should be a chat message, with a 'role' such as 'user', 'assistant', 'system' or 'tool', its words in 'content', "
    "and a name for each tool call"
)


def validate_report(document: Any) -> SessionReport:
    """For a report on its way in. Raises `ValidationError` also when words in it would be lost."""
    report = SessionReport.model_validate(document)
    _check_metadata(report.metadata)
    if not report.messages:
        for key, value in document.items():
            if key not in SessionReport.model_fields and _holds_a_transcript(key, value):
                raise _mistake((key[:100],), "Should be named 'messages', and be a list of chat messages")

    def has_unreadable(count: int) -> bool:
        return _read_messages(report.messages[:count]).gap is Gap.UNREADABLE

    if has_unreadable(len(report.messages)):
        # A message is read in the light of those before it, so the culprit is found by halving.
        index = bisect_left(range(1, len(report.messages)), True, key=has_unreadable)
        field = () if is_message(report.messages[index]) else ("role",)
        raise _mistake(("messages", index, *field), _UNREADABLE)
    return report


def _check_metadata(metadata: dict[str, str]) -> None:
    """This is checked only on the way in, since masking may make a stored value longer."""
    if len(metadata) > MAX_DIMENSIONS:
        raise _mistake(("metadata",), f"Should have at most {MAX_DIMENSIONS} values")
    for key, value in metadata.items():
        if not 0 < len(key) <= MAX_KEY_LENGTH:
            raise _mistake(("metadata",), f"Should have keys of 1 to {MAX_KEY_LENGTH} characters")
        if len(value) > MAX_VALUE_LENGTH:
            raise _mistake(("metadata", key), f"Should have at most {MAX_VALUE_LENGTH:,} characters")


def _mistake(where: tuple[str | int, ...], why: str) -> ValidationError:
    error = InitErrorDetails(type=PydanticCustomError("unread", "{why}", {"why": why}), loc=where, input=None)
    return ValidationError.from_exception_data(SessionReport.__name__, [error])


def _holds_a_transcript(key: str, value: object) -> bool:
    is_long = isinstance(value, list) or (isinstance(value, str) and " " in value.strip())
    return is_request(value) or (key.lower() in (*_TRANSCRIPT_KEYS, "messages") and is_long and bool(value))


def _read_messages(messages: tuple[ChatMessage, ...]) -> Transcript:
    return read_chat(list(messages), default_role="")


def read_reports(evidence: Evidence) -> list[Reading]:
    """The winner comes first: of those with a transcript, the one that ended last, then the longest."""
    reports = _parse(evidence)
    readings = {body: _read(report) for body, report in reports.items()}
    if len(readings) < 2:
        return [*readings.values()]

    def rank(body: str) -> tuple[bool, datetime, int, int, str]:
        messages, ended_at = readings[body].messages, reports[body].ended_at
        if not (ended_at and plausible(ended_at, evidence.last_received_at)):
            ended_at = evidence.first_received_at
        return bool(messages), ended_at, len(messages), len(body), body

    return [readings[body] for body in sorted(readings, key=rank, reverse=True)]


def _parse(evidence: Evidence) -> dict[str, SessionReport]:
    """The valid session reports, keyed by their bodies."""
    reports = {}
    for report in evidence.reports:
        if report.kind is ReportKind.SESSION:
            try:
                reports[report.body] = SessionReport.model_validate(parse(report.body))
            except ValidationError:
                continue
    return reports


def _read(report: SessionReport) -> Reading:
    chat = _read_messages(report.messages)
    messages = chat.messages
    gap = chat.gap or (Gap.RAW if any(map(is_raw, speech(messages))) else None)
    # A call that comes with verdicts was judged as it stands, and keeps them.
    was_judged = report.goal_verdicts or report.monitor_verdicts
    requests = report.model and len([message for message in messages if message.role is not USER])
    return Reading(
        framework=report.framework or FRAMEWORK,
        agent_id=report.agent_id,
        agent_name=report.agent_name,
        account_ids=[report.account_id] if report.account_id else [],
        tags=report.tags,
        metadata=[*report.metadata.items()],
        goals=report.goals,
        prompt_versions=frozenset([report.prompt_version] if report.prompt_version else []),
        version_derived=report.version_derived,
        versions_mixed=report.versions_mixed,
        system_prompt=chat.system_prompt,
        messages=messages,
        starts=[report.started_at],
        ends=[report.ended_at],
        evaluations=report.evaluations,
        outcomes=[Outcome(one.name, one.value, one.at) for one in report.outcomes],
        input_tokens=report.input_tokens,
        output_tokens=report.output_tokens,
        model=report.model,
        cost_usd=report.cost_usd,
        model_uses=[ModelUse(report.model, report.input_tokens, report.output_tokens, {}, requests or 1)]
        if report.model
        else (),
        latencies=[Latency(Stage(name.upper()), ms) for name, waits in report.latencies_ms.items() for ms in waits],
        recording_start=report.recording_start_ms,
        close_reason=report.close_reason,
        end_reason=None if report.end_reason is EndReason.UNKNOWN else report.end_reason,
        simulated=report.simulated,
        recording_url=report.recording_url,
        content_hint=report.content_hint or (gap.hint() if gap and not was_judged else ""),
        fault=report.fault,
        verdicts=[*report.goal_verdicts, *report.monitor_verdicts],
    )


def to_report(conversation: Conversation) -> SessionReport:
    """The report from which `rebuild` gives this conversation back."""
    prompt = conversation.system_prompt
    messages = [ChatMessage(role="system", content=prompt)] if prompt else []
    timings, other_latencies = _write_timings(conversation)
    for number, turn in enumerate(conversation.turns, start=1):
        messages += _write_turn(turn, call_id=f"call_{number}")
        messages[-1].update(timings.get(number, {}))
    tags = parse_tags(conversation.tags)
    return SessionReport(
        id=conversation.id,
        agent_id=conversation.agent_id or UNKNOWN_AGENT,
        agent_name=conversation.agent_name,
        account_id=conversation.account_id,
        prompt_version=conversation.prompt_version,
        started_at=conversation.started_at,
        ended_at=conversation.ended_at,
        tags=conversation.tags,
        metadata=dict(conversation.dimensions),
        messages=tuple(messages),
        evaluations=conversation.evaluations,
        input_tokens=conversation.input_tokens,
        output_tokens=conversation.output_tokens,
        cost_usd=conversation.cost_usd,
        latencies_ms={name: tuple(waits) for name, waits in other_latencies.items()},
        recording_start_ms=conversation.recording_start_ms,
        close_reason=conversation.close_reason,
        end_reason=conversation.end_reason,
        simulated=conversation.simulated,
        recording_url=conversation.recording_url,
        framework=conversation.framework,
        version_derived=conversation.version_derived,
        versions_mixed=not conversation.prompt_version and bool(prompt.strip() or tags.prompt_versions),
        fault=conversation.fault,
        content_hint=conversation.content_hint,
        goals=tuple(goal for goal in conversation.goals if goal not in tags.goals),
        outcomes=tuple(ReportedOutcome(name=one.name, value=one.value, at=one.at) for one in conversation.outcomes),
        goal_verdicts=tuple(map(ReportedGoalVerdict.of, conversation.goal_verdicts)),
        monitor_verdicts=tuple(map(ReportedMonitorVerdict.of, conversation.monitor_verdicts)),
    )


def _write_timings(conversation: Conversation) -> tuple[dict[int, Any], dict[str, list[float]]]:
    """What each turn's message gains, and the latencies that belong to none."""
    timings: dict[int, Any] = {}
    others: dict[str, list[float]] = {}
    for time in conversation.turn_times:
        timings[time.turn] = {"start_ms": time.start_ms} | ({} if time.end_ms is None else {"end_ms": time.end_ms})
    for latency in conversation.latencies:
        if latency.turn:
            timings.setdefault(latency.turn, {}).setdefault("stages_ms", {})[latency.stage.lower()] = latency.ms
        else:
            others.setdefault(latency.stage.lower(), []).append(latency.ms)
    return timings, others


def _write_turn(turn: Turn, call_id: str) -> list[ChatMessage]:
    if turn.role is TOOL:
        call = {"id": call_id, "function": {"name": turn.tool_name, "arguments": turn.tool_arguments}}
        result = ChatMessage(role="tool", tool_call_id=call_id, content=turn.text)
        if turn.tool_failed:
            result["is_error"] = True
        return [ChatMessage(role="assistant", tool_calls=[call]), result]
    message = ChatMessage(role="user" if turn.role is USER else "assistant", content=turn.text)
    if turn.interrupted:
        message["interrupted"] = True
    if turn.latency_ms is not None:
        message["latency_ms"] = turn.latency_ms
    return [message]
