ALTER TABLE sessions ADD COLUMN IF NOT EXISTS dimensions Map(LowCardinality(String), String) CODEC(ZSTD(1)) AFTER tags;

-- Stored calls get the dimensions that assembly would find in their tags and their framework.
ALTER TABLE sessions UPDATE dimensions = arrayMap(
    pairs -> CAST(arraySort(arraySlice(
        arrayFilter((pair, nth) -> nth = 1, pairs, arrayEnumerateUniq(arrayMap(pair -> pair.1, pairs))), 1, 200
    )), 'Map(String, String)'),
    [arrayFilter(
        pair -> lengthUTF8(pair.1) BETWEEN 1 AND 200 AND lengthUTF8(pair.2) BETWEEN 1 AND 2000
            AND lower(pair.1) NOT IN ('agent_id', 'agent_name', 'account_id', 'prompt_version', 'goal', 'goal_when', 'end_reason', 'cost_usd'),
        arrayPushBack(
            arrayMap(
                parts -> (parts[1], if(parts[1] = 'direction' AND lower(parts[2]) IN ('inbound', 'outbound'), lower(parts[2]), parts[2])),
                arrayMap(
                    tag -> extractGroups(tag, '(?s)^[\\s\\pZ]*([^:]*?)[\\s\\pZ]*:[\\s\\pZ]*(.*?)[\\s\\pZ]*\\z'),
                    arrayFilter(tag -> NOT match(tag, '^(lk\\.|seq:step:|graph:step:|langsmith:|map:key:)'), tags)
                )
            ),
            ('framework', toString(framework))
        )
    )]
)[1] WHERE empty(dimensions);

ALTER TABLE experiments
    ADD COLUMN IF NOT EXISTS dimensions Array(Tuple(key String, values Array(String))),
    ADD COLUMN IF NOT EXISTS change_keys Array(String);

ALTER TABLE alerts ADD COLUMN IF NOT EXISTS dimensions Array(Tuple(key String, values Array(String)));

ALTER TABLE alert_events
    ADD COLUMN IF NOT EXISTS slice_key String,
    ADD COLUMN IF NOT EXISTS slice_value String,
    ADD COLUMN IF NOT EXISTS slice_figures String;
