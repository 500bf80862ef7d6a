-- Each edit is inserted under a token that names the row it replaces, and the table keeps only the first of a token.
ALTER TABLE agent_goals MODIFY SETTING non_replicated_deduplication_window = 1000;
ALTER TABLE alerts MODIFY SETTING non_replicated_deduplication_window = 1000;
ALTER TABLE experiments MODIFY SETTING non_replicated_deduplication_window = 1000;
ALTER TABLE monitors MODIFY SETTING non_replicated_deduplication_window = 1000;
ALTER TABLE reviews MODIFY SETTING non_replicated_deduplication_window = 1000;

-- Tells an edit whether it was the one that the table kept.
ALTER TABLE agent_goals ADD COLUMN IF NOT EXISTS edit_id String;
ALTER TABLE alerts ADD COLUMN IF NOT EXISTS edit_id String;
ALTER TABLE experiments ADD COLUMN IF NOT EXISTS edit_id String;
ALTER TABLE monitors ADD COLUMN IF NOT EXISTS edit_id String;
ALTER TABLE reviews ADD COLUMN IF NOT EXISTS edit_id String;

-- The review that this one replaced, if any, for an undo.
ALTER TABLE reviews ADD COLUMN IF NOT EXISTS earlier Array(Tuple(
    question String, digest UInt64, value Float64, note String, reviewed_at DateTime64(3, 'UTC')
));

ALTER TABLE runs ADD COLUMN IF NOT EXISTS request String AFTER subject;
