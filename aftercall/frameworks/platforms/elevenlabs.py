"""ElevenLabs' agents."""

import re
from collections.abc import AsyncIterator, Iterator
from datetime import datetime, timedelta
from urllib.parse import quote

from aftercall.frameworks.platforms import reporting
from aftercall.frameworks.platforms.platform import Api, Listed, Platform, Signing
from aftercall.frameworks.values import Fields, fields, first, items, latency_ms, moment, number, text
from aftercall.schema.calls.endings import EndReason, end_reason_of
from aftercall.schema.calls.report import MAX_COST_USD, MAX_OFFSET_MS
from aftercall.schema.errors import Unavailable

_CONVERSATIONS = "/v1/convai/conversations"
_PAGE_CALLS = 100  # the most that it allows
_ROLES = {"agent": "assistant", "user": "user"}
_STAGES = {"model": "convai_llm_service_ttfb", "speech": "convai_tts_service_ttfb"}
_WHOLE_WAIT = "convai_ttf_audio_since_silence"
_UNANSWERED = ("voicemail", "busy", "no_answer", "failed")
_SILENCE = "..."


def _record_in(body: Fields) -> Fields | None:
    data = fields(body.get("data")) | {"event_timestamp": body.get("event_timestamp")}
    if body.get("type") == "call_initiation_failure":
        # Its own metadata is the carrier's, in another shape.
        unanswered = {"direction": "outbound", "call_result": "failed"}
        metadata = {"termination_reason": data.get("failure_reason"), "phone_call": unanswered}
        return data | {"status": "failed", "metadata": metadata}
    return data | {"status": data.get("status") or "done"} if body.get("type") == "post_call_transcription" else None


def _has_ended(call: Fields) -> bool:
    return call.get("status") in ("done", "failed") or "event_timestamp" in call


def _to_report(call: Fields) -> Fields:
    metadata, analysis = fields(call.get("metadata")), fields(call.get("analysis"))
    phone, client = fields(metadata.get("phone_call")), fields(call.get("conversation_initiation_client_data"))
    variables = fields(client.get("dynamic_variables"))
    override = fields(fields(fields(client.get("conversation_config_override")).get("agent")).get("prompt"))
    started_at = moment(metadata.get("start_time_unix_secs")) or moment(call.get("event_timestamp"))
    seconds = number(metadata.get("call_duration_secs"), MAX_OFFSET_MS / 1000) or 0
    own = {"language": metadata.get("main_language"), "user_id": call.get("user_id")}
    criteria = fields(analysis.get("evaluation_criteria_results")).items()
    collected = fields(analysis.get("data_collection_results")).items()
    return reporting.report(
        id=text(call.get("conversation_id")),
        agent_id=text(call.get("agent_id")) or "elevenlabs",
        agent_name=text(call.get("agent_name")),
        framework="elevenlabs",
        prompt_version=text(call.get("version_id")),
        started_at=started_at,
        ended_at=started_at and started_at + timedelta(seconds=seconds),
        messages=[*reporting.spoken("system", override.get("prompt")), *_messages(items(call.get("transcript")))],
        close_reason=text(metadata.get("termination_reason")),
        end_reason=_end_reason(call, metadata, phone),
        cost_usd=number(metadata.get("cost_fiat"), MAX_COST_USD),  # `cost` is in credits
        direction=phone.get("direction"),
        variables=own | {key: value for key, value in variables.items() if not key.startswith("system__")},
        phone_numbers=[phone.get("external_number"), variables.get("system__caller_id")],
        evaluations=[
            *reporting.evaluation("success", analysis.get("call_successful")),
            *reporting.evaluation("summary", analysis.get("transcript_summary")),
            *(one for name, found in criteria for one in _criterion(name, fields(found))),
            *reporting.extracted({name: fields(found).get("value") for name, found in collected}),
        ],
    )


def _criterion(name: str, found: Fields) -> list[Fields]:
    return reporting.evaluation(name, found.get("result"), found.get("rationale"))


def _end_reason(call: Fields, metadata: Fields, phone: Fields) -> EndReason:
    if phone.get("call_result") in _UNANSWERED:
        return EndReason.NOT_REACHED
    if (reason := end_reason_of(text(metadata.get("termination_reason")))) is not EndReason.UNKNOWN:
        return reason
    return EndReason.ERROR if metadata.get("error") or call.get("status") == "failed" else reason


def _messages(entries: list[object]) -> Iterator[Fields]:
    for entry in map(fields, entries):
        role, said = _ROLES.get(text(entry.get("role"))), text(entry.get("message")).strip()
        if role and (role, said) != ("user", _SILENCE):
            yield from reporting.spoken(role, said, entry.get("time_in_call_secs"), **_of_a_reply(role, entry))
        for call in map(fields, items(entry.get("tool_calls"))):
            yield reporting.tool_call(call.get("request_id"), call.get("tool_name"), call.get("params_as_json"))
        for result in map(fields, items(entry.get("tool_results"))):
            value = first(result, "result_value", "result")
            yield reporting.tool_result(result.get("request_id"), value, failed=result.get("is_error") is True)


def _of_a_reply(role: str, entry: Fields) -> Fields:
    if role != "assistant":
        return {}
    metrics = fields(fields(entry.get("conversation_turn_metrics")).get("metrics"))
    waits = {name: latency_ms(fields(metric).get("elapsed_time")) for name, metric in metrics.items()}
    stages = {stage: waits.get(name) for stage, name in _STAGES.items()}
    return {"interrupted": entry.get("interrupted") is True, "latency_ms": waits.get(_WHOLE_WAIT), "stages_ms": stages}


async def _history(api: Api, since: datetime) -> AsyncIterator[list[Listed]]:
    query: dict[str, str | int] = {"page_size": _PAGE_CALLS, "call_start_after_unix": int(since.timestamp()) - 1}
    while True:
        page = fields(await api.ask(_CONVERSATIONS, query))
        if not isinstance(page.get("conversations"), list):
            raise Unavailable("ElevenLabs' answer is not a list of conversations.")
        found = ((text(c.get("conversation_id")), c) for c in map(fields, page["conversations"]) if _has_ended(c))
        yield [
            Listed(id, moment(c.get("start_time_unix_secs")), f"{_CONVERSATIONS}/{quote(id, safe='')}")
            for id, c in found
        ]
        if not page.get("has_more") or (cursor := text(page.get("next_cursor"))) in ("", query.get("cursor")):
            return
        query = query | {"cursor": cursor}


PLATFORM = Platform(
    name="elevenlabs",
    title="ElevenLabs",
    signing=Signing(
        header="ElevenLabs-Signature",
        form=re.compile(r"(?=.*\bt=(?P<time>\d{1,16}))(?=.*\bv0=(?P<digest>\w+))"),
        tolerance=timedelta(minutes=30),
        before_body="{}.",
    ),
    key_header=("xi-api-key", "{}"),
    bulky_event=re.compile(rb'\s*\{[^{\[]*"type"\s*:\s*"post_call_audio"'),
    record_in=_record_in,
    is_record=lambda call: call.keys() >= {"conversation_id", "agent_id", "status"} and "messages" not in call,
    has_ended=_has_ended,
    to_report=_to_report,
    history=_history,
)
