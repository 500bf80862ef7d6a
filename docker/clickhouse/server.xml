<clickhouse>
    <timezone>UTC</timezone>
    <!-- The text of a query names calls, and an error can quote one. An erasure cannot reach into logs. -->
    <logger>
        <level>fatal</level>
        <console>1</console>
        <!-- The error log has a level of its own, and would keep each failed query. -->
        <errorlog remove="remove"/>
    </logger>
    <query_log remove="remove"/>
    <query_thread_log remove="remove"/>
    <query_views_log remove="remove"/>
    <query_plan_log remove="remove"/>
    <asynchronous_insert_log remove="remove"/>
    <background_schedule_pool_log remove="remove"/>
    <crash_log remove="remove"/>
    <text_log remove="remove"/>
    <error_log remove="remove"/>
    <part_log remove="remove"/>
    <opentelemetry_span_log remove="remove"/>
    <!-- These gain rows with each of the leader's polls, and nothing expires them. -->
    <processors_profile_log remove="remove"/>
    <query_metric_log remove="remove"/>
    <trace_log remove="remove"/>
    <!-- Replaced parts hold erased rows, and would otherwise stay for 8 minutes more. -->
    <merge_tree>
        <old_parts_lifetime>60</old_parts_lifetime>
        <max_cleanup_delay_period>60</max_cleanup_delay_period>
    </merge_tree>
    <access_control_improvements>
        <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
    </access_control_improvements>
</clickhouse>
