"""The builder, on model calls written out by hand and on those of a simulated application."""

import pytest
from msgspec.structs import replace

from aftercall.frameworks.history.transcript import build_transcript
from aftercall.frameworks.messages import Exchange, tool_call, tool_result
from tests.frameworks.applications import HISTORIES, PROMPT, assistant, run_application, user


def exchange(*words, reply, prompt=PROMPT):
    """Words that start with `>` are the caller's."""
    inputs = [user(each[1:]) if each.startswith(">") else assistant(each) for each in words]
    return Exchange(prompt, inputs, [assistant(reply)])


def told(*exchanges, voice=False):
    return [message.text for message in build_transcript(exchanges, voice=voice).messages]


TWO_TURNS = (
    exchange(">Is Friday free?", reply="It is, all day."),
    exchange(">Is Friday free?", "It is, all day.", ">Book it", reply="Booked for Friday."),
)
SO_FAR = (">Is Friday free?", "It is, all day.", ">Book it", "Booked for Friday.")
SAID = [words.removeprefix(">") for words in SO_FAR]


@pytest.mark.parametrize("history", HISTORIES)
def test_a_simulated_application_is_told_exactly(history):
    for seed in range(150):
        run = run_application(seed, history)

        transcript = build_transcript(run.exchanges)

        assert [replace(message, interrupted=False) for message in transcript.messages] == run.said, seed
        assert transcript.system_prompt == PROMPT


@pytest.mark.parametrize(
    "side_call",
    [
        exchange(">Anything", reply="fine", prompt="Rate the mood."),
        exchange(*SO_FAR, ">Now give it a title", reply="Friday", prompt=""),
        exchange(*SO_FAR[:3], reply="safe", prompt="Is this allowed?"),
        exchange(*SO_FAR, reply="A booking.", prompt="Write the notes."),
        exchange(">" + " / ".join(SAID), reply="A booking."),
        exchange(reply="A booking.", prompt="Describe: " + " / ".join(SAID)),
    ],
    ids=["another prompt", "a chore", "a second opinion", "a look back", "a pasted transcript", "one in the prompt"],
)
def test_a_side_call_at_the_end_is_left_out(side_call):
    assert told(*TWO_TURNS, side_call) == SAID


def test_a_side_call_that_comes_first_gives_no_prompt():
    guard = exchange(">Is Friday free?", reply="safe", prompt="Is this allowed?")

    assert build_transcript([guard, *TWO_TURNS]).system_prompt == PROMPT
    assert told(guard, *TWO_TURNS) == SAID


def test_a_request_that_the_history_forgets_was_the_applications_own():
    aside, next_turn = exchange(*SO_FAR, ">Are they angry?", reply="No."), exchange(*SO_FAR, ">Thanks", reply="Bye.")

    assert told(*TWO_TURNS, aside, next_turn) == [*SAID, "Thanks", "Bye."]


def test_a_summary_that_replaces_the_history_is_not_a_turn():
    summary = exchange(*SO_FAR, ">Go", reply="They booked Friday.", prompt="Summarise this.")
    next_turn = exchange(">Earlier: They booked Friday.", ">Thanks", reply="Bye.")

    assert told(*TWO_TURNS, summary, next_turn) == [*SAID, "Thanks", "Bye."]


def test_a_handoff_may_start_a_new_history():
    transfer = Exchange(PROMPT, [*TWO_TURNS[1].inputs], [tool_call("1", "transfer_to_billing", None)])

    assert told(TWO_TURNS[0], transfer, exchange(reply="Billing here.", prompt="You bill.")) == [
        *SAID[:3],
        "",
        "Billing here.",
    ]


def test_a_reply_that_was_made_again_counts_once():
    again = exchange(*SO_FAR[:3], reply="Done.")

    assert told(*TWO_TURNS, again) == [*SAID[:3], "Done."]


def test_a_reply_that_was_never_spoken_is_dropped_only_from_a_voice_call():
    calls = exchange(">I need", reply="What?"), exchange(">I need", ">two seats", reply="Sure.")

    assert told(*calls, voice=True) == ["I need", "two seats", "Sure."]
    assert told(*calls) == ["I need", "What?", "two seats", "Sure."]


def test_a_fixed_opening_with_no_history_loses_nothing():
    calls = [exchange("Hello.", f">Day {n}?", reply=f"Day {n} is full.") for n in range(12)]

    assert told(*calls) == ["Hello.", *(text for n in range(12) for text in (f"Day {n}?", f"Day {n} is full."))]


def test_a_history_that_clips_old_messages_is_no_interruption():
    assert told(*TWO_TURNS, exchange(">Book…", "Booked…", ">Thanks", reply="Bye.")) == [*SAID, "Thanks", "Bye."]


def test_context_added_to_one_request_gives_way_to_the_callers_words():
    with_context = exchange(*SO_FAR[:2], ">[timetable] Book it", reply="Booked for Friday.")

    assert told(TWO_TURNS[0], with_context, exchange(*SO_FAR, ">Thanks", reply="Bye.")) == [*SAID, "Thanks", "Bye."]


def test_a_call_id_that_is_used_again_names_another_call():
    call = tool_call("call_0", "roll", None)
    one, two = (call.with_result(tool_result("call_0", "", result)) for result in "12")
    history = [user("Roll"), one, assistant("One."), user("Again"), two]

    assert told(
        Exchange(PROMPT, history[:1], [call]),
        Exchange(PROMPT, history[:2], history[2:3]),
        Exchange(PROMPT, history[:4], [call]),
        Exchange(PROMPT, history, [assistant("Two.")]),
    ) == ["Roll", "1", "One.", "Again", "2", "Two."]


def test_a_long_call():
    run = run_application(1, "whole", turns=500)

    assert told(*run.exchanges) == [message.text for message in run.said]
