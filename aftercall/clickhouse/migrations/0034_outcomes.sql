-- The leader files each outcome in its call's row, so that no figure needs a join.
ALTER TABLE sessions
    ADD COLUMN IF NOT EXISTS outcomes Array(Tuple(name LowCardinality(String), value Float64, at DateTime64(6, 'UTC')));

CREATE TABLE IF NOT EXISTS outcome_declarations (
    name String,
    no_after_hours Nullable(Float64),
    low Nullable(Float64),
    high Nullable(Float64),
    higher_is_better Bool,
    edit_id String,
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(updated_at) ORDER BY name SETTINGS non_replicated_deduplication_window = 1000, $durable;

CREATE TABLE IF NOT EXISTS daily_outcomes (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    name String,
    calls UInt64,
    numbers UInt64,
    least Float64,
    greatest Float64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (agent_id, day, until, simulated, name)
SETTINGS index_granularity = 512, $queue;

ALTER TABLE alerts ADD COLUMN IF NOT EXISTS other_measure String AFTER monitor_id;

ALTER TABLE experiments
    ADD COLUMN IF NOT EXISTS outcome_names Array(String),
    ADD COLUMN IF NOT EXISTS declarations Array(Tuple(
        name String, no_after_hours Nullable(Float64), low Nullable(Float64), high Nullable(Float64), higher_is_better Bool
    ));

-- Outcomes that the leader has not yet looked at.
CREATE TABLE IF NOT EXISTS new_outcomes (
    id UUID DEFAULT generateUUIDv4(),
    session_id String,
    name String,
    value Float64,
    at DateTime64(6, 'UTC'),
    received_at DateTime64(6, 'UTC'),
    retired UInt8 DEFAULT 0,
    version UInt8 MATERIALIZED retired
) ENGINE = ReplacingMergeTree(version, retired) ORDER BY id SETTINGS $queue;

-- Outcomes whose call has not come. They go back to the queue if it does.
CREATE TABLE IF NOT EXISTS unmatched_outcomes (
    session_id String,
    name String,
    value Float64,
    at DateTime64(6, 'UTC'),
    received_at DateTime64(6, 'UTC'),
    version UInt64,
    done UInt8
) ENGINE = ReplacingMergeTree(version, done) ORDER BY (session_id, name, at, value)
SETTINGS index_granularity = 512, $queue;

-- A goal may have a condition.
ALTER TABLE sessions MODIFY COLUMN goals
    Array(Tuple(name LowCardinality(String), description String, source LowCardinality(String), `when` String));
ALTER TABLE agent_goals MODIFY COLUMN goals Array(Tuple(name String, description String, source String, `when` String));
ALTER TABLE jobs MODIFY COLUMN goals Array(Tuple(name String, description String, source String, `when` String));

CREATE TABLE IF NOT EXISTS daily_not_applicable (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    measure String,
    question String,
    calls UInt64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (agent_id, day, until, simulated, measure, question)
SETTINGS index_granularity = 512, $queue;
