-- A migration of its own, so that the one before can run again if it was killed.
ALTER TABLE experiments
    DROP COLUMN IF EXISTS monitor_ids, DROP COLUMN IF EXISTS goal_names,
    DROP COLUMN IF EXISTS outcome_names, DROP COLUMN IF EXISTS metrics;
