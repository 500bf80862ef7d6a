<!-- Grafana's user. Tables that are not granted, such as masking_keys and alerts, stay closed to it. -->
<clickhouse>
    <profiles>
        <grafana>
            <max_execution_time>60</max_execution_time>
            <max_memory_usage>2147483648</max_memory_usage>
            <do_not_merge_across_partitions_select_final>1</do_not_merge_across_partitions_select_final>
            <!-- No writes. Unlike 1, it lets the data source set its time limit. -->
            <readonly>2</readonly>
            <constraints>
                <max_execution_time>
                    <min>1</min>
                    <max>300</max>
                </max_execution_time>
                <max_memory_usage>
                    <const/>
                </max_memory_usage>
            </constraints>
        </grafana>
    </profiles>
    <users>
        <grafana>
            <password from_env="GRAFANA_CLICKHOUSE_PASSWORD"/>
            <networks>
                <ip>::/0</ip>
            </networks>
            <profile>grafana</profile>
            <grants>
                <query>GRANT SELECT ON aftercall.calls</query>
                <query>GRANT SELECT ON aftercall.call_latencies</query>
                <query>GRANT SELECT ON aftercall.goal_verdicts</query>
                <query>GRANT SELECT ON aftercall.monitor_verdicts</query>
                <query>GRANT SELECT ON aftercall.monitor_calls</query>
                <query>GRANT SELECT ON aftercall.call_outcomes</query>
                <query>GRANT SELECT ON aftercall.not_applicable</query>
                <query>GRANT SELECT ON aftercall.current_monitors</query>
                <query>GRANT SELECT ON aftercall.experiment_versions</query>
                <query>GRANT SELECT ON aftercall.experiment_calls</query>
                <query>GRANT SELECT ON aftercall.experiment_measures</query>
                <query>GRANT SELECT ON aftercall.judge_usage</query>
                <query>GRANT SELECT ON aftercall.judge_queue</query>
                <query>GRANT SELECT ON aftercall.analyzer_status</query>
                <query>GRANT SELECT ON aftercall.otel_traces</query>
                <query>GRANT SELECT ON aftercall.otel_traces_trace_id_ts</query>
                <query>GRANT SELECT ON aftercall.otel_logs</query>
                <!-- A view reads its tables with the rights of whoever asks. -->
                <query>GRANT SELECT ON aftercall.sessions</query>
                <query>GRANT SELECT ON aftercall.monitors</query>
                <query>GRANT SELECT ON aftercall.experiments</query>
                <query>GRANT SELECT ON aftercall.outcome_declarations</query>
                <query>GRANT SELECT ON aftercall.judge_requests</query>
                <query>GRANT SELECT ON aftercall.jobs</query>
                <query>GRANT SELECT ON aftercall.analyzer_state</query>
                <query>GRANT SELECT ON aftercall.heartbeats</query>
                <query>GRANT SELECT ON aftercall.trace_claims</query>
            </grants>
        </grafana>
    </users>
</clickhouse>
