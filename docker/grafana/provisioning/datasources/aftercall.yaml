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
      logs:
        defaultDatabase: aftercall
        defaultTable: otel_logs
        timeColumn: Timestamp
        levelColumn: SeverityText
        messageColumn: Body
    secureJsonData:
      password: $GRAFANA_CLICKHOUSE_PASSWORD
