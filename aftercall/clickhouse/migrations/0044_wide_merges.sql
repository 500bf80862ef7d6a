-- Merging a span costs more than inserting it, however many parts take part. So fresh parts wait until there are 100, the
-- most that the engine merges at once, or for 20 seconds. A merge holds a block of each part, so its blocks are small.
ALTER TABLE otel_traces MODIFY SETTING
    merge_selector_small_parts_min_count = 100, merge_selector_small_parts_max_age = 20,
    merge_max_block_size_bytes = 1048576;
