"""Vapi."""

import re
from collections.abc import AsyncIterator, Iterator
from datetime import datetime, timedelta
from urllib.parse import quote

from aftercall.frameworks.platforms import reporting
from aftercall.frameworks.platforms.platform import Api, Listed, Platform, Refusal
from aftercall.frameworks.values import Fields, fields, first, items, moment, number, text, token_count
from aftercall.schema.calls.report import MAX_COST_USD
from aftercall.schema.errors import Unavailable
from aftercall.schema.times import now

_PAGE_CALLS = 100  # each is a whole record
_USUAL_RETENTION_DAYS = 14
_ROLES = {"system": "system", "bot": "assistant", "assistant": "assistant", "user": "user"}
_DIRECTIONS = {"inboundPhoneCall": "inbound", "outboundPhoneCall": "outbound"}
_STAGES = {
    "reply": "turnLatency",
    "end_of_turn": "endpointingLatency",
    "transcription": "transcriberLatency",
    "model": "modelLatency",
    "speech": "voiceLatency",
}
# Vapi has no flag for a tool that failed.
_FAILED_RESULTS = ("No result returned", "Your server rejected")


def _record_in(body: Fields) -> Fields | None:
    """The webhook's `call` is as it was before the call began, so what the message says outranks it."""
    message = fields(body.get("message"))
    if message.get("type") != "end-of-call-report":
        return None
    call, stated = fields(message.get("call")), {key: value for key, value in message.items() if value is not None}
    own = {"id": call.get("id"), "orgId": call.get("orgId"), "type": call.get("type"), "cost": message.get("cost")}
    return call | stated | own | {"status": "ended"}


def _has_ended(call: Fields) -> bool:
    return call.get("status") == "ended" or bool(call.get("endedReason"))


def _to_report(call: Fields) -> Fields:
    artifact, analysis, assistant, costs = (
        fields(call.get(key)) for key in ("artifact", "analysis", "assistant", "costBreakdown")
    )
    turns = [*map(fields, items(fields(artifact.get("performanceMetrics")).get("turnLatencies")))]
    started_at = moment(call.get("startedAt")) or moment(call.get("createdAt"))
    outputs = map(fields, fields(artifact.get("structuredOutputs")).values())
    return reporting.report(
        id=text(call.get("id")),
        # An assistant that is made for one call has no id.
        agent_id=text(first(call, "assistantId", "squadId", "workflowId") or assistant.get("name")) or "vapi",
        agent_name=text(assistant.get("name")),
        framework="vapi",
        prompt_version=text(call.get("assistantVersion")),
        model=text(fields(assistant.get("model")).get("model")),
        started_at=started_at,
        ended_at=moment(call.get("endedAt")) or started_at,
        messages=reporting.with_interruptions([*_messages(items(artifact.get("messages") or call.get("messages")))]),
        latencies_ms={stage: reporting.waits(turn.get(key) for turn in turns) for stage, key in _STAGES.items()},
        close_reason=text(call.get("endedReason")),
        cost_usd=number(call.get("cost"), MAX_COST_USD),
        input_tokens=token_count(costs.get("llmPromptTokens")),
        output_tokens=token_count(costs.get("llmCompletionTokens")),
        direction=_DIRECTIONS.get(text(call.get("type"))),
        variables=fields(fields(call.get("assistantOverrides")).get("variableValues")) | fields(call.get("metadata")),
        phone_numbers=[fields(call.get("customer")).get("number")],
        recording_url=artifact.get("recordingUrl") or call.get("recordingUrl"),
        evaluations=[
            *reporting.evaluation("success", analysis.get("successEvaluation")),
            *reporting.evaluation("summary", analysis.get("summary")),
            *reporting.extracted(analysis.get("structuredData")),
            *reporting.extracted({text(output.get("name")): output.get("result") for output in outputs}),
        ],
    )


def _messages(entries: list[object]) -> Iterator[Fields]:
    for entry in map(fields, entries):
        role, start = text(entry.get("role")), entry.get("secondsFromStart")
        if role == "system":
            yield from reporting.spoken(role, entry.get("message"))
        elif role in _ROLES:
            yield from reporting.spoken(_ROLES[role], entry.get("message"), start, _end(entry))
        elif role == "tool_call_result":
            result, error = entry.get("result"), entry.get("error")
            failed = bool(error) or text(result).startswith(_FAILED_RESULTS)
            yield reporting.tool_result(entry.get("toolCallId"), result or error, failed=failed)
        for call in map(fields, items(entry.get("toolCalls"))):
            function = fields(call.get("function"))
            yield reporting.tool_call(call.get("id"), function.get("name"), function.get("arguments"))


def _end(entry: Fields) -> float | None:
    """`duration` is often less than the time between an entry's start and its end."""
    begun, ended, start = moment(entry.get("time")), moment(entry.get("endTime")), entry.get("secondsFromStart")
    return start + (ended - begun).total_seconds() if begun and ended and isinstance(start, int | float) else None


async def _history(api: Api, since: datetime) -> AsyncIterator[list[Listed]]:
    """Newest first. Each page starts at the time where the last one ended, so it repeats the calls of that instant."""
    bound: dict[str, str] = {}
    seen: set[str] = set()
    while True:
        try:
            page = await api.ask("/call", {"limit": _PAGE_CALLS, "createdAtGe": _spell(since), **bound})
        except Refusal as refusal:
            since = _within_retention(refusal, since, api)
            continue
        if not isinstance(page, list):
            raise Unavailable("Vapi's answer is not a list of calls.")
        calls = [(call, at) for call in map(fields, page) if (at := moment(call.get("createdAt"))) and at >= since]
        new = [(id, call, at) for call, at in calls if (id := text(call.get("id"))) not in seen]
        if not new and (len(calls) < _PAGE_CALLS or "createdAtLt" in bound):
            return
        yield [Listed(id, at, f"/call/{quote(id, safe='')}", call) for id, call, at in new if _has_ended(call)]
        seen.update(id for id, _, _ in new)
        if not new:
            api.warn(f"Over {_PAGE_CALLS} Vapi calls were made in one instant, and some may not have been listed.")
        bound = {"createdAtLe" if new else "createdAtLt": _spell(min(at for _, at in calls))}


def _within_retention(refusal: Refusal, since: datetime, api: Api) -> datetime:
    stated = re.search(r"(\d{1,4}) days", str(refusal))
    days = int(stated[1]) if stated else _USUAL_RETENTION_DAYS
    # The margin lets a long listing finish before the window has moved past its start.
    oldest = now() - timedelta(days=days) + timedelta(minutes=30)
    if "retention window" not in str(refusal) or oldest - since < timedelta(minutes=1):
        raise refusal
    api.warn(f"Vapi keeps {days} days of calls on this plan, so older ones cannot be fetched.")
    return oldest


def _spell(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


PLATFORM = Platform(
    name="vapi",
    title="Vapi",
    token_header="X-Vapi-Secret",
    record_in=_record_in,
    is_record=lambda call: call.keys() >= {"id", "orgId"},
    has_ended=_has_ended,
    to_report=_to_report,
    history=_history,
)
