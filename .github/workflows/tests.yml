name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  tests:
    name: Lint, types and every test
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # .ci/run installs Debian's packages, and the tests of a full disk mount a small one.
    container:
      image: python:3.11-bookworm
      options: --init --shm-size=1g --cap-add=SYS_ADMIN --security-opt=apparmor=unconfined
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/run

  server-mode:
    name: Server mode on a real ClickHouse
    runs-on: ubuntu-latest
    timeout-minutes: 30
    services:
      clickhouse:
        image: clickhouse/clickhouse-server:26.12
        env:
          CLICKHOUSE_USER: tests
          CLICKHOUSE_PASSWORD: tests
        ports:
          - 8123:8123
        options: >-
          --ulimit nofile=262144:262144
          --health-cmd "wget --quiet --spider http://127.0.0.1:8123/ping"
          --health-interval 5s --health-retries 24
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test-live
        env:
          TEST_CLICKHOUSE_URL: http://tests:tests@127.0.0.1:8123

  compose:
    name: Compose with Grafana
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: docker
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: ./make-env.sh
      - run: docker compose up --build --wait --wait-timeout 300
      - name: Wait for Grafana to download its plugin
        run: curl --fail --silent --show-error --retry 60 --retry-delay 3 --retry-all-errors http://127.0.0.1:3000/api/health
      - run: make --directory .. test-live
        env:
          TEST_COMPOSE_ENV_FILE: docker/.env
      - if: failure()
        run: docker compose logs --no-color
