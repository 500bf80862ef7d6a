WORDS = {
    "participant_disconnected": "CALLER_HUNG_UP",
    "user_initiated": "AGENT_HUNG_UP",
    "job_shutdown": "UNKNOWN",
    "customer-did-not-answer": "NOT_REACHED",
    "twilio-failed-to-connect-call": "NOT_REACHED",
    "Voicemail": "NOT_REACHED",
    "pipeline-error-openai-llm-failed": "ERROR",
    "call_transfer": "TRANSFERRED",
    "transfer_cancelled": "UNKNOWN",
    "error_user_not_joined": "NOT_REACHED",
    "end_call tool was called.": "AGENT_HUNG_UP",
    "Client disconnected: 1000": "CALLER_HUNG_UP",
    "Client disconnected: 1006": "UNKNOWN",
    "Ending conversation after 60 seconds of silence.": "TIMED_OUT",
    "": "UNKNOWN",
}
# The caller speaks over the greeting, so the silence starts when the greeting ends.
TIMED = [
    {"role": "assistant", "content": "Hello, how can I help?", "start_ms": 0, "end_ms": 5000},
    {"role": "user", "content": "A refund.", "start_ms": 1000, "end_ms": 2000},
    {"role": "assistant", "content": "Done.", "start_ms": 7500, "end_ms": 9000}
    | {"latency_ms": 900, "stages_ms": {"model": 400}},
]
