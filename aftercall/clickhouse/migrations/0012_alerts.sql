CREATE TABLE IF NOT EXISTS alerts (
    id String,
    name String,
    kind LowCardinality(String),
    agent_id String,
    goal_name String,
    monitor_id String,
    below Nullable(Float64),
    above Nullable(Float64),
    window_minutes UInt32,
    min_calls UInt32,
    webhook_url String,
    signing_secret String,
    enabled Bool,
    created_at DateTime64(3, 'UTC'),
    changed_at DateTime64(3, 'UTC'),
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6),
    deleted UInt8 DEFAULT 0
) ENGINE = ReplacingMergeTree(updated_at, deleted) ORDER BY id SETTINGS $durable;

-- The key follows from the alert's history, so two leaders that see the same change write the same event.
CREATE TABLE IF NOT EXISTS alert_events (
    alert_id String,
    number UInt64,
    kind Enum8('OPENED' = 1, 'CLEARED' = 2, 'TEST' = 3),
    at DateTime64(3, 'UTC'),
    summary String,
    calls UInt64,
    value Nullable(Float64),
    attempts UInt32,
    tried_at DateTime64(3, 'UTC'),
    error String,
    delivered_at Nullable(DateTime64(3, 'UTC')),
    version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY (alert_id, number, kind) SETTINGS $durable;
