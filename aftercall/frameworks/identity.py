"""How telemetry names its call and marks the end. The receiver applies these tables to whole columns."""

# Attributes that name the call, on a span, a log record, its scope or its resource. The first one present wins.
# Where spans of one trace name different calls, those named by the lowest rank own the trace.
SESSION_ID_RANKS = {
    "room_id": 0,  # the only id on every part of LiveKit's upload
    "session.id": 1,
    "conversation.id": 1,
    "traceloop.association.properties.session_id": 1,
    "langfuse.session.id": 1,
    "ai.settings.context.sessionId": 1,
    "ai.telemetry.metadata.sessionId": 1,
    "langsmith.metadata.session_id": 1,
    "langsmith.metadata.thread_id": 1,
    "gen_ai.conversation.id": 2,  # pydantic-ai invents one when it is given none
}

WEAK_RANK = 2

# An application may use such a key for something else, as a hotel's agent does for its rooms.
# So it names the call only if its value has this prefix, or it comes with this other attribute.
AMBIGUOUS_IDS = {"room_id": ("RM_", "job_id")}

# Logfire puts this in place of any attribute whose key has "session" in it. As an id, it would make all calls one.
SCRUBBED = "[Scrubbed due to "

# A span with one of these attributes is a model call, so its trace is a provisional call until something names it.
MODEL_ATTRIBUTES = (
    "gen_ai.request.model",
    "gen_ai.input.messages",
    "llm.model_name",
    "llm.input_messages.0.message.role",
    "langfuse.observation.model.name",
    "mlflow.chat.tokenUsage",
    "mlflow.llm.model",
)

# (scope, span name) and (scope, log body) that arrive once the call is over.
END_SPANS = (("livekit-agents", "agent_session"), ("pipecat.turn", "conversation"))
END_LOGS = (("chat_history", "session report"),)

# Assembly reads log records from these scopes, and records that have an event name. The rest are application logs.
# The receiver files each record by these, so a change here holds for records that arrive after it.
CONVERSATION_LOG_SCOPES = ("chat_history", "evaluations")

# (scope, body) of records that repeat a report. They are read only for a call that `needs_spare_logs`.
SPARE_LOGS = ("chat_history", "chat item")

# A span or log record with this attribute set to true is masked, whatever the settings say.
REDACTION_FLAG = "lk.redaction.enabled"
