"""What each result of asking does to a call and its job."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.analyzer.judging.attempt_results import claim, settle
from aftercall.judge.answers import Answer
from aftercall.judge.errors import BadAnswer, NotStored, Paused, Refused, Suspect, Throttled, TooLong
from aftercall.judge.judgement import Judgement
from aftercall.judge.provider import Usage
from aftercall.judge.tries import INTERRUPTED, MAX_LONE_THROTTLES
from aftercall.schema.calls.conversation import Goal, Role, Turn
from aftercall.schema.calls.session import Session
from aftercall.schema.features.jobs import MAX_ATTEMPTS, Ending, Job
from aftercall.schema.features.monitors import Check, Monitor, MonitorKind
from aftercall.schema.times import EPOCH, now

SWEEP = 30
GOAL = Goal("refund", "The refund is made.")
MONITOR = replace(Monitor.draft(Check(kind=MonitorKind.FLAG, instructions="The agent is rude.")), id="rude")
MONITORS = {MONITOR.id: MONITOR}
CALL = Session(id="call", started_at=EPOCH, ended_at=EPOCH, ended=True, turns=(Turn(Role.USER, "Hi"),), goals=(GOAL,))
JOB = Job(run_id="run", session_id="call", started_at=EPOCH, queued_at=EPOCH)
BAD, PAUSED = BadAnswer("Not JSON."), Paused("Down.")
CROWDED, ALONE = Throttled("Slow down.", 7), Throttled("Slow down.", 7, alone=True)


def attempt(job, call, error=None, meanwhile=lambda call: call):
    """One turn of the job. Unless it gets `error`, the model says yes to everything."""
    outcome, asked = claim(job, call, MONITORS)
    if asked and error:
        outcome.error = error
    elif asked:
        outcome.verdicts = Judgement([Answer(1, "Why.", (1,))] * len(asked), "m", False, call.digest).verdicts(asked)
        outcome.spent = [Usage("m", 100, 10, 1)]
    return settle(outcome, meanwhile(call), MONITORS, SWEEP)


def after(errors, job=JOB, call=CALL):
    for error in errors:
        settled = attempt(job, call, error)
        job, call = settled.job, settled.session
    return settled


def rejudge_of(call):
    return replace(
        JOB, goals=(Goal("refund", "Reworded."),), replaces=call.verdicts[0].judged_at - timedelta(seconds=1)
    )


def test_an_answer_judges_the_call_and_a_second_job_asks_nothing():
    settled = after([BAD, None])

    assert (settled.session.status, settled.session.attempts, settled.session.judge_error) == ("JUDGED", 2, "")
    assert (settled.job.done, settled.ending) == (True, Ending.JUDGED)
    assert claim(JOB, settled.session, MONITORS)[1] == []


@pytest.mark.parametrize(
    ("errors", "ending", "reason"),
    [
        ([BAD] * 3, Ending.BAD_ANSWER, "Not JSON."),
        ([BAD, BAD, Suspect("500.")], Ending.PROVIDER_ERROR, "500."),
        ([TooLong("Too long.")], Ending.TOO_LONG, "Too long."),
        ([Refused("Filtered.")], Ending.FILTERED, "Filtered."),
        ([NotStored("No.")], Ending.INTERNAL_ERROR, "No."),
        ([ALONE] * MAX_LONE_THROTTLES, Ending.THROTTLED, "quota of tokens per minute. Slow down."),
    ],
)
def test_a_call_is_given_up_with_its_reason(errors, ending, reason):
    settled = after(errors)

    assert (settled.job.done, settled.ending, settled.session.verdicts) == (True, ending, ())
    assert settled.session.failure.endswith(reason)
    assert attempt(JOB, settled.session).ending is Ending.FAILED_ELSEWHERE


@pytest.mark.parametrize(("errors", "seconds"), [([BAD], 30), ([BAD] * 2, 60), ([CROWDED], 7), ([CROWDED] * 99, 30)])
def test_waits_grow(errors, seconds):
    before = now()
    wait = after(errors).job.not_before - timedelta(seconds=seconds)
    assert before <= wait <= now()


@pytest.mark.parametrize("setback", [PAUSED, CROWDED])
def test_a_retry_that_must_first_wait_still_has_all_its_attempts(setback):
    failed = after([BAD] * 3).session

    settled = after([setback, BAD, BAD, None], replace(JOB, queued_at=now() + timedelta(seconds=1)), failed)

    assert settled.session.status == "JUDGED"


def test_two_jobs_share_the_attempts_of_a_call():
    assert after([BAD], call=after([BAD, BAD]).session).session.status == "FAILED"


def test_crashes_during_requests_use_up_the_attempts():
    job = JOB
    for _ in range(MAX_ATTEMPTS):
        job = claim(job, CALL, MONITORS)[0].job

    assert attempt(job, CALL).session.failure == INTERRUPTED


def test_an_answer_about_a_transcript_that_has_changed_is_paid_for_and_asked_again():
    settled = attempt(JOB, CALL, meanwhile=lambda call: replace(call, turns=call.turns * 2))

    assert (settled.session.verdicts, settled.session.judge_input_tokens) == ((), 100)
    assert (settled.job.done, settled.job.attempts) == (False, 0)


def test_an_erased_call_is_skipped():
    settled = attempt(JOB, CALL, meanwhile=lambda call: None)
    assert (settled.session, settled.job.done, settled.ending) == (None, True, Ending.SKIPPED)


def test_a_goal_is_reworded_only_with_its_new_verdict():
    judged = after([BAD, BAD, None]).session

    failed, renewed = after([BAD] * 3, rejudge_of(judged), judged), after([BAD, None], rejudge_of(judged), judged)

    assert (failed.session.verdicts, failed.session.goals) == (judged.verdicts, (GOAL,))
    assert (failed.session.status, failed.ending) == ("JUDGED", Ending.BAD_ANSWER)
    assert renewed.session.goals[0].description == renewed.session.verdicts[0].question == "Reworded."


def test_a_backfill_that_fails_keeps_the_other_verdicts():
    judged = after([None]).session

    failed = after([BAD] * 3, replace(JOB, monitor_ids=("rude",)), judged).session

    assert (failed.status, failed.unjudged_monitor_ids, failed.verdicts) == ("FAILED", ("rude",), judged.verdicts)


@given(st.lists(st.sampled_from([BAD, PAUSED, CROWDED, *[ALONE] * 6]), max_size=40))
def test_only_its_own_faults_fail_a_call_and_a_pending_call_always_has_a_job(errors):
    job, call, met = JOB, CALL, []
    for error in [*errors, None]:
        settled = attempt(job, call, error)
        job, call = settled.job, settled.session
        met.append(error)
        used_up = met.count(BAD) == MAX_ATTEMPTS or met.count(ALONE) == MAX_LONE_THROTTLES
        assert call.status == ("JUDGED" if error is None else "FAILED" if used_up else "PENDING")
        assert job.done == (call.status != "PENDING")
        assert call.attempts == met.count(BAD) + (error is None)
        if job.done:
            break
