CREATE TABLE IF NOT EXISTS jobs (
    run_id LowCardinality(String),
    session_id String,
    started_at DateTime64(3, 'UTC'),
    queued_at DateTime64(3, 'UTC'),
    monitor_ids Array(LowCardinality(String)),
    goals Array(Tuple(name String, description String, source String)),
    replaces Nullable(DateTime64(3, 'UTC')),
    needs_model Bool,
    attempts UInt8,
    throttles UInt32,
    not_before DateTime64(3, 'UTC'),
    version UInt64,
    done UInt8
) ENGINE = ReplacingMergeTree(version, done) ORDER BY (run_id, session_id) SETTINGS $queue;

CREATE TABLE IF NOT EXISTS runs (
    id String,
    kind LowCardinality(String),
    subject String,
    created_at DateTime64(3, 'UTC'),
    total UInt32,
    cancelled UInt32
) ENGINE = ReplacingMergeTree(cancelled) ORDER BY id SETTINGS $durable;

-- One row for each request that the model answered, whether or not the answer was of use.
CREATE TABLE IF NOT EXISTS judge_requests (
    at DateTime64(3, 'UTC'),
    id String,
    session_id String,
    model LowCardinality(String),
    input_tokens UInt32,
    output_tokens UInt32,
    questions UInt16,
    seconds Float32,
    succeeded Bool
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(at) ORDER BY (at, id) SETTINGS $durable;

-- What the leader tells every API process about itself.
CREATE TABLE IF NOT EXISTS analyzer_state (
    term UInt32,
    judge_model String,
    paused_reason String,
    keyless_since Nullable(DateTime64(3, 'UTC')),
    version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY tuple() SETTINGS $durable;

CREATE TABLE IF NOT EXISTS monitors (
    id String,
    revision UInt32,
    name String,
    check String,
    agent_ids Array(String),
    enabled Bool,
    archived Bool,
    created_at DateTime64(3, 'UTC'),
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(updated_at) ORDER BY (id, revision) SETTINGS $durable;

CREATE TABLE IF NOT EXISTS trials (
    id String,
    session_id String,
    created_at DateTime64(3, 'UTC'),
    check String,
    verdict String,
    error String,
    stage UInt8
) ENGINE = ReplacingMergeTree(stage) ORDER BY id TTL toDateTime(created_at) + INTERVAL 1 HOUR SETTINGS $durable;
