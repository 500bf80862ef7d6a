ALTER TABLE sessions DROP COLUMN IF EXISTS goal_verdicts, DROP COLUMN IF EXISTS monitor_verdicts;

ALTER TABLE reviews DROP COLUMN IF EXISTS turn_count;

-- The leader counts the days afresh.
DROP TABLE IF EXISTS day_totals SYNC;
DROP TABLE IF EXISTS day_goals SYNC;
DROP TABLE IF EXISTS day_monitors SYNC;
DROP TABLE IF EXISTS day_versions SYNC;
DROP TABLE IF EXISTS day_totals_state SYNC;
DROP TABLE IF EXISTS changed_hours SYNC;

-- Counted from `sessions`, column by column, as rollups.py says. A row counts its day's calls that started before `until`.
CREATE TABLE IF NOT EXISTS daily_calls (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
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
    name String,
    goal_names Array(String),
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (agent_id, day, until, simulated)
SETTINGS index_granularity = 512, $queue;

CREATE TABLE IF NOT EXISTS daily_verdicts (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    measure String,
    question String,
    judge_model String,
    judge_prompt UInt32,
    said_yes Bool,
    judged UInt64,
    total Float64,
    last_call DateTime64(3, 'UTC'),
    last_judged DateTime64(3, 'UTC'),
    first_place UInt64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (measure, agent_id, day, until, simulated, question, judge_model, judge_prompt, said_yes)
SETTINGS index_granularity = 512, $queue;

CREATE TABLE IF NOT EXISTS daily_versions (
    agent_id LowCardinality(String),
    day Date,
    simulated Bool,
    until DateTime64(3, 'UTC'),
    prompt_version String,
    version_derived Bool,
    calls UInt64,
    met UInt64,
    unmet UInt64,
    first_call DateTime64(3, 'UTC'),
    last_call DateTime64(3, 'UTC'),
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (agent_id, day, until, simulated, prompt_version, version_derived)
SETTINGS index_granularity = 512, $queue;

-- Those tables hold the calls that started before this.
CREATE TABLE IF NOT EXISTS counted_until (
    until DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(until) ORDER BY tuple() SETTINGS $durable;

-- An agent's day whose calls have changed since it was counted. The leader retires each row once it has counted again.
CREATE TABLE IF NOT EXISTS changed_days (
    id UUID DEFAULT generateUUIDv4(),
    day Date,
    agent_id String,
    outcomes_only Bool,
    retired UInt8 DEFAULT 0,
    version UInt8 MATERIALIZED retired
) ENGINE = ReplacingMergeTree(version, retired) ORDER BY id SETTINGS $queue;
