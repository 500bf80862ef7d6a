-- Parts that wait for a fixed time come of age one by one, and a large part is then rewritten for each of them.
-- A wide base also merges many at once, and has no such edge.
ALTER TABLE otel_traces RESET SETTING merge_selector_small_parts_min_count, merge_selector_small_parts_max_age;
ALTER TABLE otel_traces MODIFY SETTING merge_selector_base = 40;
