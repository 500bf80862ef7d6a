import pytest

from aftercall.schema.calls.conversation import Goal
from aftercall.schema.calls.tags import parse_tags


@pytest.mark.parametrize(
    ("tags", "goals"),
    [
        (["goal:time:Say it: 10:30"], [Goal("time", "Say it: 10:30")]),
        (["goal:refund"], [Goal("refund", "refund")]),
        ([" Goal : Refund : Issued "], [Goal("Refund", "Issued")]),
        (["goal:a:first", "goal:a:second"], [Goal("a", "first")]),
        (["goal:a", "goal:a:described"], [Goal("a", "described")]),
        (["goal", "goal:", "goal::nameless", "goals:a:b"], []),
    ],
)
def test_goals(tags, goals):
    assert list(parse_tags(tags).goals) == goals


def test_the_first_name_wins_and_versions_add_up():
    tags = parse_tags(
        ["agent_id:", "AGENT_ID: a:1", "agent_id:b", "agent_name:Desk", "prompt_version:1", "prompt_version:2"]
    )

    assert (tags.agent_id, tags.agent_name, tags.account_ids) == ("a:1", "Desk", set())
    assert tags.prompt_versions == {"1", "2"}
