import os
import shutil
import subprocess
import sys
from pathlib import Path

import playwright
import pytest

HERE = Path(__file__).parent
SDKS = HERE.parents[1] / "sdk"
# LiveKit needs Node 20.9, and Debian 12 has 18. Playwright brings a recent one, which constraints.txt pins.
NODE = Path(playwright.__file__).with_name("driver") / "node"
# Debian keeps npm's own modules here, where only its own Node looks.
NPM_MODULES = {"NODE_PATH": "/usr/share/nodejs"}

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
    npm = shutil.which("npm")
    assert npm, "These tests need `npm` on PATH."
    # It leaves out the binaries that do not suit the Node that runs it. A version manager's npm is a shell script.
    command = [NODE, npm] if Path(npm).resolve().suffix == ".js" else [npm]
    package = run([*command, "pack", "--silent", SDKS / "node"], folder, NPM_MODULES).strip()
    run([*command, "install", "--no-package-lock", "--no-audit", "--ignore-scripts", package], folder, NPM_MODULES)
    yield lambda program, **settings: run([NODE, program], folder, settings)
    # LiveKit's packages run to hundreds of megabytes, and pytest keeps its last few temporary folders.
    shutil.rmtree(folder)
