-- Providers answer under a longer name than they are asked by, such as a dated one, and verdicts carry that name.
CREATE TABLE IF NOT EXISTS judge_models (
    asked String,
    answered String
) ENGINE = ReplacingMergeTree ORDER BY (asked, answered) SETTINGS $durable;
