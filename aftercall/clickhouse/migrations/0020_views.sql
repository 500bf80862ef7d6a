-- For Grafana and other SQL clients; docs/grafana.md lists the columns. Each view counts as the API does, needs no
-- FINAL, and reads the same under any client's settings.

CREATE VIEW IF NOT EXISTS calls AS
SELECT id AS session_id, agent_id, agent_name, account_id, prompt_version, framework, started_at, simulated, tags,
    toString(s.status) AS status,
    if(ended, s.ended_at, NULL) AS ended_at,
    if(ended, dateDiff('millisecond', started_at, s.ended_at), NULL) AS duration_ms,
    if(s.status = 'FAILED', if(fault != '', fault, judge_error), '') AS failure,
    length(goals.name) AS goals_declared,
    countEqual(goal_verdicts.met, true) AS goals_met,
    countEqual(goal_verdicts.met, false) AS goals_unmet,
    input_tokens, output_tokens, judge_input_tokens, judge_output_tokens
FROM sessions AS s FINAL;

CREATE VIEW IF NOT EXISTS goal_verdicts AS
SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, simulated,
    verdict.name AS goal, verdict.description AS description, verdict.met AS met,
    verdict.what_went_wrong AS what_went_wrong, verdict.reasoning AS reasoning,
    verdict.judge_model AS judge_model, verdict.judged_at AS judged_at
FROM sessions FINAL ARRAY JOIN goal_verdicts AS verdict;

CREATE VIEW IF NOT EXISTS current_monitors AS
SELECT id AS monitor_id, name AS monitor, JSONExtractString(check, 'kind') AS kind, revision, agent_ids, enabled, archived
FROM monitors FINAL ORDER BY id, revision DESC LIMIT 1 BY id;

CREATE VIEW IF NOT EXISTS monitor_verdicts AS
SELECT session_id, agent_id, account_id, prompt_version, started_at, simulated,
    m.monitor_id AS monitor_id, monitor, kind, value, reasoning, judge_model, judged_at
FROM (
    SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, simulated,
        verdict.monitor_id AS monitor_id, verdict.revision AS revision, verdict.value AS value,
        verdict.reasoning AS reasoning, verdict.judge_model AS judge_model, verdict.judged_at AS judged_at
    FROM sessions FINAL ARRAY JOIN monitor_verdicts AS verdict WHERE ended AND fault = ''
) AS v JOIN current_monitors AS m ON v.monitor_id = m.monitor_id AND v.revision = m.revision
WHERE value IS NOT NULL AND (empty(agent_ids) OR has(agent_ids, agent_id));

-- A monitor's rate divides by all the calls of its agents, so the unjudged ones have a row here too.
CREATE VIEW IF NOT EXISTS monitor_calls AS
SELECT session_id, agent_id, account_id, prompt_version, started_at, simulated, monitor_id, monitor, kind,
    if(revisions[indexOf(ids, monitor_id)] = revision, scores[indexOf(ids, monitor_id)], NULL) AS value
FROM (
    SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, simulated,
        monitor_verdicts.monitor_id AS ids, monitor_verdicts.revision AS revisions, monitor_verdicts.value AS scores
    FROM sessions FINAL WHERE ended AND fault = ''
) AS s CROSS JOIN current_monitors AS m
WHERE empty(agent_ids) OR has(agent_ids, agent_id);

CREATE VIEW IF NOT EXISTS experiment_versions AS
SELECT id AS experiment_id, name AS experiment, starts_at, ends_at, monitor_ids, goal_names,
    side.1 AS arm, tupleElement(side.2, 'label') AS arm_label,
    tupleElement(member, 'agent_id') AS agent_id, tupleElement(member, 'label') AS prompt_version
FROM experiments FINAL ARRAY JOIN [('A', arm_a), ('B', arm_b)] AS side ARRAY JOIN tupleElement(side.2, 'versions') AS member;

CREATE VIEW IF NOT EXISTS experiment_calls AS
SELECT experiment_id, experiment, arm, arm_label, e.monitor_ids AS monitor_ids, goal_names,
    session_id, s.agent_id AS agent_id, account_id, s.prompt_version AS prompt_version, started_at,
    declared_goals, judged_goals, goals_met, judged_monitors, revisions, scores
FROM (
    SELECT id AS session_id, agent_id, account_id, prompt_version, started_at,
        goals.name AS declared_goals, goal_verdicts.name AS judged_goals, goal_verdicts.met AS goals_met,
        monitor_verdicts.monitor_id AS judged_monitors, monitor_verdicts.revision AS revisions,
        monitor_verdicts.value AS scores
    FROM sessions FINAL
    WHERE ended AND fault = '' AND NOT simulated AND agent_id IN (SELECT agent_id FROM experiment_versions)
) AS s JOIN experiment_versions AS e ON s.agent_id = e.agent_id AND s.prompt_version = e.prompt_version
WHERE started_at >= starts_at AND (ends_at IS NULL OR started_at < ends_at);

-- One row for each call and each of the experiment's goals and monitors that it is eligible for.
CREATE VIEW IF NOT EXISTS experiment_measures AS
SELECT experiment_id, experiment, arm, arm_label, session_id, agent_id, account_id, prompt_version, started_at,
    'GOAL' AS kind, '' AS monitor_id, goal AS measure,
    if(has(judged_goals, goal), toFloat64(goals_met[indexOf(judged_goals, goal)]), NULL) AS value
FROM experiment_calls ARRAY JOIN goal_names AS goal WHERE has(declared_goals, goal)
UNION ALL
SELECT experiment_id, experiment, arm, arm_label, session_id, agent_id, account_id, prompt_version, started_at,
    kind, monitor_id, monitor AS measure,
    if(revisions[indexOf(judged_monitors, monitor_id)] = revision, scores[indexOf(judged_monitors, monitor_id)], NULL) AS value
FROM experiment_calls AS c ARRAY JOIN monitor_ids AS attached JOIN current_monitors AS m ON attached = m.monitor_id
WHERE empty(agent_ids) OR has(agent_ids, agent_id);

CREATE VIEW IF NOT EXISTS judge_usage AS
SELECT at, session_id, model, input_tokens, output_tokens, questions, seconds, succeeded FROM judge_requests FINAL;

CREATE VIEW IF NOT EXISTS judge_queue AS
SELECT session_id, min(j.queued_at) AS queued_at, max(j.attempts) AS attempts FROM jobs AS j FINAL GROUP BY session_id;

-- A leader that has stopped leaves no heartbeat for its term, and what it last said no longer holds.
CREATE VIEW IF NOT EXISTS analyzer_status AS
SELECT term, judge_model, paused_reason,
    (SELECT count() FROM heartbeats FINAL WHERE term = 0 AND expires_at > now64(3)) AS receivers,
    term IN (SELECT term FROM heartbeats FINAL WHERE expires_at > now64(3)) AS has_leader
FROM analyzer_state ORDER BY version DESC LIMIT 1;
