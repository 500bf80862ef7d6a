"""Session reports in plain JSON: reading them, and writing a conversation back as one."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import ValidationError

from aftercall.frameworks.chat_formats import SPEAKERS, read_result, read_text
from aftercall.frameworks.messages import Message, pair_results, tool_call, tool_result
from aftercall.frameworks.reading import UNKNOWN_AGENT, Reading
from aftercall.frameworks.values import parse
from aftercall.schema.conversation import Conversation, Role, Turn
from aftercall.schema.evidence import Evidence, ReportKind
from aftercall.schema.report import ChatMessage, FunctionCall, SessionReport, ToolCall
from aftercall.schema.reported_verdicts import ReportedGoalVerdict, ReportedMonitorVerdict
from aftercall.schema.tags import parse_tags
from aftercall.schema.times import plausible

FRAMEWORK = "report"


def read_reports(evidence: Evidence) -> list[Reading]:
    """The winner comes first: of those with a transcript, the one that ended last, then the longest."""
    reports = dict(_parse(evidence))
    readings = {body: _read(report) for body, report in reports.items()}

    def rank(body: str) -> tuple[bool, datetime, int, int, str]:
        messages, ended_at = readings[body].messages, reports[body].ended_at
        if not (ended_at and plausible(ended_at, evidence.last_received_at)):
            ended_at = evidence.first_received_at
        return bool(messages), ended_at, len(messages), len(body), body

    return [readings[body] for body in sorted(readings, key=rank, reverse=True)]


def _parse(evidence: Evidence) -> Iterator[tuple[str, SessionReport]]:
    for report in evidence.reports:
        if report.kind is ReportKind.SESSION:
            try:
                yield report.body, SessionReport.model_validate(parse(report.body))
            except ValidationError:
                continue


def _read(report: SessionReport) -> Reading:
    prompts = (read_text(message.content) for message in report.messages if message.role in ("system", "developer"))
    return Reading(
        framework=report.framework or FRAMEWORK,
        agent_id=report.agent_id,
        agent_name=report.agent_name,
        account_ids=[report.account_id] if report.account_id else [],
        tags=report.tags,
        goals=report.goals,
        prompt_versions=frozenset([report.prompt_version] if report.prompt_version else []),
        version_derived=report.version_derived,
        versions_mixed=report.versions_mixed,
        system_prompt=next(filter(None, prompts), ""),
        messages=pair_results([part for message in report.messages for part in _read_message(message)]),
        starts=[report.started_at],
        ends=[report.ended_at],
        evaluations=report.evaluations,
        input_tokens=report.input_tokens,
        output_tokens=report.output_tokens,
        close_reason=report.close_reason,
        simulated=report.simulated,
        fault=report.fault,
        verdicts=[*report.goal_verdicts, *report.monitor_verdicts],
    )


def _read_message(message: ChatMessage) -> Iterator[Message]:
    """A report has one copy of each message, so its text is kept to the letter."""
    if message.role in ("tool", "function"):
        result = message.content if isinstance(message.content, str) else read_result(message.content)
        yield tool_result(message.tool_call_id, message.name, result, failed=message.is_error)
    elif role := SPEAKERS.get(message.role):
        if (words := read_text(message.content) or message.refusal).strip():
            yield Message(role, words, interrupted=message.interrupted, latency_ms=message.latency_ms)
        for call in message.tool_calls:
            yield tool_call(call.id, call.function.name, call.function.arguments)
        if message.function_call:
            yield tool_call("", message.function_call.name, message.function_call.arguments)


def to_report(conversation: Conversation) -> SessionReport:
    """The report from which `rebuild` gives this conversation back."""
    prompt = conversation.system_prompt
    messages = [ChatMessage(role="system", content=prompt)] if prompt else []
    for number, turn in enumerate(conversation.turns, start=1):
        messages += _write_turn(turn, call_id=f"call_{number}")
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
        messages=tuple(messages),
        evaluations=conversation.evaluations,
        input_tokens=conversation.input_tokens,
        output_tokens=conversation.output_tokens,
        close_reason=conversation.close_reason,
        simulated=conversation.simulated,
        framework=conversation.framework,
        version_derived=conversation.version_derived,
        versions_mixed=not conversation.prompt_version and bool(prompt.strip() or tags.prompt_versions),
        fault=conversation.fault,
        goals=tuple(goal for goal in conversation.goals if goal not in tags.goals),
        goal_verdicts=[*map(ReportedGoalVerdict.of, conversation.goal_verdicts)],
        monitor_verdicts=[*map(ReportedMonitorVerdict.of, conversation.monitor_verdicts)],
    )


def _write_turn(turn: Turn, call_id: str) -> list[ChatMessage]:
    if turn.role is Role.TOOL:
        call = ToolCall(id=call_id, function=FunctionCall(name=turn.tool_name, arguments=turn.tool_arguments))
        return [
            ChatMessage(role="assistant", tool_calls=(call,)),
            ChatMessage(role="tool", tool_call_id=call_id, content=turn.text, is_error=turn.tool_failed),
        ]
    return [
        ChatMessage(
            role="user" if turn.role is Role.USER else "assistant",
            content=turn.text,
            interrupted=turn.interrupted,
            latency_ms=turn.latency_ms,
        )
    ]
