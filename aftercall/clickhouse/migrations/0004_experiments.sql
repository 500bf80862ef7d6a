-- Only versions that were registered through the API. The rest are known from their calls.
CREATE TABLE IF NOT EXISTS prompt_versions (
    agent_id String,
    label String,
    prompt String,
    registered_at DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(registered_at) ORDER BY (agent_id, label) SETTINGS $durable;

CREATE TABLE IF NOT EXISTS experiments (
    id String,
    name String,
    description String,
    starts_at DateTime64(3, 'UTC'),
    ends_at Nullable(DateTime64(3, 'UTC')),
    arm_a Tuple(label String, versions Array(Tuple(agent_id String, label String))),
    arm_b Tuple(label String, versions Array(Tuple(agent_id String, label String))),
    monitor_ids Array(String),
    goal_names Array(String),
    created_at DateTime64(3, 'UTC'),
    changes Array(Tuple(at DateTime64(3, 'UTC'), description String)),
    snapshots Array(Tuple(at DateTime64(3, 'UTC'), rows Array(Tuple(
        name String, verdict String, summary String, gap Nullable(Float64), p_value Nullable(Float64),
        judged_a UInt64, judged_b UInt64
    )))),
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6),
    deleted UInt8 DEFAULT 0
) ENGINE = ReplacingMergeTree(updated_at, deleted) ORDER BY id SETTINGS $durable;
