import subprocess
import sys
import tomllib
from pathlib import Path

SDK = Path(__file__).parents[2] / "sdk/python"


def test_the_sdk_uses_nothing_that_its_oldest_python_lacks():
    """mypy knows which release added each name in the standard library."""
    oldest = tomllib.loads((SDK / "pyproject.toml").read_text())["project"]["requires-python"].removeprefix(">=")
    options = ["--config-file=", "--cache-dir=/dev/null", "--no-site-packages", "--ignore-missing-imports"]
    command = [sys.executable, "-m", "mypy", f"--python-version={oldest}", *options, "aftercall_sdk"]
    checked = subprocess.run(command, cwd=SDK, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
