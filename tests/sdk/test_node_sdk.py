import re
from pathlib import Path

SUITE = Path(__file__).with_name("node_agents") / "sdk.test.js"


def test_the_suite_written_in_javascript_passes(node):
    written = re.findall(r"^test\('(.+?)',", SUITE.read_text(), re.MULTILINE)

    output = node(SUITE.name, NODE_OPTIONS="--test-reporter=tap")

    assert written
    assert re.findall(r"^ok \d+ - (.+)$", output, re.MULTILINE) == written
