-- Written before a call is assembled and cleared afterwards, so what remains names the calls that may have caused a crash.
CREATE TABLE IF NOT EXISTS assembly_attempts (
    session_id String,
    attempts UInt8,
    at DateTime('UTC') DEFAULT now(),
    version UInt64,
    done UInt8 MATERIALIZED attempts = 0
) ENGINE = ReplacingMergeTree(version, done) ORDER BY session_id SETTINGS $queue;
