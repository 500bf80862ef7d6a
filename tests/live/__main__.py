"""python -m tests.live [PYTEST OPTION ...]

Tests against the real thing. Each part runs only when its setting is given. No file here is named test_*.py, so that a
plain pytest never collects one.
"""

import os
import subprocess
import sys
from dataclasses import dataclass

from aftercall.frameworks.platforms import PLATFORMS

# A long traceback shows arguments, which may be keys. The folders may hold real calls.
PYTEST = [sys.executable, "-m", "pytest", "--quiet", "--tb=short", "--override-ini=tmp_path_retention_policy=none"]
SERVER_MODE = ["-p", "tests.live.server_mode", "-m", "not system", "--numprocesses=4", "--dist=loadfile"]


@dataclass
class Part:
    name: str
    setting: str
    tests: list[str]


PARTS = [
    Part("ClickHouse server", "TEST_CLICKHOUSE_URL", SERVER_MODE),
    Part("Judge", "OPENAI_API_KEY", ["tests/live/judge.py"]),
    Part("Slack", "TEST_SLACK_WEBHOOK_URL", ["tests/live/slack.py"]),
    *(Part(p.title, p.key_setting, ["tests/live/platforms.py", "-k", p.name]) for p in PLATFORMS.values()),
    Part("Compose and Grafana", "TEST_COMPOSE_ENV_FILE", ["tests/live/compose.py"]),
]


def main(options):
    passed = {}
    for part in PARTS:
        if os.environ.get(part.setting, "").strip():
            print(f"\n{part.name}", flush=True)
            passed[part.name] = subprocess.run([*PYTEST, *part.tests, *options], check=False).returncode == 0
    print()
    for part in PARTS:
        result = {True: "passed", False: "FAILED", None: f"not run: set {part.setting}"}[passed.get(part.name)]
        print(f"{part.name:<22}{result}")
    if not passed:
        sys.exit("\nNothing ran. docs/testing.md says what each part needs.")
    sys.exit(not all(passed.values()))


if __name__ == "__main__":
    main(sys.argv[1:])
