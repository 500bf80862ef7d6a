-- Counted from `sessions`, column by column, in days.py.
CREATE TABLE IF NOT EXISTS day_totals (
    day Date,
    agent_id LowCardinality(String),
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
    goal_names Array(String),
    by_goal Tuple(Array(String), Array(UInt64), Array(UInt64)),
    by_monitor Tuple(Array(UInt64), Array(UInt64), Array(Float64)),
    version UInt64,
    gone UInt8
) ENGINE = ReplacingMergeTree(version, gone) ORDER BY (day, agent_id) SETTINGS $durable;

-- `day_totals` holds every change up to `as_of`, for the days before `before_day`.
CREATE TABLE IF NOT EXISTS day_totals_state (
    as_of DateTime64(3, 'UTC'),
    before_day Date
) ENGINE = ReplacingMergeTree(as_of) ORDER BY tuple() SETTINGS $durable;
