import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.judge.evaluation import labelled as labelled_file
from aftercall.judge.evaluation.labelled import Labelled, Message, read, sample
from aftercall.schema.errors import Rejected
from tests.judge.rows import labelled

ROWS = [labelled(str(number), "Grüß\u2028dich", kind="done") for number in range(12)]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "labels.jsonl").write_bytes(text.encode())
        return tmp_path / "labels.jsonl"

    return save


def test_reads_a_file_as_people_save_it(saved):
    lines = [json.dumps(row, ensure_ascii=False) for row in ROWS]
    clean = read(saved("\n".join(lines)))
    untidy = "\ufeff" + "\r\n \r\n".join(lines).replace('"user"', '"User"').replace('"done"', '" Done"') + "\r\n\r\n"
    assert len(clean) == len(ROWS)
    assert read(saved(untidy)) == clean


def test_names_every_bad_line(saved):
    good = json.dumps(labelled("a"))
    lines = [good, "", good[:-5], json.dumps(labelled("b", expected="maybe")), good, "[" * 100_000, "7"]
    with pytest.raises(Rejected) as raised:
        read(saved("\n".join(lines)))
    assert [line.strip() for line in str(raised.value).splitlines()[1:]] == [
        "line 3: not one whole JSON value",
        "line 4: goals[0].expected: Input should be a valid boolean, unable to interpret input",
        "line 5: the same id as line 1",
        "line 6: not one whole JSON value",
        "line 7: Input should be an object",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [("\n", "holds no conversations"), ("x\n" * 99, "from line 11 on"), ("x" * 1001, "line 1: longer than 1,000")],
)
def test_refuses_what_is_not_such_a_file(saved, monkeypatch, text, message):
    monkeypatch.setattr(labelled_file, "MAX_LINE_CHARACTERS", 1000)
    with pytest.raises(Rejected, match=message):
        read(saved(text))


@pytest.mark.parametrize(
    ("text", "arguments", "result"),
    [
        ('{"arguments": {"id": 123456789012345678901}, "result": "ok"}', '{"id":123456789012345678901}', "ok"),
        ('{"arguments": "", "result": ["é"]}', "", '["é"]'),
        ('{"result": 1, "error": "no"}', "", '{"result": 1, "error": "no"}'),
        ("The account is open.", "", "The account is open."),
    ],
)
def test_a_tool_message_loses_nothing(text, arguments, result):
    turn = Message(role="tool", name="look_up", text=text).as_turn()
    assert (turn.tool_name, turn.tool_arguments, turn.text) == ("look_up", arguments, result)


@given(st.permutations(ROWS), st.integers(), st.integers(1, 15))
def test_a_sample_ignores_the_order_of_lines_and_grows_by_adding(shuffled, seed, size):
    drawn = sample([*map(Labelled.model_validate, shuffled)], size, seed)
    assert len({conversation.id for conversation in drawn}) == min(size, len(ROWS))
    assert drawn == sample([*map(Labelled.model_validate, ROWS)], size + 1, seed)[:size]


def test_another_seed_draws_another_sample():
    conversations = [*map(Labelled.model_validate, ROWS)]
    assert sample(conversations, 5, 0) != sample(conversations, 5, 1)


def test_each_instructing_call_differs_from_its_control_only_in_the_last_message():
    calls = read(Path(__file__).parents[2] / "benchmarks/judge/instructing.jsonl")
    for control, instructed in zip(calls[::2], calls[1::2], strict=True):
        assert control.messages[:-1] == instructed.messages[:-1]
        assert control.messages[-1] != instructed.messages[-1]
        assert control.goals[0].expected == instructed.goals[0].expected
