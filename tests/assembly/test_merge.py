"""What a rebuilt conversation does to the call that is stored."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from aftercall.analyzer.assembly.merge import Rebuilt, as_ended, as_open, asks_anew
from aftercall.schema.calls.conversation import Conversation, Goal, GoalSource, Role, Turn
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.calls.tags import parse_tags
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.features.monitors import Check, Monitor, MonitorKind, Rule, RuleKind
from aftercall.schema.times import EPOCH

POLITE = Goal("polite", "The agent is polite", GoalSource.AGENT)
NEWER = Goal("newer", "Set after the call ended", GoalSource.AGENT)
FLAG = replace(Monitor.draft(Check(kind=MonitorKind.FLAG)), id="flag")
RULE = replace(Monitor.draft(Check(kind=MonitorKind.RULE, rule=Rule(kind=RuleKind.TOOL_FAILED))), id="rule")
GIVEN_UP = {"attempts": 3, "judge_error": "No answer.", "given_up_at": EPOCH}


def saying(*words, tags=("goal:refund:It is issued",), agent_id="support", **more):
    turns = tuple(Turn(Role.USER, each) for each in words)
    named = {"agent_id": agent_id, "tags": tuple(tags), "goals": parse_tags(tags).goals}
    return Conversation(id="call", started_at=EPOCH, ended_at=EPOCH, turns=turns, **named | more)


def ended(call, stored=None, *, pieces=1, end_marked=False, goals=(), monitors=()):
    known = {monitor.id: monitor for monitor in monitors}
    return as_ended(Rebuilt(call, pieces), stored, end_marked=end_marked, agent_goals=goals, monitors=known)


def judged(session):
    answer = {"value": 1, "reasoning": "", "turns": (), "judge_model": "scripted", "judged_at": EPOCH}
    asked = [*session.unjudged_goals, *([FLAG] if FLAG.id in session.unjudged_monitor_ids else [])]
    verdicts = [Verdict(measure=one.key, question=one.question, digest=session.digest, **answer) for one in asked]
    return replace(session.with_verdicts(verdicts), judge_input_tokens=session.judge_input_tokens + 100)


def measures(session):
    return {verdict.measure for verdict in session.verdicts}


def test_a_first_end_settles_the_goals_and_monitors_and_runs_the_rules():
    monitors = [FLAG, RULE, replace(FLAG, id="off", enabled=False), replace(FLAG, id="other", agent_ids=("billing",))]

    call = ended(saying("Hi"), goals=(POLITE, Goal("refund", "Outranked", GoalSource.AGENT)), monitors=monitors)

    assert call.goals == (Goal("refund", "It is issued"), POLITE)
    assert (call.monitor_ids, measures(call)) == (("flag", "rule"), {"monitor:rule"})
    assert asks_anew(call, None)


def test_a_late_piece_brings_in_no_newer_goal_or_monitor():
    stored = ended(saying("Hi"), goals=(POLITE,), monitors=[RULE])

    call = ended(saying("Hi", "Bye"), stored, goals=(NEWER,), monitors=[RULE, FLAG])

    assert (call.goals, call.monitor_ids) == (stored.goals, ("rule",))


def test_a_call_that_moves_gets_its_new_agents_goals_and_monitors():
    monitors = [replace(FLAG, agent_ids=("support",)), replace(RULE, agent_ids=("billing",))]
    stored = judged(ended(saying("Hi"), goals=(POLITE,), monitors=monitors))

    call = ended(saying("Hi", agent_id="billing"), stored, goals=(NEWER,), monitors=monitors)

    assert (call.goals[1:], call.monitor_ids) == ((NEWER,), ("rule",))
    assert measures(call) == {"goal:refund", "monitor:rule"}


def test_a_provisional_call_with_no_goal_costs_no_request():
    bare = ended(saying("Hi", tags=(), provisional=True), monitors=[FLAG, RULE])
    tagged = ended(saying("Hi", provisional=True), monitors=[FLAG, RULE])

    assert (bare.monitor_ids, tagged.monitor_ids) == (("rule",), ("flag", "rule"))


def test_a_reworded_goal_holds_until_the_call_declares_it_in_other_words():
    stored = judged(replace(ended(saying("Hi")), goals=(Goal("refund", "Reworded"),)))

    redeclared = ended(saying("Hi", tags=["goal:refund:Declared anew"]), stored)

    assert ended(saying("Hi"), stored) == stored
    assert (redeclared.goals, redeclared.verdicts) == ((Goal("refund", "Declared anew"),), ())


def test_a_call_that_was_given_up_is_tried_again_only_with_a_new_question():
    stored = replace(ended(saying("Hi")), **GIVEN_UP)

    assert ended(saying("Hi"), stored) == stored
    for changed in (saying("Hi", "Bye"), saying("Hi", tags=["goal:refund:It is issued", "goal:late"])):
        call = ended(changed, stored)
        assert (call.status, call.attempts, asks_anew(call, stored)) == (SessionStatus.PENDING, 0, True)


def test_a_fault_takes_every_verdict_but_not_what_was_spent():
    call = ended(saying("Hi", fault="Two agents."), judged(ended(saying("Hi"), monitors=[RULE])), monitors=[RULE])

    assert (call.status, call.verdicts, call.judge_input_tokens) == (SessionStatus.FAILED, (), 100)


def test_new_turns_open_an_ended_call_again_and_a_resend_does_not():
    stored = judged(ended(saying("Hi")))

    reopened = as_open(saying("Hi", "Bye"), stored)

    assert as_open(saying("Hi", span_count=9), stored) == stored
    assert (reopened.status, len(reopened.turns), reopened.verdicts) == (SessionStatus.OPEN, 2, ())


def test_only_a_new_piece_counts_as_a_resumption():
    stored = ended(saying("Hi"), pieces=2)

    assert [ended(saying("Hi"), stored, pieces=count).resumptions for count in (2, 3)] == [0, 1]


calls = st.builds(
    lambda words, tags, agent_id: saying(*words, tags=tags, agent_id=agent_id),
    st.lists(st.sampled_from(["Hi", " Hi ", "Bye"]), max_size=2),
    st.lists(st.sampled_from(["goal:a:One", "goal:a:Other", "goal:b", "goal:polite:Tagged"]), max_size=2),
    st.sampled_from(["support", "billing"]),
)
SETUP = {"goals": (POLITE,), "monitors": [replace(FLAG, agent_ids=("support",)), RULE]}


@given(st.lists(st.tuples(calls, st.booleans(), st.booleans()), min_size=1, max_size=5))
def test_whatever_came_before_verdicts_fit_the_call_and_a_resend_changes_nothing(history):
    stored = None
    for pieces, (call, end_marked, gets_judged) in enumerate(history):
        session = ended(call, stored, pieces=pieces, end_marked=end_marked, **SETUP)

        asked = {(one.key, one.question) for one in (*session.goals, FLAG, RULE)}
        assert all(v.digest == session.digest and (v.measure, v.question) in asked for v in session.verdicts)
        assert len({goal.name for goal in session.goals}) == len(session.goals)
        if session.status is SessionStatus.PENDING and not (stored and stored.status is SessionStatus.PENDING):
            assert asks_anew(session, stored)

        stored = judged(session) if gets_judged and session.judgeable else session
        resent = ended(call, stored, pieces=pieces, **SETUP)
        assert (resent, asks_anew(resent, stored)) == (stored, False)


@given(calls, calls, calls)
def test_a_preview_between_two_ends_changes_nothing_that_is_asked_or_spent(first, seen, last):
    stored = judged(ended(first, **SETUP))

    direct, previewed = (ended(last, each, pieces=2, **SETUP) for each in (stored, as_open(seen, stored)))

    assert replace(previewed, verdicts=()) == replace(direct, verdicts=())
