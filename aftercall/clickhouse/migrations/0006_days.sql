-- Counted from `sessions`, column by column, as rollups.py says. A row counts its day's calls that started before `until`.

CREATE TABLE IF NOT EXISTS day_totals (
    agent_id LowCardinality(String),
    day Date,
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
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (agent_id, day, until)
SETTINGS index_granularity = 1024, $queue;

CREATE TABLE IF NOT EXISTS day_goals (
    agent_id LowCardinality(String),
    day Date,
    until DateTime64(3, 'UTC'),
    name String,
    model String,
    question String,
    said_yes Bool,
    judged UInt64,
    total Float64,
    last_call DateTime64(3, 'UTC'),
    last_judged DateTime64(3, 'UTC'),
    first_place UInt64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (agent_id, day, until, name, model, question, said_yes)
SETTINGS index_granularity = 1024, $queue;

CREATE TABLE IF NOT EXISTS day_monitors (
    agent_id LowCardinality(String),
    day Date,
    until DateTime64(3, 'UTC'),
    name String,
    model String,
    question UInt32,
    said_yes Bool,
    judged UInt64,
    total Float64,
    last_call DateTime64(3, 'UTC'),
    last_judged DateTime64(3, 'UTC'),
    first_place UInt64,
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (name, day, until, agent_id, model, question, said_yes)
SETTINGS index_granularity = 1024, $queue;

CREATE TABLE IF NOT EXISTS day_versions (
    agent_id LowCardinality(String),
    day Date,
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
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (agent_id, day, until, prompt_version, version_derived)
SETTINGS index_granularity = 1024, $queue;

-- Those tables hold every change up to `as_of`, of the calls that started before `until`.
CREATE TABLE IF NOT EXISTS day_totals_state (
    as_of DateTime64(3, 'UTC'),
    until DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(as_of) ORDER BY tuple() SETTINGS $durable;

-- When an agent's call that started in this hour was last written, if it may have been counted by then.
CREATE TABLE IF NOT EXISTS changed_hours (
    hour DateTime64(3, 'UTC'),
    agent_id String,
    changed_at DateTime64(3, 'UTC') DEFAULT now64(3)
) ENGINE = ReplacingMergeTree(changed_at) ORDER BY (hour, agent_id) SETTINGS $durable;
