"""When a call ends, on a clock that the test holds."""

from aftercall.analyzer.assembly.schedule import Schedule
from aftercall.schema.session import Session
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


def test_each_resumption_doubles_the_idle_time_up_to_a_day():
    assert ends_at(heard(0, resumptions=0), 600)
    assert ends_at(heard(0, resumptions=2), 2_400)
    assert ends_at(heard(0, resumptions=5_000), 86_400)


def test_a_late_piece_of_a_call_that_hung_up_waits_only_a_second():
    schedule = Schedule(idle_seconds=300)
    schedule.touch("call", False, 10)
    schedule.recognise("call", Session(id="call", started_at=EPOCH, ended_at=EPOCH, ended=True, end_marked=True))

    assert ends_at(schedule, 11)


def test_time_in_which_nobody_listened_is_not_quiet_time():
    schedule = heard(10)
    schedule.restart_quiet_time(1_000)

    assert ends_at(schedule, 1_300)
