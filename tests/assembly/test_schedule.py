"""When a call ends, on a clock that the test holds."""

from aftercall.analyzer.assembly.schedule import Schedule
from aftercall.schema.calls.session import Session
from aftercall.schema.times import EPOCH


def heard(at, end_marked=False, **earlier):
    """With `earlier`, the call has ended before."""
    schedule = Schedule(idle_seconds=300)
    schedule.touch("call", end_marked, at)
    stored = Session(id="call", started_at=EPOCH, ended_at=EPOCH, ended=True, **earlier) if earlier else None
    schedule.recognise("call", stored)
    return schedule


def ends_at(schedule, time):
    return schedule.take_ended(time - 0.5, 10) == [] and schedule.take_ended(time, 10) == ["call"]


def test_a_call_ends_a_second_after_its_end_marker_or_else_when_idle():
    assert ends_at(heard(10, end_marked=True), 11)
    assert ends_at(heard(10), 310)


def test_each_piece_restarts_the_quiet_time():
    schedule = heard(10)
    schedule.touch("call", False, 200)

    assert ends_at(schedule, 500)


def test_each_resumption_doubles_the_idle_time_up_to_an_hour():
    assert ends_at(heard(0, resumptions=0), 600)
    assert ends_at(heard(0, resumptions=2), 2_400)
    assert ends_at(heard(0, resumptions=5_000), 3_600)


def test_a_late_piece_of_a_call_that_hung_up_waits_only_a_second():
    schedule = Schedule(idle_seconds=300)
    schedule.touch("call", False, 10)
    schedule.recognise("call", Session(id="call", started_at=EPOCH, ended_at=EPOCH, ended=True, end_marked=True))

    assert ends_at(schedule, 11)


def test_time_in_which_nobody_listened_is_not_quiet_time():
    schedule = heard(10)
    schedule.restart_quiet_time(1_000)

    assert ends_at(schedule, 1_300)


def test_a_call_that_is_never_quiet_ends_anyway():
    for end_marked, gap, limit in ((True, 0.5, 30), (False, 200, 4 * 3_600)):
        schedule = heard(0, end_marked)
        for step in range(1, round(limit / gap)):
            schedule.touch("call", False, step * gap)

        assert ends_at(schedule, limit)


def test_a_piece_that_comes_during_assembly_ends_the_call_once_more():
    schedule = heard(10, end_marked=True)
    assert ends_at(schedule, 11)
    schedule.touch("call", False, 12)
    assert schedule.take_ended(20, 10) == []

    schedule.finish("call")

    assert schedule.take_ended(20, 10) == ["call"]
    schedule.finish("call")
    assert "call" not in schedule


def test_a_postponed_call_waits_whatever_arrives():
    schedule = heard(10, end_marked=True)
    assert ends_at(schedule, 11)

    schedule.postpone(["call"], 50)
    schedule.touch("call", True, 12)

    assert ends_at(schedule, 50)


def test_new_calls_share_a_round_of_previews_and_the_leader_wakes_for_it():
    schedule = heard(0)
    assert schedule.take_previews(0, 10) == ["call"]
    for id, at in (("second", 0.1), ("third", 0.3)):
        schedule.touch(id, False, at)
        schedule.recognise(id, None)
        assert schedule.take_previews(at, 10) == []

    assert (wait := schedule.seconds_until_work(0.5)) < 0.5
    assert schedule.take_previews(0.5 + wait, 10) == ["third", "second"]


def test_a_resumed_call_is_previewed_at_least_each_minute():
    schedule = heard(0, resumptions=9)
    assert schedule.take_previews(3_000, 10) == ["call"]
    schedule.touch("call", False, 3_001)

    assert (schedule.take_previews(3_059, 10), schedule.take_previews(3_060, 10)) == ([], ["call"])
