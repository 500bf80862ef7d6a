-- Goals and monitors share one kind of verdict. Each verdict and review holds its transcript's digest.
ALTER TABLE sessions
    ADD COLUMN IF NOT EXISTS verdicts Array(Tuple(
        measure LowCardinality(String), question LowCardinality(String), value Nullable(Float64), reasoning String,
        what_went_wrong String, turns Array(UInt32), digest UInt64, judge_model LowCardinality(String),
        judge_prompt UInt32, judged_at DateTime64(3, 'UTC'), shortened Bool
    )) AFTER fault,
    ADD COLUMN IF NOT EXISTS goals_met UInt8 MATERIALIZED arrayCount(
        verdict -> startsWith(tupleElement(verdict, 'measure'), 'goal:') AND ifNull(tupleElement(verdict, 'value') = 1, 0),
        verdicts
    ),
    ADD COLUMN IF NOT EXISTS goals_unmet UInt8 MATERIALIZED arrayCount(
        verdict -> startsWith(tupleElement(verdict, 'measure'), 'goal:') AND ifNull(tupleElement(verdict, 'value') = 0, 0),
        verdicts
    );

-- The digest is that of `transcript_digest`. Every verdict so far came from the first version of the judge's prompt.
ALTER TABLE sessions UPDATE verdicts = arrayMap(
    (v, digest) -> (v.1, v.2, v.3, v.4, v.5, v.6, digest, v.7, 0, v.8, v.9),
    arrayConcat(
        arrayMap(g -> (concat('goal:', toString(g.1)), g.2, toNullable(toFloat64(g.3)), g.5, g.4, g.6, g.7, g.8, g.9), goal_verdicts),
        arrayMap(m -> (concat('monitor:', toString(m.1)), toString(m.2), m.3, m.4, '', m.5, m.6, m.7, m.8), monitor_verdicts)
    ),
    arrayWithConstant(length(goal_verdicts) + length(monitor_verdicts), reinterpretAsUInt64(SHA256(arrayStringConcat(
        arrayMap(t -> concat(
            toString(t.1), char(10),
            arrayStringConcat(splitByWhitespace(t.2), ' '), char(10),
            arrayStringConcat(splitByWhitespace(t.3), ' '), char(10),
            arrayStringConcat(splitByWhitespace(t.4), ' '), char(10),
            if(if(t.1 = 'TOOL', t.5, t.6), '1', '0')
        ), turns),
        char(10)
    ))))
) WHERE empty(verdicts) AND (notEmpty(goal_verdicts) OR notEmpty(monitor_verdicts));

ALTER TABLE reviews ADD COLUMN IF NOT EXISTS digest UInt64 AFTER question;

-- A review of a call that has since grown gets no digest, and so stays outdated.
INSERT INTO reviews (session_id, subject, question, digest, turn_count, value, note, reviewed_at, updated_at)
SELECT session_id, subject, question, calls.digest, turn_count, value, note, reviewed_at, updated_at
FROM reviews FINAL JOIN (
    SELECT id, length(turns.role) AS turn_total, verdicts.digest[1] AS digest FROM sessions FINAL
    WHERE (agent_id, started_at, id) IN (SELECT agent_id, started_at, id FROM session_keys WHERE id IN (SELECT session_id FROM reviews))
) AS calls ON session_id = calls.id AND turn_count = calls.turn_total;
