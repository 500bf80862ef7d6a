-- People's answers. No rate or experiment reads them.
CREATE TABLE IF NOT EXISTS reviews (
    session_id String,
    subject String,
    question String,
    turn_count UInt32,
    value Float64,
    note String,
    reviewed_at DateTime64(3, 'UTC'),
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6),
    deleted UInt8 DEFAULT 0
) ENGINE = ReplacingMergeTree(updated_at, deleted) ORDER BY (session_id, subject) SETTINGS $durable;

-- The calls that the server drew for review. A review counts towards the judge's accuracy only through a row here.
CREATE TABLE IF NOT EXISTS review_draws (
    session_id String,
    subject String,
    judge String,
    pool String,
    stage UInt8,
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(updated_at) ORDER BY (session_id, subject, judge, pool) SETTINGS $durable;
