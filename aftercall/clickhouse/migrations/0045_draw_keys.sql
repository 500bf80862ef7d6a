-- A draw notes where its call is, since looking up a hundred calls by id is a third of the accuracy's time.
ALTER TABLE review_draws
    ADD COLUMN IF NOT EXISTS agent_id String AFTER session_id,
    ADD COLUMN IF NOT EXISTS started_at DateTime64(3, 'UTC') AFTER agent_id;

INSERT INTO review_draws (session_id, agent_id, started_at, subject, judge, pool, stage, updated_at)
SELECT session_id, k.agent_id, k.started_at, subject, judge, pool, stage, updated_at
FROM review_draws AS d FINAL
JOIN (SELECT * FROM session_keys WHERE id IN (SELECT session_id FROM review_draws)) AS k ON d.session_id = k.id;
