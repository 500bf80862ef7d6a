"""One invented call as each platform tells it. `test_reading.py` checks these against the makers' own types."""

import hashlib
import hmac
import json
import time
from datetime import UTC, datetime

SECRETS = {
    "AFTERCALL_API_TOKEN": "api-token",
    "AFTERCALL_INGEST_TOKEN": "ingest-token",
    "AFTERCALL_RETELL_WEBHOOK_SECRET": "retell-secret",
    "AFTERCALL_ELEVENLABS_WEBHOOK_SECRET": "elevenlabs-secret",
}
GREETING, REQUEST, REPLY = "Bakery, good morning.", "One rye loaf, please.", "The order form is down."
CALLER, HIDDEN = "+12025550188", "hidden-crm-value"
VARIABLES = {
    "shop": "north",
    "regular": True,
    "crmToken": HIDDEN,
    "contact": "202-555-0188",
    "basket": {"n": 1},
    "x": None,
}


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def vapi(id, start, says=REQUEST, **more):
    def spoken(role, message, begins, ends):
        times = {"time": (start + begins) * 1000, "endTime": (start + ends) * 1000, "secondsFromStart": begins}
        return {"role": role, "message": message, **times}

    at = {"time": (start + 6) * 1000, "secondsFromStart": 6}
    order = {"id": "t1", "type": "function", "function": {"name": "order", "arguments": '{"loaf": "rye"}'}}
    messages = [
        {"role": "system", "message": f"Take orders. The CRM key is {HIDDEN}.", "time": 0, "secondsFromStart": 0},
        spoken("bot", GREETING, 1, 4),
        spoken("user", f"{says} ", 3, 5),
        {"role": "tool_calls", "message": "", "toolCalls": [order], **at},
        {"role": "tool_call_result", "toolCallId": "t1", "name": "order", "result": "No result returned.", **at},
        spoken("bot", REPLY, 7, 9),
    ]
    latencies = {"turnLatencies": [{"turnLatency": 900, "modelLatency": 400}]}
    return {
        "id": id,
        "orgId": "org",
        "type": "inboundPhoneCall",
        "status": "ended",
        "createdAt": iso(start),
        "updatedAt": iso(start + 30),
        "startedAt": iso(start),
        "endedAt": iso(start + 30),
        "endedReason": "customer-ended-call",
        "assistantId": "bakery-vapi",
        "assistantVersion": "2",
        "assistantOverrides": {"variableValues": VARIABLES},
        "customer": {"number": CALLER},
        "cost": 0.05,
        "monitor": {"controlUrl": f"https://calls.example.com/{HIDDEN}"},
        "analysis": {"successEvaluation": "false", "structuredData": {"loaf": "rye"}},
        "artifact": {
            "messages": messages,
            "performanceMetrics": latencies,
            "recordingUrl": "https://example.com/a.wav",
        },
        **more,
    }


def retell(id, start, says=REQUEST, **more):
    def spoken(role, content, begins, ends):
        return {"role": role, "content": content, "words": [{"word": content, "start": begins, "end": ends}]}

    return {
        "call_id": id,
        "call_type": "phone_call",
        "call_status": "ended",
        "agent_id": "bakery-retell",
        "agent_version": 2,
        "direction": "inbound",
        "from_number": CALLER,
        "to_number": "+12025550100",
        "start_timestamp": int(start * 1000),
        "end_timestamp": int((start + 30) * 1000),
        "disconnection_reason": "user_hangup",
        "access_token": HIDDEN,
        "retell_llm_dynamic_variables": {
            **VARIABLES,
            "regular": "true",
            "basket": "",
            "x": "",
            "twilio-callsid": "CA1",
        },
        "transcript_with_tool_calls": [
            spoken("agent", GREETING, 1, 4),
            spoken("user", f"{says} ", 3, 5),
            {"role": "tool_call_invocation", "tool_call_id": "t1", "name": "order", "arguments": '{"loaf": "rye"}'},
            {"role": "dtmf", "digit": "1"},
            {"role": "tool_call_result", "tool_call_id": "t1", "content": "No result returned.", "successful": False},
            spoken("agent", REPLY, 7, 9),
        ],
        "latency": {"e2e": {"values": [900]}, "llm": {"values": [400]}},
        "call_cost": {
            "combined_cost": 5,
            "product_costs": [],
            "total_duration_seconds": 30,
            "total_duration_unit_price": 1,
        },
        "call_analysis": {"call_successful": False, "custom_analysis_data": {"loaf": "rye"}},
        "recording_url": "https://example.com/a.wav",
        **more,
    }


def elevenlabs(id, start, says=REQUEST, **more):
    tool = {"type": "webhook", "request_id": "t1", "tool_name": "order", "tool_has_been_called": True}
    failure = {"result_value": "No result returned.", "is_error": True}
    metrics = {
        "convai_ttf_audio_since_silence": {"elapsed_time": 0.9},
        "convai_llm_service_ttfb": {"elapsed_time": 0.4},
    }
    numbers = {"phone_number_id": "p", "agent_number": "+12025550100", "external_number": CALLER}
    collected = {"loaf": {"data_collection_id": "loaf", "value": "rye", "rationale": "It was said."}}
    return {
        "conversation_id": id,
        "agent_id": "bakery-elevenlabs",
        "version_id": "2",
        "status": "done",
        **dict.fromkeys(("has_audio", "has_user_audio", "has_response_audio", "has_auxiliary_audio"), False),
        "transcript": [
            {"role": "agent", "message": GREETING, "time_in_call_secs": 1, "interrupted": True},
            {"role": "user", "message": "...", "time_in_call_secs": 2},
            {"role": "user", "message": f"{says} ", "time_in_call_secs": 3},
            {"role": "agent", "time_in_call_secs": 6, "tool_calls": [tool | {"params_as_json": '{"loaf": "rye"}'}]},
            {"role": "agent", "time_in_call_secs": 6, "tool_results": [tool | failure]},
            {
                "role": "agent",
                "message": REPLY,
                "time_in_call_secs": 7,
                "conversation_turn_metrics": {"metrics": metrics},
            },
        ],
        "metadata": {
            "start_time_unix_secs": int(start),
            "call_duration_secs": 30,
            "cost": 300,
            "cost_fiat": 0.05,
            "termination_reason": "Call ended by remote party",
            "phone_call": {"type": "twilio", "direction": "inbound", "stream_sid": "s", "call_sid": "c", **numbers},
        },
        "analysis": {"call_successful": "failure", "transcript_summary": "", "data_collection_results": collected},
        "conversation_initiation_client_data": {
            "dynamic_variables": {**VARIABLES, "basket": None, "system__caller_id": CALLER, "secret__key": HIDDEN}
        },
        **more,
    }


RECORDS = {"vapi": vapi, "retell": retell, "elevenlabs": elevenlabs}


def event(platform, record):
    """The webhook's body. Vapi's `call` is as it was before the call began."""
    outcome = ("artifact", "analysis", "cost", "startedAt", "endedAt", "endedReason")
    before = {key: value for key, value in record.items() if key not in outcome} | {"status": "queued", "cost": 0}
    return {
        "vapi": {"message": {"type": "end-of-call-report", "call": before, **{k: record.get(k) for k in outcome}}},
        "retell": {"event": "call_analyzed", "call": record, "event_timestamp": 1_790_000_000_000},
        "elevenlabs": {"type": "post_call_transcription", "data": record, "event_timestamp": 1_790_000_000},
    }[platform]


def credentials(platform, body, age=0, secrets=SECRETS):
    """ElevenLabs' SDK cannot sign, so a test has it verify what is signed here."""
    at = int(time.time() - age)
    digest = hmac.new(secrets["AFTERCALL_ELEVENLABS_WEBHOOK_SECRET"].encode(), b"%d.%b" % (at, body), hashlib.sha256)
    if platform == "retell":
        from retell.lib.webhook_auth import symmetric  # It loads the whole SDK, which takes a second.

        return {
            "X-Retell-Signature": symmetric["sign"](
                body.decode(), secrets["AFTERCALL_RETELL_WEBHOOK_SECRET"], at * 1000
            )
        }
    if platform == "elevenlabs":
        return {"ElevenLabs-Signature": f"t={at},v0={digest.hexdigest()}"}
    return {"X-Vapi-Secret": secrets["AFTERCALL_INGEST_TOKEN"]}


def post(server, platform, body, headers=None, **signing):
    body = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
    headers = credentials(platform, body, **signing) if headers is None else headers
    return server.http(
        f"/v1/webhooks/{platform}", body, {"Authorization": "", "Content-Type": "application/json", **headers}
    )
