<!-- The engine's defaults assume that it has the machine to itself. -->
<clickhouse>
    <max_server_memory_usage_to_ram_ratio>0.7</max_server_memory_usage_to_ram_ratio>
    <mark_cache_size>268435456</mark_cache_size>
    <index_mark_cache_size>67108864</index_mark_cache_size>
    <primary_index_cache_size>268435456</primary_index_cache_size>
    <columns_cache_size>0</columns_cache_size>
    <timezone>UTC</timezone>
</clickhouse>
