"""Retell's calls and chats."""

import re
from collections.abc import AsyncIterator, Iterator
from datetime import datetime, timedelta
from urllib.parse import quote

from aftercall.frameworks.platforms import reporting
from aftercall.frameworks.platforms.platform import Api, Listed, Platform, Refusal, Signing
from aftercall.frameworks.values import Fields, fields, first, items, moment, number, text
from aftercall.schema.calls.report import MAX_COST_USD
from aftercall.schema.errors import Unavailable
from aftercall.schema.times import now

_PAGE_CALLS = 100
_EVENTS = ("call_ended", "call_analyzed", "chat_ended", "chat_analyzed")
_ROLES = {"agent": "assistant", "user": "user"}
_STAGES = {"reply": "e2e", "transcription": "asr", "model": "llm", "speech": "tts"}
_ADDED_BY_RETELL = ("twilio-", "lk-")
# Privacy settings may leave only a later one.
_TRANSCRIPTS = (
    "transcript_with_tool_calls",
    "message_with_tool_calls",
    "scrubbed_transcript_with_tool_calls",
    "transcript_object",
)
_TIME_TO_ANALYSE = timedelta(minutes=2)


def _record_in(body: Fields) -> Fields | None:
    if body.get("event") not in _EVENTS:
        return None
    return fields(first(body, "call", "chat")) | {"event_timestamp": body.get("event_timestamp")}


def _has_ended(call: Fields) -> bool:
    return first(call, "call_status", "chat_status") not in ("registered", "ongoing")


def _to_report(call: Fields) -> Fields:
    analysis, latency = fields(first(call, "call_analysis", "chat_analysis")), fields(call.get("latency"))
    variables = fields(call.get("retell_llm_dynamic_variables")) | fields(call.get("metadata"))
    cents = number(fields(first(call, "call_cost", "chat_cost")).get("combined_cost"), 100 * MAX_COST_USD)
    started_at = moment(call.get("start_timestamp")) or moment(call.get("event_timestamp"))
    transcript = next(filter(None, (items(call.get(key)) for key in _TRANSCRIPTS)), [])
    return reporting.report(
        id=text(first(call, "call_id", "chat_id")),
        agent_id=text(call.get("agent_id")) or "retell",
        agent_name=text(call.get("agent_name")),
        framework="retell",
        prompt_version=text(first(call, "agent_version", "version")),
        started_at=started_at,
        ended_at=moment(call.get("end_timestamp")) or started_at,
        messages=reporting.with_interruptions([*_messages(transcript)]),
        latencies_ms={
            name: reporting.waits(items(fields(latency.get(key)).get("values"))) for name, key in _STAGES.items()
        },
        close_reason=text(call.get("disconnection_reason")),
        cost_usd=None if cents is None else cents / 100,
        direction=call.get("direction"),
        variables={key: value for key, value in variables.items() if not key.startswith(_ADDED_BY_RETELL)},
        phone_numbers=[call.get("from_number"), call.get("to_number")],
        recording_url=call.get("recording_url") or call.get("scrubbed_recording_url"),
        evaluations=[
            *reporting.evaluation("success", first(analysis, "call_successful", "chat_successful")),
            *reporting.evaluation("sentiment", analysis.get("user_sentiment")),
            *reporting.evaluation("summary", first(analysis, "call_summary", "chat_summary")),
            *reporting.extracted(analysis.get("custom_analysis_data")),
        ],
    )


def _messages(entries: list[object]) -> Iterator[Fields]:
    for entry in map(fields, entries):
        role, id = text(entry.get("role")), entry.get("tool_call_id")
        if role in _ROLES:
            words = [*map(fields, items(entry.get("words")))] or [{}]
            yield from reporting.spoken(_ROLES[role], entry.get("content"), words[0].get("start"), words[-1].get("end"))
        elif role == "tool_call_invocation":
            yield reporting.tool_call(id, entry.get("name"), entry.get("arguments"))
        elif role == "tool_call_result":
            yield reporting.tool_result(id, entry.get("content"), failed=entry.get("successful") is False)


async def _history(api: Api, since: datetime) -> AsyncIterator[list[Listed]]:
    async for page in _list(api, "call", "/v2/get-call", "start_timestamp", since):
        yield page
    try:
        # A chat can last for days, so it is found by its end.
        async for page in _list(api, "chat", "/get-chat", "end_timestamp", since):
            yield page
    except Refusal as refusal:
        if refusal.status not in (403, 404):  # a key may be for calls alone
            raise


async def _list(api: Api, kind: str, record_path: str, time_field: str, since: datetime) -> AsyncIterator[list[Listed]]:
    recent = {time_field: {"type": "number", "op": "ge", "value": int(since.timestamp() * 1000)}}
    request: Fields = {"limit": _PAGE_CALLS, "sort_order": "descending", "filter_criteria": recent}
    while True:
        page = fields(await api.ask(f"/v3/list-{kind}s", body=request))
        if not isinstance(page.get("items"), list):
            raise Unavailable(f"Retell's answer is not a list of {kind}s.")
        found = ((text(call.get(f"{kind}_id")), call) for call in map(fields, page["items"]) if _is_settled(call))
        yield [Listed(id, moment(call.get(time_field)), f"{record_path}/{quote(id, safe='')}") for id, call in found]
        if not page.get("has_more") or page.get("pagination_key") in (None, request.get("pagination_key")):
            return
        request = request | {"pagination_key": page["pagination_key"]}


def _is_settled(call: Fields) -> bool:
    """A call is fetched once, so its analysis gets a moment to arrive."""
    ended_at, is_analysed = moment(call.get("end_timestamp")), first(call, "call_analysis", "chat_analysis")
    return _has_ended(call) and bool(is_analysed or not ended_at or ended_at < now() - _TIME_TO_ANALYSE)


PLATFORM = Platform(
    name="retell",
    title="Retell",
    signing=Signing(
        header="X-Retell-Signature",
        form=re.compile(r"v=(?P<time>\d{1,16}),\s*d=(?P<digest>\w+)"),
        tolerance=timedelta(minutes=5),
        after_body="{}",
    ),
    record_in=_record_in,
    is_record=lambda call: call.keys() >= {"call_id", "call_status"} or call.keys() >= {"chat_id", "chat_status"},
    has_ended=_has_ended,
    to_report=_to_report,
    history=_history,
)
