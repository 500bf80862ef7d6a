<!-- The engine's defaults assume that it has the machine to itself. -->
<clickhouse>
    <max_server_memory_usage_to_ram_ratio>0.7</max_server_memory_usage_to_ram_ratio>
    <mark_cache_size>268435456</mark_cache_size>
    <index_mark_cache_size>67108864</index_mark_cache_size>
    <primary_index_cache_size>268435456</primary_index_cache_size>
    <text_index_tokens_cache_size>33554432</text_index_tokens_cache_size>
    <text_index_header_cache_size>67108864</text_index_header_cache_size>
    <text_index_postings_cache_size>67108864</text_index_postings_cache_size>
    <statistics_cache_size>8388608</statistics_cache_size>
    <columns_cache_size>0</columns_cache_size>
    <!-- An idle thread keeps about half a megabyte, and by default up to 1,000 of them stay for ever. -->
    <max_thread_pool_free_size>16</max_thread_pool_free_size>
    <timezone>UTC</timezone>
    <merge_tree>
        <!-- A merge or a mutation whose write failed is undone from its sources, so they must outlast the check for
             that, which runs twice a second. They hold erased rows, so they go soon afterwards. -->
        <old_parts_lifetime>30</old_parts_lifetime>
        <cleanup_delay_period>2</cleanup_delay_period>
        <max_cleanup_delay_period>2</max_cleanup_delay_period>
        <cleanup_delay_period_random_add>0</cleanup_delay_period_random_add>
    </merge_tree>
</clickhouse>
