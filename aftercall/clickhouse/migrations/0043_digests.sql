CREATE TABLE IF NOT EXISTS digests (
    id String,
    name String,
    agent_ids Array(String),
    weekday LowCardinality(String),
    hour UInt8,
    time_zone String,
    scheduled_from DateTime64(3, 'UTC'),
    webhook_url String,
    signing_secret String,
    enabled Bool,
    created_at DateTime64(3, 'UTC'),
    changed_at DateTime64(3, 'UTC'),
    edit_id String,
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6),
    deleted UInt8 DEFAULT 0
) ENGINE = ReplacingMergeTree(updated_at, deleted) ORDER BY id
SETTINGS $durable, non_replicated_deduplication_window = 1000;

-- The key follows from the schedule, so every leader writes one week's delivery to the same row.
CREATE TABLE IF NOT EXISTS digest_deliveries (
    digest_id String,
    on_request Bool,
    at DateTime64(3, 'UTC'),
    attempts UInt32,
    tried_at DateTime64(3, 'UTC'),
    error String,
    delivered_at Nullable(DateTime64(3, 'UTC')),
    version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY (digest_id, on_request, at) SETTINGS $durable;
