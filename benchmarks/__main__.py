"""python -m benchmarks [NAME ...]"""

import argparse
import os
import platform

from benchmarks import (
    contention,
    footprint,
    ingest,
    judging,
    limits,
    masking,
    pages,
    peers,
    shipping,
    soak,
    transfer,
    version_check,
    webhooks,
)

BENCHMARKS = {
    "peers": peers.run,
    "tracing-servers": peers.tracing_servers,
    "formats": ingest.formats,
    "small-senders": ingest.small_senders,
    "sustained": ingest.sustained,
    "uploads": ingest.uploads,
    "webhooks": webhooks.run,
    "verdicts": judging.verdicts,
    "backfill": judging.backfill,
    "contention": contention.run,
    "pages": pages.run,
    "dimensions": pages.dimensions,
    "dimensions-ingest": ingest.dimensions,
    "outcomes": pages.outcomes,
    "digest": pages.digest,
    "footprint": footprint.run,
    "transfer": transfer.run,
    "masking-errors": masking.accuracy,
    "masking-cost": masking.cost,
    "shipping": shipping.run,
    "check-errors": version_check.error_rates,
    "limits": limits.run,
    "soak": soak.run,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="With no name, runs them all.")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
parser.add_argument("--scale", type=float, default=1, help="shrinks or grows every load and duration")
arguments = parser.parse_args()
if unknown := set(arguments.names) - BENCHMARKS.keys():
    parser.error(f"no such benchmark: {', '.join(unknown)}")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, scale {arguments.scale:g}")
for name in arguments.names or BENCHMARKS:
    print(f"\n{name}", flush=True)
    BENCHMARKS[name](arguments.scale)
