CREATE TABLE IF NOT EXISTS audit_entries (
    id String,
    at DateTime64(6, 'UTC'),
    token_id String,
    token_name String,
    action LowCardinality(String),
    subject_id String,
    subject_name String,
    session_id String,
    calls Nullable(UInt64)
) ENGINE = MergeTree ORDER BY (at, id) SETTINGS $durable;
