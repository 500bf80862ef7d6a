-- The leader counts the days afresh, now by slice too, as rollups.py says.
TRUNCATE TABLE counted_until;

ALTER TABLE daily_calls ADD COLUMN IF NOT EXISTS measures Array(String) AFTER goal_names;

DROP TABLE IF EXISTS daily_outcomes SYNC;

CREATE TABLE IF NOT EXISTS daily_outcomes (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    measure LowCardinality(String),
    question LowCardinality(String),
    judged UInt64,
    total Float64,
    last_call DateTime64(3, 'UTC'),
    calls UInt64,
    numbers UInt64,
    least Float64,
    greatest Float64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (measure, agent_id, day, until, simulated, question)
SETTINGS index_granularity = 512, $queue;

CREATE TABLE IF NOT EXISTS daily_keys (
    agent_id LowCardinality(String),
    day Date,
    until DateTime64(3, 'UTC'),
    slice_key LowCardinality(String),
    calls UInt64,
    value_count UInt64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (slice_key, day, agent_id, until) SETTINGS $queue;

CREATE TABLE IF NOT EXISTS sliced_calls (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    slice_key LowCardinality(String),
    slice_value LowCardinality(String),
    open UInt64,
    pending UInt64,
    judged UInt64,
    failed UInt64,
    no_transcript UInt64,
    nothing_to_judge UInt64,
    with_verdicts UInt64,
    met UInt64,
    unmet UInt64,
    goals_pending UInt64,
    goals_failed UInt64,
    goals_without_transcript UInt64,
    counted UInt64,
    timed UInt64,
    duration_ms Int64,
    input_tokens Nullable(Int64),
    output_tokens Nullable(Int64),
    last_call DateTime64(3, 'UTC'),
    name LowCardinality(String),
    goal_names Array(LowCardinality(String)),
    measures Array(LowCardinality(String)),
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) PARTITION BY toMonday(day)
ORDER BY (slice_key, slice_value, agent_id, day, until, simulated)
SETTINGS index_granularity = 1024, min_compress_block_size = 16384, $queue;

CREATE TABLE IF NOT EXISTS sliced_verdicts (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    slice_key LowCardinality(String),
    slice_value LowCardinality(String),
    measure LowCardinality(String),
    question LowCardinality(String),
    judge_model LowCardinality(String),
    judge_prompt UInt32,
    judged UInt64,
    total Float64,
    last_call DateTime64(3, 'UTC'),
    last_judged DateTime64(3, 'UTC'),
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) PARTITION BY toMonday(day)
ORDER BY (measure, slice_key, slice_value, agent_id, day, until, simulated, question, judge_model, judge_prompt)
SETTINGS index_granularity = 1024, min_compress_block_size = 16384, $queue;

CREATE TABLE IF NOT EXISTS sliced_not_applicable (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    slice_key LowCardinality(String),
    slice_value LowCardinality(String),
    measure LowCardinality(String),
    question LowCardinality(String),
    calls UInt64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) PARTITION BY toMonday(day)
ORDER BY (measure, slice_key, slice_value, agent_id, day, until, simulated, question)
SETTINGS index_granularity = 1024, min_compress_block_size = 16384, $queue;

CREATE TABLE IF NOT EXISTS sliced_outcomes (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    slice_key LowCardinality(String),
    slice_value LowCardinality(String),
    measure LowCardinality(String),
    question LowCardinality(String),
    judged UInt64,
    total Float64,
    last_call DateTime64(3, 'UTC'),
    calls UInt64,
    numbers UInt64,
    least Float64,
    greatest Float64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) PARTITION BY toMonday(day)
ORDER BY (measure, slice_key, slice_value, agent_id, day, until, simulated, question)
SETTINGS index_granularity = 1024, min_compress_block_size = 16384, $queue;

-- For a search, and for a value that few calls have, such as a ticket number.
ALTER TABLE sessions
    ADD COLUMN IF NOT EXISTS spoken_words String
        ALIAS lower(arrayStringConcat(arrayConcat(turns.text, turns.tool_arguments, turns.tool_name), ' ')),
    ADD INDEX IF NOT EXISTS by_word spoken_words TYPE text(tokenizer = splitByNonAlpha),
    ADD INDEX IF NOT EXISTS by_dimension mapValues(dimensions) TYPE bloom_filter(0.001) GRANULARITY 8;

ALTER TABLE sessions MATERIALIZE INDEX by_word, MATERIALIZE INDEX by_dimension;
