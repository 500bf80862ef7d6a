def test_the_suite_written_in_javascript_passes(node):
    assert "# fail 0" in node("sdk.test.js", NODE_OPTIONS="--test-reporter=tap")
