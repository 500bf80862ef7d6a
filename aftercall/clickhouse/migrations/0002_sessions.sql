-- What the leader made of it. Its term is in the high bits of every `version`, so a deposed leader's rows lose.

-- One row holds a call and all its verdicts: they change together, and no query needs a join.
CREATE TABLE IF NOT EXISTS sessions (
    agent_id LowCardinality(String),
    started_at DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    id String,
    ended_at DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    status Enum8('OPEN' = 1, 'PENDING' = 2, 'JUDGED' = 3, 'FAILED' = 4, 'NO_TRANSCRIPT' = 5, 'NOTHING_TO_JUDGE' = 6),
    agent_name LowCardinality(String),
    account_id String,
    framework LowCardinality(String),
    prompt_version String,
    version_derived Bool,
    system_prompt String CODEC(ZSTD(1)),
    has_system_prompt Bool MATERIALIZED system_prompt != '',
    tags Array(String) CODEC(ZSTD(1)),
    goals Array(Tuple(name LowCardinality(String), description String, source LowCardinality(String))),
    turns Array(Tuple(
        role Enum8('USER' = 1, 'ASSISTANT' = 2, 'TOOL' = 3), text String, tool_name String, tool_arguments String,
        tool_failed Bool, interrupted Bool, latency_ms Nullable(Float64)
    )) CODEC(ZSTD(1)),
    transcript_bytes UInt32 MATERIALIZED arraySum(arrayMap(turn -> length(tupleElement(turn, 'text')) + length(tupleElement(turn, 'tool_arguments')) + 40, turns)),
    evaluations Array(Tuple(kind LowCardinality(String), name String, verdict String, reasoning String)) CODEC(ZSTD(1)),
    input_tokens Nullable(Int64),
    output_tokens Nullable(Int64),
    span_count UInt32,
    close_reason LowCardinality(String),
    simulated Bool,
    has_recording Bool,
    provisional Bool,
    content_hint LowCardinality(String),
    fault String,
    goal_verdicts Array(Tuple(
        name LowCardinality(String), description String, met Bool, what_went_wrong String, reasoning String,
        turns Array(UInt32), judge_model LowCardinality(String), judged_at DateTime64(3, 'UTC'), shortened Bool
    )),
    monitor_verdicts Array(Tuple(
        monitor_id LowCardinality(String), revision UInt32, value Nullable(Float64), reasoning String,
        turns Array(UInt32), judge_model LowCardinality(String), judged_at DateTime64(3, 'UTC'), shortened Bool
    )),
    ended Bool,
    end_marked Bool,
    resumptions UInt32,
    pieces UInt32,
    enabled_monitor_ids Array(LowCardinality(String)),
    monitor_ids Array(LowCardinality(String)),
    attempts UInt8,
    judge_error String,
    given_up_at Nullable(DateTime64(3, 'UTC')),
    judge_input_tokens UInt64,
    judge_output_tokens UInt64,
    updated_at DateTime64(3, 'UTC') DEFAULT now64(3),
    version UInt64,
    gone UInt8 DEFAULT 0,
    INDEX by_status status TYPE set(0) GRANULARITY 4
) ENGINE = ReplacingMergeTree(version, gone) PARTITION BY toYYYYMM(started_at) ORDER BY (agent_id, started_at, id)
SETTINGS index_granularity = 256, min_compress_block_size = 16384, $durable;

-- Every key that a call has had in `sessions`: a late piece can change its agent or its start.
CREATE TABLE IF NOT EXISTS session_keys (
    id String,
    agent_id LowCardinality(String),
    started_at DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree PRIMARY KEY id ORDER BY (id, agent_id, started_at)
SETTINGS index_granularity = 512, min_compress_block_size = 16384, $durable;

-- Calls with pieces that are not assembled yet, and whose commits are retired.
CREATE TABLE IF NOT EXISTS open_calls (
    session_id String,
    end_marked Bool,
    version UInt64,
    done UInt8
) ENGINE = ReplacingMergeTree(version, done) ORDER BY session_id SETTINGS $queue;

CREATE TABLE IF NOT EXISTS agent_goals (
    agent_id String,
    goals Array(Tuple(name String, description String, source String)),
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(updated_at) ORDER BY agent_id SETTINGS $durable;
