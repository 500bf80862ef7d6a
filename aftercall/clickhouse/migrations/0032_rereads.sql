-- Requests to read stored calls again from their pieces, with what each has found so far.
CREATE TABLE IF NOT EXISTS rereads (
    id String,
    created_at DateTime64(3, 'UTC'),
    is_preview Bool,
    agent_id Nullable(String),
    started_from Nullable(DateTime64(3, 'UTC')),
    started_before Nullable(DateTime64(3, 'UTC')),
    status Enum8('RUNNING' = 1, 'FINISHED' = 2, 'CANCELLED' = 3),
    total_calls UInt64,
    finished_calls UInt64,
    changed_calls UInt64,
    new_transcripts UInt64,
    withheld_calls UInt64,
    expired_calls UInt64,
    skipped_calls UInt64,
    model_requests UInt64,
    questions UInt64,
    input_tokens UInt64,
    version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY id SETTINGS $durable;
