CREATE TABLE IF NOT EXISTS heartbeats (
    term UInt32,
    owner String,
    expires_at DateTime64(3, 'UTC'),
    at DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(at) ORDER BY (term, owner) TTL toDateTime(expires_at) + INTERVAL 1 DAY SETTINGS $durable;

-- Erased calls and their traces, as digests: enough to drop a resend, and no record of who it was.
CREATE TABLE IF NOT EXISTS erased (
    digest FixedString(32)
) ENGINE = ReplacingMergeTree ORDER BY digest SETTINGS index_granularity = 512, $durable;

-- Erasures whose bytes may still be on disk: a whole call, or with a trace id, the pieces of that trace which name it.
CREATE TABLE IF NOT EXISTS erasures (
    call_id String,
    trace_id String,
    requested_at DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = MergeTree ORDER BY requested_at SETTINGS $durable;

-- Raw telemetry that arrived before this day is gone.
CREATE TABLE IF NOT EXISTS telemetry_expiry (
    day Date
) ENGINE = ReplacingMergeTree(day) ORDER BY tuple() SETTINGS $durable;

-- Makes placeholders equal across processes, and impossible to guess from a value. The oldest row counts.
CREATE TABLE IF NOT EXISTS masking_keys (
    created_at DateTime64(6, 'UTC') DEFAULT now64(6),
    key String DEFAULT hex(SHA256(concat(toString(generateUUIDv4()), toString(generateUUIDv4()))))
) ENGINE = MergeTree ORDER BY created_at SETTINGS $durable;

INSERT INTO masking_keys (created_at) SELECT now64(6);
