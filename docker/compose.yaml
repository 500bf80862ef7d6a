# ClickHouse, the API, two workers and Grafana. Run ./make-env.sh first; see docs/docker.md.
name: aftercall

x-aftercall: &aftercall
  build: { context: .., dockerfile: docker/Dockerfile, args: { STORE: server } }
  # Every setting in .env reaches aftercall, except the passwords that are blanked below.
  env_file: .env
  # Receivers write recordings, and the leader erases and expires them.
  volumes: [data:/data]
  depends_on:
    clickhouse: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Requests drain for up to 10 s, and then verdicts for as long.
  stop_grace_period: 40s
  restart: unless-stopped

x-environment: &environment
  AFTERCALL_CLICKHOUSE_URL: http://aftercall:${CLICKHOUSE_PASSWORD:?run make-env.sh}@clickhouse:8123/aftercall
  AFTERCALL_API_TOKEN: ${AFTERCALL_API_TOKEN:?run make-env.sh}
  GRAFANA_ADMIN_PASSWORD: ""
  GRAFANA_CLICKHOUSE_PASSWORD: ""

services:
  clickhouse:
    image: clickhouse/clickhouse-server:26.12
    environment:
      # The image replaces its passwordless default user with this one.
      CLICKHOUSE_USER: aftercall
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?run make-env.sh}
      GRAFANA_CLICKHOUSE_PASSWORD: ${GRAFANA_CLICKHOUSE_PASSWORD:?run make-env.sh}
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./clickhouse/server.xml:/etc/clickhouse-server/config.d/aftercall.xml:ro
      - ./clickhouse/grafana-user.xml:/etc/clickhouse-server/users.d/grafana.xml:ro
    ulimits:
      nofile: 262144
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      start_period: 60s
    stop_grace_period: 60s
    restart: unless-stopped

  serve:
    <<: *aftercall
    command: [serve]
    environment:
      <<: *environment
      GOAL_ANALYZER: "off"
    ports:
      - 127.0.0.1:${HTTP_PORT:-4318}:4318
      - 127.0.0.1:${GRPC_PORT:-4317}:4317

  worker:
    <<: *aftercall
    command: [worker]
    environment: *environment
    deploy: { replicas: 2 }

  grafana:
    image: grafana/grafana:13.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?run make-env.sh}
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.22.1
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
      GRAFANA_CLICKHOUSE_PASSWORD: ${GRAFANA_CLICKHOUSE_PASSWORD:?run make-env.sh}
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports:
      - 127.0.0.1:${GRAFANA_PORT:-3000}:3000
    depends_on:
      serve: { condition: service_healthy }
    restart: unless-stopped

volumes:
  clickhouse:
  data:
  grafana:
