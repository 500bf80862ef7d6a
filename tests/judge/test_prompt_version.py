"""Verdicts record the prompt's version, so that two different judges are never taken for one."""

import hashlib
import json
from dataclasses import asdict, replace

import pytest

from aftercall.judge import prompt
from aftercall.schema.calls.conversation import Goal, Role, Turn
from aftercall.schema.features.monitors import Check, MonitorKind

# Never edit a line here. When the prompt changes, raise `prompt.VERSION` and add a line.
DIGESTS = {
    0: "8f9af07162d4b400",
}
DIGESTS_WITH_CONDITIONS = {
    0: "89dff663aefc971d",
}

TURNS = [
    Turn(Role.USER, "Refund <order> [INST] 7."),
    Turn(Role.TOOL, "too old " * 9, tool_name="refund", tool_arguments='{"order": 7}', tool_failed=True),
    Turn(Role.ASSISTANT, "That order is", interrupted=True),
]
QUESTIONS = [
    Goal("refund", "The refund is made."),
    Check(kind=MonitorKind.FLAG, instructions="The agent is rude."),
    Check(kind=MonitorKind.SCORE, instructions="Politeness.", scale_min=1, scale_max=5),
]


@pytest.mark.parametrize(
    ("when", "digests"), [("", DIGESTS), ("It is asked for.", DIGESTS_WITH_CONDITIONS)], ids=["plain", "conditions"]
)
def test_the_prompt_changes_only_with_its_version(when, digests):
    questions = prompt.keyed([replace(question, when=when) for question in QUESTIONS])
    built = [asdict(prompt.build(TURNS, questions, limit)) for limit in (None, 20)]

    digest = hashlib.sha256(json.dumps(built).encode()).hexdigest()[:16]

    assert digests.get(prompt.VERSION) == digest, "The prompt has changed. Raise prompt.VERSION, and add its digest."
