#!/bin/sh
# Writes random secrets for compose.yaml to .env, beside this script. They are hex, so they are safe in a URL.
set -eu
cd "$(dirname "$0")"
if [ -e .env ]; then
    echo "$PWD/.env exists already. Edit it instead." >&2
    exit 1
fi
umask 077
for name in AFTERCALL_API_TOKEN AFTERCALL_INGEST_TOKEN CLICKHOUSE_PASSWORD GRAFANA_ADMIN_PASSWORD GRAFANA_CLICKHOUSE_PASSWORD; do
    echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done >.env
printf '# Any other setting can go here too.\nOPENAI_API_KEY=\n' >>.env
echo "Wrote $PWD/.env. Set OPENAI_API_KEY in it to turn judging on."
