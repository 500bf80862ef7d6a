import json

import pytest

from aftercall.frameworks.labels import split_tags
from aftercall.judge import answers, prompt
from aftercall.judge.errors import BadAnswer
from aftercall.schema.calls.conversation import Goal, Role, Turn
from aftercall.schema.calls.tags import parse_tags
from aftercall.schema.features.monitors import Check, MonitorKind

TURNS = [Turn(Role.USER, "Hello")]
GOAL = Goal("refund", "It is refunded", when="A refund is asked for")
SCORE = Check(kind=MonitorKind.SCORE, instructions="Tact", when="The caller is upset", scale_min=1, scale_max=5)


def read(question, **answer):
    keyed = prompt.keyed([question])
    return answers.read(json.dumps({key: {"reasoning": "Why.", "turns": [1], **answer} for key in keyed}), keyed, 1)[0]


def test_applies_is_asked_before_the_verdict_and_only_of_a_question_with_a_condition():
    built = prompt.build(TURNS, prompt.keyed([GOAL, Goal("greeted", "The caller is greeted")]))

    shapes = [built.schema["$defs"][one["$ref"].rpartition("/")[2]] for one in built.schema["properties"].values()]
    assert [shape["required"] for shape in shapes] == [
        ["reasoning", "turns", "applies", "met", "what_went_wrong"],
        ["reasoning", "turns", "met", "what_went_wrong"],
    ]
    assert 'goal_1: {"when":"A refund is asked for","goal":"It is refunded"}' in built.user


@pytest.mark.parametrize(
    ("question", "rest"), [(GOAL, {"met": True}), (GOAL, {"met": None}), (GOAL, {}), (SCORE, {"score": 0})]
)
def test_the_rest_of_an_answer_that_does_not_apply_is_ignored(question, rest):
    assert read(question, applies=False, **rest) == answers.Answer(None, "Why.", (1,))


@pytest.mark.parametrize("answer", [{"met": True}, {"applies": "no", "met": True}, {"applies": True}])
def test_neither_part_is_guessed(answer):
    with pytest.raises(BadAnswer):
        read(GOAL, **answer)


def test_a_goal_with_no_condition_cannot_be_waved_away():
    assert read(Goal("refund", "It is refunded"), applies=False, met=False).value == 0


def test_a_tag_gives_its_condition_in_any_order_and_with_commas():
    tags = split_tags("goal_when:refund:Asked for: now, or later, goal:refund:Done, goal_when:absent:Never")
    assert parse_tags(tags).goals == (Goal("refund", "Done", when="Asked for: now, or later"),)
