import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PINS = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pinned = {(canonicalize_name(pin.name), exact.version) for pin in PINS for exact in pin.specifier}

    def is_pinned(wanted):
        return any(name == canonicalize_name(wanted.name) and version in wanted.specifier for name, version in pinned)

    dependencies = project["dependencies"] + project["optional-dependencies"]["dev"]
    assert [line for line in dependencies if not is_pinned(Requirement(line))] == [], "Run `make constraints UPGRADE=`."


def test_a_pin_is_one_version_and_no_address():
    assert [pin for pin in PINS if pin.url or [exact.operator for exact in pin.specifier] != ["=="]] == []
