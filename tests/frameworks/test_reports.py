from dataclasses import replace
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from aftercall.frameworks import rebuild
from aftercall.frameworks.reports import to_report
from aftercall.schema.calls.conversation import Goal, GoalSource, Role, Turn
from aftercall.schema.calls.reported_verdicts import ReportedGoalVerdict, ReportedMonitorVerdict
from aftercall.schema.calls.tags import MAX_GOALS
from tests.frameworks.captures import RECEIVED_AT, evidence
from tests.frameworks.pieces import chat, from_reports, span, stored, texts

NINE, TEN = (datetime(2027, 1, 2, hour, tzinfo=UTC) for hour in (9, 10))
JUDGED = {"reasoning": "It did.", "turns": (1,), "judge_model": "judge", "judged_at": TEN}
MET = {"name": "a", "description": "a", "met": True, **JUDGED}


def saying(*words, **fields):
    return {"messages": [{"role": "user", "content": each} for each in words], **fields}


def test_messages_in_every_form_of_openais_format():
    call = from_reports(
        {
            "account_id": 7,
            "prompt_version": None,
            "unheard_of": 1,
            "messages": [
                {"role": "Developer", "content": "Be brief."},
                {"role": "USER", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {}}]},
                {
                    "role": "assistant",
                    "content": None,
                    "tool_calls": [
                        {"id": "1", "function": {"name": "find", "arguments": '{"b": 1, "a": "\\u00e9"}'}},
                        {"id": "2", "function": {"name": "find", "arguments": "not JSON"}},
                    ],
                },
                {"role": "tool", "tool_call_id": "2", "content": {"ok": False}, "is_error": True},
                {"role": "tool", "tool_call_id": "1", "content": '{"kept": "as sent"}'},
                {"role": "assistant", "function_call": {"name": "pay", "arguments": '{"iban": 123456789012345678901}'}},
                {"role": "function", "name": "pay", "content": "paid"},
                {"role": "tool", "name": "lost", "content": "its call is missing"},
                {"role": "system", "content": "Wrap up."},
                {"role": "assistant", "refusal": "No \ud83d"},
            ],
        }
    )

    assert (call.system_prompt, call.account_id, call.version_derived) == ("Be brief.", "7", True)
    assert call.turns == (
        Turn(Role.USER, "Hi"),
        Turn(Role.TOOL, '{"kept": "as sent"}', "find", '{"a":"é","b":1}'),
        Turn(Role.TOOL, '{"ok":false}', "find", '"not JSON"', tool_failed=True),
        Turn(Role.TOOL, "paid", "pay", '{"iban":123456789012345678901}'),
        Turn(Role.TOOL, "its call is missing", "lost", "{}"),
        Turn(Role.ASSISTANT, "No ?"),
    )
    assert from_reports(to_report(call)) == call


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"id": " "}, "at least 1"),
        ({"id": True}, "valid string"),
        ({"agent_id": None}, "required"),
        ({"agent_id": "é" * 257}, "at most 512 bytes"),
        ({"started_at": "2027-01-02T09:00:00"}, "time zone"),
        ({"messages": [{"role": "narrator"}]}, "'user'"),
        ({"messages": [{"content": "Whose words?"}]}, "'role'"),
        ({"messages": [*saying("a", "b")["messages"], {"role": "user", "utterance": "Hi"}, {}]}, r"messages\.2\n"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"function": {}}]}]}, "a name for each tool call"),
        ({"transcript": "Agent: Hello\nCaller: Hi"}, r"transcript\n.*named 'messages'"),
        ({"log": [{"from": "human", "value": "Hi"}], "messages": []}, r"log\n.*named 'messages'"),
        ({"chat_history": {"items": [{"role": "user", "content": ["Hi"]}]}}, "named 'messages'"),
        ({"messages": [{"role": "assistant", "latency_ms": float("inf")}]}, "finite"),
        ({"input_tokens": -1}, "greater than or equal"),
        ({"goals": [{"name": "a:b", "description": "c"}]}, "no colon"),
        ({"goal_verdicts": [MET | {"turns": [-1]}]}, "turns"),
        ({"goal_verdicts": [MET | {"judged_at": 0}]}, "judged_at"),
        ({"monitor_verdicts": [JUDGED | {"monitor_id": "m", "revision": 1, "value": float("nan")}]}, "finite"),
    ],
)
def test_a_bad_report_is_refused_with_its_reason(fields, reason):
    with pytest.raises(ValidationError, match=reason):
        stored(fields)


@pytest.mark.parametrize("depth", [50, 150, 230, 253, 300, 2000])
def test_nested_content_is_refused_or_read_back(depth):
    content = "core"
    for _ in range(depth):
        content = [content]

    try:
        report = stored({"messages": [{"role": "tool", "content": content}]})
    except ValidationError:
        assert depth > 50
    else:
        assert "core" in rebuild(evidence(reports=[report])).turns[0].text


@pytest.mark.parametrize(
    ("fields", "times"),
    [
        ({"started_at": "2027-01-02T10:00:00.0004+01:00", "ended_at": TEN.timestamp()}, (NINE, TEN)),
        ({"ended_at": TEN.timestamp() * 1000}, (TEN, TEN)),
        ({"started_at": NINE}, (NINE, NINE)),
        ({"started_at": TEN, "ended_at": NINE}, (TEN, TEN)),
        ({"started_at": "0001-01-01T00:00:00+05:00", "ended_at": "9999-01-01T00:00:00Z"}, (RECEIVED_AT, RECEIVED_AT)),
    ],
)
def test_times(fields, times):
    call = from_reports(fields)

    assert (call.started_at, call.ended_at) == times


def test_the_latest_transcript_wins_and_tags_add_up():
    call = from_reports(
        saying("early", "and longer", ended_at=NINE, tags=["goal:a"], goal_verdicts=[MET]),
        saying("late", ended_at=TEN),
        {"tags": ["goal:b"]},
    )

    assert (texts(call), call.ended_at, call.verdicts) == (["late"], TEN, ())
    assert {goal.name for goal in call.goals} == {"a", "b"}


def test_of_two_that_ended_together_the_longer_wins():
    assert texts(from_reports(saying("a", "b"), saying("a much longer message"))) == ["a", "b"]


def test_a_report_outranks_spans():
    spans = [span(0, chat("span", "reply", **{"session.tags": ["agent_id:other", "goal:a"]}))]

    call = rebuild(evidence(spans, reports=[stored(saying("report", started_at=NINE, ended_at=TEN))]))

    assert (texts(call), call.agent_id, call.started_at, call.goals) == (["report"], "desk", NINE, (Goal("a", "a"),))


@pytest.mark.parametrize(
    ("reports", "reason"),
    [
        ([saying("Hi"), saying("Hello", agent_id="other")], "different agents: desk and other"),
        ([{"account_id": "a"}, {"tags": ["account_id:b"]}], "different accounts: a and b"),
        ([{"tags": [f"goal:{n}" for n in range(MAX_GOALS + 1)]}], "51 goals"),
    ],
)
def test_faults(reports, reason):
    assert reason in from_reports(*reports).fault


def test_a_report_without_an_account_conflicts_with_none():
    call = from_reports({"account_id": "a"}, saying("Hi"))

    assert (call.account_id, call.fault) == ("a", "")


def test_a_version_tag_outranks_the_field_and_two_versions_make_none():
    prompted = {"prompt_version": "1", "messages": [{"role": "system", "content": "Be brief."}]}
    mixed = from_reports(prompted, {"prompt_version": "2"})

    assert from_reports(prompted | {"tags": ["prompt_version:1"]}).prompt_version == "1"
    torn = from_reports({"prompt_version": "1", "tags": ["prompt_version:2"]})
    assert torn.prompt_version == from_reports(to_report(torn)).prompt_version == ""
    assert mixed.prompt_version == from_reports(to_report(mixed)).prompt_version == ""


def test_an_export_keeps_verdicts_and_the_agents_own_goals():
    call = replace(
        from_reports(saying("Hi", tags=["goal:a"], simulated=True)),
        goals=(Goal("a", "a"), Goal("b", "Set on the agent", GoalSource.AGENT)),
    )
    reported = (ReportedGoalVerdict(**MET), ReportedMonitorVerdict(monitor_id="m", revision=2, value=None, **JUDGED))
    call = replace(call, verdicts=tuple(verdict.on_transcript(call.digest) for verdict in reported))

    assert from_reports(to_report(call)) == call
