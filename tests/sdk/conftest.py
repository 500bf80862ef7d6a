import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SDKS = HERE.parents[1] / "sdk"

# The Python SDK is a package of its own, which the server's environment does not install.
sys.path.insert(0, str(SDKS / "python"))


def run(command, folder, settings):
    """Run a program to its end. It sees none of the developer's own telemetry settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("LIVEKIT_", "OTEL_"))}
    done = subprocess.run(command, cwd=folder, env=inherited | settings, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def python():
    """Runs a program in python_agents."""
    folder, path = HERE / "python_agents", {"PYTHONPATH": str(SDKS / "python")}
    return lambda program, **settings: run([sys.executable, program], folder, path | settings)


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """Runs a program in node_agents, with the SDK packed and installed as its README says."""
    folder = tmp_path_factory.mktemp("node")
    shutil.copytree(HERE / "node_agents", folder, dirs_exist_ok=True)
    package = run(["npm", "pack", "--silent", SDKS / "node"], folder, {}).strip()
    run(["npm", "install", "--no-package-lock", "--no-audit", "--ignore-scripts", folder / package], folder, {})
    yield lambda program, **settings: run(["node", program], folder, settings)
    # LiveKit's packages run to hundreds of megabytes, and pytest keeps its last few temporary folders.
    shutil.rmtree(folder)
