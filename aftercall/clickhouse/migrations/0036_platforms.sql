ALTER TABLE sessions ADD COLUMN IF NOT EXISTS recording_url String CODEC(ZSTD(1));

-- How far the leader has fetched each platform's calls.
CREATE TABLE IF NOT EXISTS platform_fetches (
    platform String,
    is_on Bool,
    fetched_until Nullable(DateTime64(3, 'UTC')),
    checked_at Nullable(DateTime64(3, 'UTC')),
    fetched_calls UInt64,
    skipped_calls UInt64,
    is_failing Bool,
    last_error String,
    last_error_at Nullable(DateTime64(3, 'UTC')),
    version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY platform SETTINGS $durable;
