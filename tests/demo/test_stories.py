from datetime import UTC, datetime, timedelta

import orjson
import pytest

from aftercall.demo.calls import fortnight
from aftercall.demo.judge import ScriptedJudge
from aftercall.judge import answers, prompt

UNTIL = datetime(2027, 3, 1, 0, 5, tzinfo=UTC)


@pytest.fixture(scope="module")
def calls():
    return fortnight(UNTIL)


def test_the_scripted_judge_reads_the_real_prompt_and_gives_each_story_its_own_findings(calls):
    judge = ScriptedJudge(calls)
    for call in filter(lambda call: call.conversation.reached, calls):
        turns, questions = call.conversation.turns, prompt.keyed(call.agent.goals)
        answer = orjson.dumps(judge.answer(prompt.build(turns, questions).user)).decode()
        for goal, read in zip(call.agent.goals, answers.read(answer, questions, len(turns)), strict=True):
            if not (written := call.findings.get(goal.description)):
                assert (read.value, read.reasoning) == (None, call.findings[goal.when].reasoning)
                continue
            assert (read.value, read.reasoning, read.turns) == (written.value, written.reasoning, written.turns)
            assert read.turns
            assert bool(written.cause) == bool(read.what_went_wrong) == (not read.value)


def test_calls_are_distinct_and_inside_the_fortnight(calls):
    assert len({call.conversation.id for call in calls}) == len(calls)
    assert calls[0].conversation.started_at >= UNTIL - timedelta(days=14)
    assert max(call.conversation.ended_at for call in calls) < UNTIL


def test_the_outcomes_do_not_depend_on_the_day(calls):
    def outcomes(calls):
        return [[finding.value for finding in call.findings.values()] for call in calls]

    assert outcomes(fortnight(UNTIL + timedelta(days=100, hours=7))) == outcomes(calls)


def test_each_agents_first_call_is_its_older_versions(calls):
    first = {call.agent.id: call.conversation.prompt_version for call in reversed(calls)}
    assert first == {"returns-line": "v1", "dental-booking": "warm", "billing-chat": "2.3", "table-reservations": "v1"}
