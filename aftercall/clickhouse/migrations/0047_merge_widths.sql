-- Small parts need not wait if they are merged with a large one, so under a steady load that one was rewritten again
-- and again. A wide base also merges many at once, without that cost.
ALTER TABLE otel_traces RESET SETTING merge_selector_small_parts_min_count, merge_selector_small_parts_max_age;
ALTER TABLE otel_traces MODIFY SETTING merge_selector_base = 40;
