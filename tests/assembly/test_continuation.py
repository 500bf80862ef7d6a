"""A call gets new pieces after retention has deleted its first ones."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from aftercall.analyzer.assembly.continuation import rebuild_on
from tests.frameworks.captures import evidence
from tests.frameworks.pieces import chat, from_reports, from_spans, span, stored, texts

TAGS = {"session.tags": ["agent_id:support", "account_id:acme", "goal:a"]}


def turn(day, history=(), **more):
    attributes = chat(f"Day {day}", f"Noted {day}.", **more)
    for earlier in reversed(history):
        attributes["gen_ai.input.messages"][:0] = [
            message for key in ("input", "output") for message in turn_messages(earlier, key)
        ]
    return span(day, attributes)


def turn_messages(day, key):
    return chat(f"Day {day}", f"Noted {day}.")[f"gen_ai.{key}.messages"]


def reported(words, hour):
    return {"messages": [{"role": "user", "content": words}], "ended_at": f"2027-01-02T{hour:02}:00:00Z"}


@given(st.integers(2, 8), st.integers(1, 4), st.integers(0, 8))
def test_a_daily_chat_keeps_each_turn_once_however_much_is_kept_or_repeated(days, kept_days, history_days):
    spans = [turn(day, range(max(0, day - history_days), day), **(TAGS if day == 0 else {})) for day in range(days)]
    call = from_spans(spans[0])

    for today in range(1, days):
        remaining = evidence(spans[max(0, today + 1 - kept_days) : today + 1])
        call = rebuild_on(call, remaining)
        assert rebuild_on(call, remaining) == call

    whole = from_spans(*spans)
    assert replace(call, span_count=days) == whole


def test_the_same_words_on_a_later_day_are_new_turns():
    call = rebuild_on(from_spans(span(1, chat("Hi", "Hello."))), evidence([span(9, chat("Hi", "Hello."))]))

    assert texts(call) == ["Hi", "Hello.", "Hi", "Hello."]


def test_a_resend_of_an_old_piece_or_a_note_leaves_the_transcript():
    earlier = from_spans(turn(1, **TAGS), turn(2), turn(3))

    assert rebuild_on(earlier, evidence([turn(2)])) == earlier
    noted = rebuild_on(earlier, evidence(reports=[stored({"agent_id": "crm", "tags": ["goal:b"]})]))
    assert (noted.turns, noted.agent_id, [goal.name for goal in noted.goals]) == (earlier.turns, "support", ["a", "b"])


def test_the_report_that_ended_last_wins():
    earlier = from_reports(reported("Noon", 10))

    for hour, words in ((9, "Noon"), (11, "Other")):
        assert texts(rebuild_on(earlier, evidence(reports=[stored(reported("Other", hour))]))) == [words]


def test_another_account_fails_the_call_for_good_and_adds_none_of_its_words():
    earlier = from_spans(turn(1, **TAGS))

    failed = rebuild_on(earlier, evidence([turn(2, account_id="globex")]))

    assert "different accounts: acme and globex" in failed.fault
    assert (failed.account_id, failed.tags, failed.turns) == ("", (), earlier.turns)
    assert rebuild_on(failed, evidence([turn(3, account_id="globex")])) == failed
