ALTER TABLE sessions
    ADD COLUMN IF NOT EXISTS end_reason Enum8(
        'UNKNOWN' = 0, 'CALLER_HUNG_UP' = 1, 'AGENT_HUNG_UP' = 2, 'TRANSFERRED' = 3, 'NOT_REACHED' = 4, 'TIMED_OUT' = 5, 'ERROR' = 6
    ) DEFAULT 'UNKNOWN' AFTER close_reason,
    ADD COLUMN IF NOT EXISTS cost_usd Nullable(Float64) AFTER end_reason,
    ADD COLUMN IF NOT EXISTS turn_times Array(Tuple(turn UInt32, start_ms UInt32, end_ms Nullable(UInt32))) CODEC(ZSTD(1)) AFTER cost_usd,
    ADD COLUMN IF NOT EXISTS latencies Array(Tuple(
        stage Enum8('REPLY' = 1, 'END_OF_TURN' = 2, 'TRANSCRIPTION' = 3, 'MODEL' = 4, 'SPEECH' = 5), ms Float64, turn UInt32
    )) CODEC(ZSTD(1)) AFTER turn_times,
    ADD COLUMN IF NOT EXISTS longest_silence_ms Nullable(UInt32) AFTER latencies,
    ADD COLUMN IF NOT EXISTS recording_start_ms UInt32 AFTER longest_silence_ms;

-- Stored calls get the reason that `end_reason_of` gives their client's word.
ALTER TABLE sessions UPDATE end_reason = arrayMap(word -> multiIf(
    match(word, '^(not_reached|no_?answer|unanswered|busy|voice_?mail|answering_machine|customer_(did_not_answer|busy)|.*failed_to_connect.*|.*outbound_sip_.*|sip_outbound_.*|.*misdialed|vonage_rejected|dial_.*|(voicemail|ivr)_reached|invalid_destination|user_declined|marked_as_spam|network_blocked|telephony_provider_.*|sip_routing_error|error_user_not_joined|registered_call_timeout|voicemail_detect(ed|ion_tool_was_called))$$'), 'NOT_REACHED',
    match(word, '^((call_)?(transfer|transferred|forwarded)|assistant_forwarded_call|.*hook_executed_transfer|.*returned_forwarding_phone_number|transfer_bridged|(call_was_)?transferred_.*|call_was_transferred)$$'), 'TRANSFERRED',
    match(word, '^((caller|user|customer)_(hung_?up|hang_?up)|participant_disconnected|customer_ended_call.*|.*caller_hungup.*|call_ended_by_remote_party|client_disconnected(_1000)?)$$'), 'CALLER_HUNG_UP',
    match(word, '^((agent|assistant|bot)_(hung_?up|hang_?up)|user_initiated|task_completed|assistant_ended_call.*|assistant_said_end_call_phrase|end_call_tool_was_called)$$'), 'AGENT_HUNG_UP',
    match(word, '^(((silence|idle)_)?(timed_out|timeout)|exceeded_max_duration|inactivity|max_duration_reached|.*exceeded_maximum_duration|.*seconds_of_silence)$$'), 'TIMED_OUT',
    match(word, '^(.*error.*|.*failed.*|assistant_not_.*|assistant_request_.*|assistant_join_timed_out|worker_shutdown|.*closed_websocket|.*concurrency.*|no_valid_payment|credit_exhausted|budget_reached)$$'), 'ERROR',
    'UNKNOWN'
), [trim(BOTH '_' FROM replaceRegexpAll(lower(leftUTF8(toString(close_reason), 500)), '[^a-z0-9]+', '_'))])[1]
WHERE close_reason != '' AND end_reason = 'UNKNOWN';

-- Those that reached nobody keep their verdicts, and wait for no more.
INSERT INTO changed_days (day, agent_id) SELECT DISTINCT toDate(started_at), agent_id FROM sessions WHERE end_reason = 'NOT_REACHED';

ALTER TABLE sessions UPDATE status = if(empty(verdicts), 'NOTHING_TO_JUDGE', 'JUDGED')
WHERE end_reason = 'NOT_REACHED' AND ended AND fault = '';

ALTER TABLE experiments ADD COLUMN IF NOT EXISTS metrics Array(String);

ALTER TABLE alerts ADD COLUMN IF NOT EXISTS percentile Nullable(UInt8);
