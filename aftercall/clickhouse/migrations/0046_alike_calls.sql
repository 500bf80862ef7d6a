-- The leader counts the days afresh, now for experiments too, as rollups.py says.
TRUNCATE TABLE counted_until;

CREATE TABLE IF NOT EXISTS daily_alike_calls (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    likeness UInt64,
    prompt_version LowCardinality(String),
    status LowCardinality(String),
    end_reason LowCardinality(String),
    monitor_ids Array(LowCardinality(String)),
    `goals.name` Array(LowCardinality(String)),
    `verdicts.measure` Array(LowCardinality(String)),
    `verdicts.question` Array(LowCardinality(String)),
    `verdicts.judge_model` Array(LowCardinality(String)),
    `verdicts.judge_prompt` Array(UInt32),
    `verdicts.value` Array(Nullable(Float64)),
    `replaced_verdicts.measure` Array(LowCardinality(String)),
    `replaced_verdicts.question` Array(LowCardinality(String)),
    `replaced_verdicts.judge_model` Array(LowCardinality(String)),
    `replaced_verdicts.judge_prompt` Array(UInt32),
    `replaced_verdicts.value` Array(Nullable(Float64)),
    `replaced_verdicts.replaced_at` Array(DateTime64(3, 'UTC')),
    squares Array(Float64),
    calls UInt64,
    first_call DateTime64(3, 'UTC'),
    last_call DateTime64(3, 'UTC'),
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) PARTITION BY toMonday(day)
ORDER BY (agent_id, day, until, simulated, likeness)
SETTINGS index_granularity = 512, min_compress_block_size = 16384, $queue;
