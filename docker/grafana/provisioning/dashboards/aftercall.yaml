apiVersion: 1
providers:
  - name: aftercall
    folder: aftercall
    type: file
    options:
      path: /etc/grafana/dashboards
