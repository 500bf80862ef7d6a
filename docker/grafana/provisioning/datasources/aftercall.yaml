apiVersion: 1
datasources:
  - name: aftercall
    uid: aftercall
    type: grafana-clickhouse-datasource
    isDefault: true
    editable: false
    jsonData:
      host: clickhouse
      port: 8123
      protocol: http
      username: grafana
      defaultDatabase: aftercall
      traces: { defaultDatabase: aftercall, defaultTable: otel_traces, otelEnabled: true, otelVersion: latest }
      # Only the OpenTelemetry mapping names the logs' trace id, which a trace's "View logs" needs.
      logs: { defaultDatabase: aftercall, defaultTable: otel_logs, otelEnabled: true, otelVersion: latest }
    secureJsonData:
      password: $GRAFANA_CLICKHOUSE_PASSWORD
