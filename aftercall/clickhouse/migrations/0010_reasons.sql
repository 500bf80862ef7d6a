CREATE TABLE IF NOT EXISTS reason_analyses (
    id String,
    topic String,
    fingerprint String,
    subject String,
    question String,
    created_at DateTime64(3, 'UTC'),
    started_from Nullable(DateTime64(3, 'UTC')),
    started_before Nullable(DateTime64(3, 'UTC')),
    judged UInt64,
    failures UInt64,
    groups Array(Tuple(agent_id String, label String, judged UInt64, failures UInt64)),
    status Enum8('RUNNING' = 1, 'FINISHED' = 2, 'FAILED' = 3),
    reasons Array(Tuple(name String, description String)),
    attempts UInt8,
    error String,
    model String,
    input_tokens UInt64,
    output_tokens UInt64,
    version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY id SETTINGS $durable;

-- The sampled failures of each analysis. Their text stays in `sessions`.
CREATE TABLE IF NOT EXISTS reason_lines (
    analysis_id LowCardinality(String),
    session_id String,
    started_at DateTime64(3, 'UTC'),
    place UInt32,
    group_number UInt8,
    reason Int8,
    version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY (analysis_id, session_id) SETTINGS $durable;
