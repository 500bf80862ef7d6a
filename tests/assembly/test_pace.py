import pytest

from aftercall.analyzer.assembly.pace import BATCH_CALLS, SHARED_BATCH_CALLS, Pace
from aftercall.schema.features.jobs import HISTORY_RUN, LIVE_RUN, Job
from aftercall.schema.times import now


def jobs(agent, count, run=LIVE_RUN):
    return [Job(run_id=run, session_id=str(n), agent_id=agent, started_at=now(), queued_at=now()) for n in range(count)]


def test_batches_are_small_only_while_a_quiet_agent_has_live_calls():
    pace = Pace(is_judging=True)
    pace.note_queued(jobs("busy", 500) + jobs("imported", 1, HISTORY_RUN), now=0)
    assert pace.batch_calls(now=1) == BATCH_CALLS

    pace.note_queued(jobs("busy", 500) + jobs("quiet", 1), now=1)
    pace.note_queued(jobs("busy", 200), now=2)
    assert (pace.batch_calls(now=3), pace.batch_calls(now=60)) == (SHARED_BATCH_CALLS, BATCH_CALLS)


def test_the_first_call_of_a_burst_does_not_make_its_agent_quiet():
    pace = Pace(is_judging=True)
    pace.note_queued(jobs("busy", 1), now=0)
    pace.note_queued(jobs("busy", 200), now=1)
    assert pace.batch_calls(now=1) == BATCH_CALLS


@pytest.mark.parametrize(
    ("is_judging", "worked", "marks", "step"),
    [
        (True, 0.01, 1, 0.2),
        (True, 0.15, 1, 0.2),
        (True, 0.15, 900, 0.5),
        (False, 0.15, 900, 0.75),
        (False, 0.3, 900, 1),
    ],
)
def test_a_step_is_stretched_only_when_many_marks_arrive(is_judging, worked, marks, step):
    assert worked + Pace(is_judging=is_judging).pause_after(worked, marks) == pytest.approx(step)
