ALTER TABLE jobs
    ADD COLUMN IF NOT EXISTS agent_id LowCardinality(String) AFTER session_id,
    ADD COLUMN IF NOT EXISTS lone_throttles UInt8 AFTER throttles,
    ADD COLUMN IF NOT EXISTS ticket String AFTER not_before;

-- How each job of a run ended. Its ticket is random, so nothing here leads back to a call.
CREATE TABLE IF NOT EXISTS run_results (
    run_id LowCardinality(String),
    ticket String,
    ending LowCardinality(String),
    version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY (run_id, ticket) SETTINGS $durable;

-- Alerts look for calls by their end. Parts that are already there gain the index as they merge.
ALTER TABLE sessions ADD INDEX IF NOT EXISTS by_end ended_at TYPE minmax GRANULARITY 1;
