-- For Grafana and other SQL clients; see docs/reference/views.md. Each view counts as the API does, needs no
-- FINAL, and reads the same under any client's settings. They are made again at start whenever this file has changed.

CREATE OR REPLACE VIEW calls AS
SELECT id AS session_id, agent_id, agent_name, account_id, prompt_version, framework, started_at, simulated, dimensions, tags,
    toString(s.status) AS status,
    if(ended, s.ended_at, NULL) AS ended_at,
    if(ended AND s.ended_at > started_at, dateDiff('millisecond', started_at, s.ended_at), NULL) AS duration_ms,
    if(s.status = 'FAILED', if(fault != '', fault, judge_error), '') AS failure,
    length(goals.name) AS goals_declared,
    toUInt64(s.goals_met) AS goals_met, toUInt64(s.goals_unmet) AS goals_unmet,
    input_tokens, output_tokens, judge_input_tokens, judge_output_tokens,
    toString(s.end_reason) AS end_reason, close_reason, cost_usd, longest_silence_ms,
    if(empty(turns.role), NULL, countEqual(turns.interrupted, true)) AS interruptions,
    if(empty(turns.role), NULL, countEqual(turns.tool_failed, true)) AS tool_failures,
    arrayReduce('avg', arrayConcat(
        turns.latency_ms, arrayFilter((ms, stage) -> stage = 'REPLY', latencies.ms, latencies.stage)
    )) AS reply_ms,
    ended AND fault = '' AS counted
FROM sessions AS s FINAL;

CREATE OR REPLACE VIEW call_latencies AS
SELECT session_id, agent_id, account_id, prompt_version, started_at, simulated, dimensions, stage, ms
FROM (
    SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, simulated, dimensions,
        CAST(arrayFilter(one -> one IS NOT NULL, turns.latency_ms) AS Array(Float64)) AS replies,
        arrayConcat(arrayMap(one -> 'REPLY', replies), CAST(latencies.stage AS Array(String))) AS stages,
        arrayConcat(replies, latencies.ms) AS waits
    FROM sessions FINAL WHERE ended AND fault = ''
) ARRAY JOIN stages AS stage, waits AS ms;

CREATE OR REPLACE VIEW goal_verdicts AS
SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, simulated, dimensions,
    substring(verdict.measure, 6) AS goal, splitByChar('\x1f', verdict.question)[1] AS description,
    splitByChar('\x1f', verdict.question)[2] AS condition, toBool(assumeNotNull(verdict.value)) AS met,
    verdict.what_went_wrong AS what_went_wrong, verdict.reasoning AS reasoning,
    verdict.judge_model AS judge_model, verdict.judged_at AS judged_at
FROM sessions FINAL ARRAY JOIN verdicts AS verdict WHERE startsWith(verdict.measure, 'goal:') AND verdict.value IS NOT NULL;

CREATE OR REPLACE VIEW current_monitors AS
SELECT id AS monitor_id, name AS monitor, JSONExtractString(check, 'kind') AS kind, revision, agent_ids, enabled, archived,
    concat('monitor:', id) AS measure_key
FROM monitors FINAL ORDER BY id, revision DESC LIMIT 1 BY id;

CREATE OR REPLACE VIEW monitor_verdicts AS
SELECT session_id, agent_id, account_id, prompt_version, started_at, simulated, dimensions,
    m.monitor_id AS monitor_id, monitor, kind, value, reasoning, judge_model, judged_at
FROM (
    SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, simulated, dimensions,
        verdict.measure AS measure_key, verdict.question AS question, verdict.value AS value,
        verdict.reasoning AS reasoning, verdict.judge_model AS judge_model, verdict.judged_at AS judged_at
    FROM sessions FINAL ARRAY JOIN verdicts AS verdict WHERE ended AND fault = ''
) AS v JOIN current_monitors AS m ON v.measure_key = m.measure_key AND v.question = toString(m.revision)
WHERE value IS NOT NULL AND (empty(agent_ids) OR has(agent_ids, agent_id));

-- The unjudged calls of a monitor's agents have a row here too, which gives its coverage.
CREATE OR REPLACE VIEW monitor_calls AS
SELECT session_id, agent_id, account_id, prompt_version, started_at, simulated, dimensions, monitor_id, monitor, kind,
    if(questions[indexOf(judged, measure_key)] = toString(revision), answers[indexOf(judged, measure_key)], NULL) AS value
FROM (
    SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, simulated, dimensions,
        verdicts.measure AS judged, verdicts.question AS questions, verdicts.value AS answers
    FROM sessions FINAL WHERE ended AND fault = ''
) AS s CROSS JOIN current_monitors AS m
WHERE empty(agent_ids) OR has(agent_ids, agent_id);

-- The goals and monitors whose condition did not hold. They are in no rate.
CREATE OR REPLACE VIEW not_applicable AS
SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, simulated, dimensions,
    if(startsWith(verdict.measure, 'goal:'), substring(verdict.measure, 6), '') AS goal,
    if(goal = '', substring(verdict.measure, 9), '') AS monitor_id, verdict.reasoning AS reasoning
FROM sessions FINAL ARRAY JOIN verdicts AS verdict
WHERE verdict.value IS NULL AND verdict.judge_model != ''
    AND (goal != '' OR (monitor_id, verdict.question) IN (SELECT monitor_id, toString(revision) FROM current_monitors));

-- Where silence has been declared to mean no, a call has a row once its wait is over, and `at` is NULL if none came.
CREATE OR REPLACE VIEW call_outcomes AS
SELECT session_id, s.agent_id AS agent_id, account_id, prompt_version, started_at, simulated, dimensions, o.outcome AS outcome,
    least(greatest(amounts[indexOf(names, o.outcome)], ifNull(d.low, -inf)), ifNull(d.high, inf)) AS value,
    if(has(names, o.outcome), times[indexOf(names, o.outcome)], NULL) AS at
FROM (
    SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, ended_at, simulated, dimensions,
        end_reason, outcomes.name AS names, outcomes.value AS amounts, outcomes.at AS times
    FROM sessions FINAL WHERE ended AND fault = ''
) AS s JOIN (
    SELECT agent_id, toString(name) AS outcome, min(toDate(started_at)) AS first_day
    FROM sessions FINAL ARRAY JOIN outcomes.name AS name GROUP BY agent_id, name
) AS o ON s.agent_id = o.agent_id
LEFT JOIN (SELECT name, no_after_hours, low, high FROM outcome_declarations FINAL) AS d ON o.outcome = d.name
WHERE if(
    d.no_after_hours IS NULL, has(names, o.outcome),
    ended_at + toIntervalSecond(round(ifNull(d.no_after_hours, 0) * 3600)) <= now64() AND toDate(started_at) >= first_day
        AND end_reason != 'NOT_REACHED'
);

CREATE OR REPLACE VIEW experiment_versions AS
WITH prefix -> arrayMap(key -> substring(key, length(prefix) + 1), arrayFilter(key -> startsWith(key, prefix), measure_keys)) AS named
SELECT id AS experiment_id, name AS experiment, starts_at, ends_at, named('monitor:') AS monitor_ids,
    named('goal:') AS goal_names, definitions, named('outcome:') AS outcome_names, named('metric:') AS metrics,
    dimensions AS dimension_filters,
    side.1 AS arm, tupleElement(side.2, 'label') AS arm_label,
    tupleElement(member, 'agent_id') AS agent_id, tupleElement(member, 'label') AS prompt_version
FROM experiments FINAL ARRAY JOIN [('A', arm_a), ('B', arm_b)] AS side ARRAY JOIN tupleElement(side.2, 'versions') AS member;

-- For a concluded experiment, the verdicts that a rewording has since replaced come first.
CREATE OR REPLACE VIEW experiment_calls AS
SELECT experiment_id, experiment, arm, arm_label, e.monitor_ids AS monitor_ids, goal_names,
    outcome_names, metrics, reached,
    session_id, s.agent_id AS agent_id, account_id, s.prompt_version AS prompt_version, started_at, dimensions,
    declared_goals, if(ends_at IS NULL, [], definitions) AS kept_definitions,
    arrayFilter(old -> ifNull(tupleElement(old, 'replaced_at') >= ends_at, 0), replaced_verdicts) AS kept_verdicts,
    arrayConcat(tupleElement(kept_verdicts, 'measure'), measures_now) AS judged,
    arrayConcat(tupleElement(kept_verdicts, 'question'), questions_now) AS questions,
    arrayConcat(tupleElement(kept_verdicts, 'value'), answers_now) AS answers
FROM (
    SELECT id AS session_id, agent_id, account_id, prompt_version, started_at, dimensions,
        goals.name AS declared_goals, replaced_verdicts, end_reason != 'NOT_REACHED' AS reached,
        verdicts.measure AS measures_now, verdicts.question AS questions_now, verdicts.value AS answers_now
    FROM sessions FINAL
    WHERE ended AND fault = '' AND NOT simulated AND agent_id IN (SELECT agent_id FROM experiment_versions)
) AS s JOIN experiment_versions AS e ON s.agent_id = e.agent_id AND s.prompt_version = e.prompt_version
WHERE started_at >= starts_at AND (ends_at IS NULL OR started_at < ends_at)
    AND arrayAll(wanted -> has(wanted.2, dimensions[wanted.1]), dimension_filters);

-- One row for each call and each of the experiment's measures that it is eligible for.
CREATE OR REPLACE VIEW experiment_measures AS
SELECT experiment_id, experiment, arm, arm_label, session_id, agent_id, account_id, prompt_version, started_at, dimensions,
    'GOAL' AS kind, '' AS monitor_id, goal AS measure,
    answers[indexOf(judged, concat('goal:', goal))] AS value
FROM experiment_calls ARRAY JOIN goal_names AS goal WHERE has(declared_goals, goal) AND (reached OR value IS NOT NULL)
UNION ALL
SELECT experiment_id, experiment, arm, arm_label, session_id, agent_id, account_id, prompt_version, started_at, dimensions,
    kind, monitor_id, monitor AS measure,
    answers[arrayFirstIndex((key, asked) -> key = measure_key AND asked = toString(definition.2), judged, questions)] AS value
FROM (
    SELECT *, arrayFirst(one -> one.1 = monitor_id, arrayPushBack(kept_definitions, (monitor_id, revision, agent_ids))) AS definition
    FROM experiment_calls AS c ARRAY JOIN monitor_ids AS attached JOIN current_monitors AS m ON attached = m.monitor_id
) WHERE (empty(definition.3) OR has(definition.3, agent_id)) AND (reached OR value IS NOT NULL)
UNION ALL
SELECT experiment_id, experiment, arm, arm_label, c.session_id AS session_id, agent_id, account_id, prompt_version, started_at,
    dimensions, 'OUTCOME' AS kind, '' AS monitor_id, measure, value
FROM (SELECT *, measure FROM experiment_calls ARRAY JOIN outcome_names AS measure) AS c
LEFT JOIN (SELECT session_id, outcome, toNullable(value) AS value FROM call_outcomes WHERE outcome IN (SELECT arrayJoin(outcome_names) FROM experiment_versions)) AS o
    ON c.session_id = o.session_id AND measure = outcome
UNION ALL
SELECT experiment_id, experiment, arm, arm_label, c.session_id AS session_id, agent_id, account_id, prompt_version, started_at,
    dimensions, 'METRIC' AS kind, '' AS monitor_id, measure,
    if(reached OR measure IN ('COST_USD', 'REPLY_LATENCY_MS'), amounts[measure], NULL) AS value
FROM (SELECT *, measure FROM experiment_calls ARRAY JOIN metrics AS measure) AS c
JOIN (
    SELECT m.session_id AS session_id, CAST(map(
        'DURATION_MS', toFloat64(duration_ms), 'REPLY_LATENCY_MS', reply_ms, 'INTERRUPTIONS', toFloat64(interruptions),
        'TOOL_FAILURES', toFloat64(tool_failures), 'LONGEST_SILENCE_MS', toFloat64(longest_silence_ms), 'COST_USD', cost_usd
    ) AS Map(String, Nullable(Float64))) AS amounts
    FROM calls AS m WHERE agent_id IN (SELECT agent_id FROM experiment_versions WHERE notEmpty(metrics))
) AS measured ON c.session_id = measured.session_id
WHERE reached OR value IS NOT NULL;

CREATE OR REPLACE VIEW judge_usage AS
SELECT at, session_id, model, input_tokens, output_tokens, questions, seconds, succeeded FROM judge_requests FINAL;

CREATE OR REPLACE VIEW judge_queue AS
SELECT session_id, min(j.queued_at) AS queued_at, max(j.attempts) AS attempts FROM jobs AS j FINAL GROUP BY session_id;

-- A leader that has stopped leaves no heartbeat for its term, and what it last said no longer holds.
CREATE OR REPLACE VIEW analyzer_status AS
SELECT term, judge_model, paused_reason,
    (SELECT count() FROM heartbeats FINAL WHERE term = 0 AND expires_at > now64(3)) AS receivers,
    term IN (SELECT term FROM heartbeats FINAL WHERE expires_at > now64(3)) AS has_leader
FROM analyzer_state ORDER BY version DESC LIMIT 1;
