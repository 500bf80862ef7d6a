-- A concluded experiment keeps its monitors' definitions, and goes on reading the verdicts that a rewording replaces.
ALTER TABLE sessions ADD COLUMN IF NOT EXISTS replaced_verdicts Array(Tuple(
    measure LowCardinality(String), question LowCardinality(String), value Nullable(Float64), digest UInt64,
    judge_model LowCardinality(String), judge_prompt UInt32, replaced_at DateTime64(3, 'UTC')
)) AFTER verdicts;

ALTER TABLE experiments
    ADD COLUMN IF NOT EXISTS definitions Array(Tuple(monitor_id String, revision UInt32, agent_ids Array(String))),
    ADD COLUMN IF NOT EXISTS primary_key String,
    ADD COLUMN IF NOT EXISTS agents_share_calls Bool;

-- Older experiments did not record their definitions. A revision was in use by a time if it was last saved, or gave a
-- verdict, before then. If it was saved again later, the agents that it had judged by then were among its agents.
INSERT INTO experiments (
    id, name, description, starts_at, ends_at, arm_a, arm_b, monitor_ids, goal_names, created_at, changes, snapshots,
    updated_at, definitions
)
SELECT id, name, description, starts_at, ends_at, arm_a, arm_b, monitor_ids, goal_names, created_at, changes, snapshots,
    updated_at + INTERVAL 1 MICROSECOND, known.found
FROM experiments FINAL JOIN (
    SELECT experiment_id, groupArray((monitor_id, used_revision, used_agents)) AS found FROM (
        SELECT experiment_id, monitor_id, max(revision) AS used_revision, argMax(
            if(saved_at <= at OR empty(agent_ids), agent_ids, arraySort(arrayDistinct(arrayConcat(agent_ids, judged_agents)))),
            revision
        ) AS used_agents
        FROM (
            SELECT e.experiment_id AS experiment_id, e.monitor_id AS monitor_id, at, m.revision AS revision, agent_ids, saved_at,
                arrayFilter((agent, first) -> first <= at, agents, first_verdicts) AS judged_agents
            FROM (
                SELECT id AS experiment_id, arrayJoin(monitor_ids) AS monitor_id, ifNull(ends_at, created_at) AS at
                FROM experiments FINAL WHERE empty(definitions)
            ) AS e
            JOIN (
                SELECT id AS monitor_id, revision, agent_ids, updated_at AS saved_at, toString(revision) AS question
                FROM monitors FINAL
            ) AS m ON e.monitor_id = m.monitor_id
            LEFT JOIN (
                SELECT substring(key, 9) AS monitor_id, toString(asked) AS question,
                    groupArray(toString(agent_id)) AS agents, groupArray(first) AS first_verdicts
                FROM (
                    SELECT key, asked, agent_id, min(judged_at) AS first FROM sessions
                    ARRAY JOIN verdicts.measure AS key, verdicts.question AS asked, verdicts.judged_at AS judged_at
                    WHERE key IN (SELECT concat('monitor:', arrayJoin(monitor_ids)) FROM experiments FINAL)
                    GROUP BY key, asked, agent_id
                ) GROUP BY key, asked
            ) AS v ON m.monitor_id = v.monitor_id AND m.question = v.question
        ) WHERE revision = 1 OR saved_at <= at OR notEmpty(judged_agents) GROUP BY experiment_id, monitor_id
    ) GROUP BY experiment_id
) AS known ON id = known.experiment_id;
