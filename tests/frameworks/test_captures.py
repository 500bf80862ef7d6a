"""Traffic from the real clients gives the conversation that each was scripted to have."""

import json

import pytest

from aftercall.frameworks import rebuild
from aftercall.schema.conversation import Role
from tests.frameworks.captures import CAPTURES, expected, read_capture


@pytest.mark.parametrize("folder", CAPTURES, ids=lambda folder: folder.name)
def test_a_capture_gives_its_scripted_conversation(folder):
    want, call = expected(folder), rebuild(read_capture(folder))

    said = [{"role": t.role.lower(), "text": t.text.strip()} for t in call.turns if t.role is not Role.TOOL]
    tools = [
        {"name": t.tool_name, "arguments": json.loads(t.tool_arguments)} for t in call.turns if t.role is Role.TOOL
    ]
    assert said == want["messages"]
    assert tools == want["tool_calls"]
    assert (call.agent_id, call.system_prompt) == (want["agent_id"], want["system_prompt"])
    assert {goal.name: goal.description for goal in call.goals} == {g["name"]: g["description"] for g in want["goals"]}
