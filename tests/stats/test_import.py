import subprocess
import sys


def test_importing_the_package_leaves_scipy_unloaded():
    program = "import sys, aftercall.stats; print('scipy' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
