"""What a newly rebuilt conversation means for the call that is stored. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from operator import attrgetter

from aftercall.judge import rules
from aftercall.schema.calls.conversation import Conversation, Goal, GoalSource
from aftercall.schema.calls.outcomes import latest
from aftercall.schema.calls.session import Session, SessionStatus
from aftercall.schema.calls.tags import parse_tags
from aftercall.schema.features.monitors import Monitor

_FIELDS = [field.name for field in fields(Conversation)]
_values = attrgetter(*_FIELDS)


@dataclass(frozen=True, slots=True)
class Rebuilt:
    conversation: Conversation
    pieces: int


def as_open(call: Conversation, stored: Session | None) -> Session:
    """A call that has ended opens again only to show new turns, so a resend changes no count."""
    if not (stored and stored.endings):
        return _session(call, stored, ended=False, verdicts=())
    if stored.fault or stored.end_marked or call.digest == stored.digest:
        return stored
    # Its agent, goals and monitors were settled when it first ended, and wait here for its next end.
    return replace(
        stored,
        turns=call.turns,
        turn_times=call.turn_times,
        latencies=call.latencies,
        span_count=call.span_count,
        content_hint=call.content_hint,
        ended=False,
        resumptions=stored.endings,
        verdicts=(),
        attempts=0,
        judge_error="",
        given_up_at=None,
    )


def as_ended(
    rebuilt: Rebuilt,
    stored: Session | None,
    *,
    end_marked: bool,
    agent_goals: tuple[Goal, ...],
    monitors: Mapping[str, Monitor],
) -> Session:
    call = rebuilt.conversation
    earlier = stored if stored and stored.endings else None
    same_agent = earlier if earlier and earlier.agent_id == call.agent_id else None

    # What is asked of a call is settled when it first ends. A late piece must not bring in newer goals or monitors.
    if same_agent:
        agent_goals = tuple(goal for goal in same_agent.goals if goal.source is GoalSource.AGENT)
    tagged = {goal.name for goal in call.goals}
    goals = _as_last_worded(call, same_agent) + tuple(goal for goal in agent_goals if goal.name not in tagged)
    enabled = earlier.enabled_monitor_ids if earlier else tuple(id for id, m in monitors.items() if m.enabled)
    asked = {id for id in enabled if monitors[id].covers(call.agent_id)}
    if call.provisional and not goals:
        # It may be one step of a call that is yet to be named, and nobody has asked for it to be judged.
        asked = {id for id in asked if not monitors[id].needs_model}
    asked |= {id for id in (same_agent.monitor_ids if same_agent else ()) if id in monitors}

    session = _session(
        call,
        stored,
        ended=True,
        end_marked=end_marked or bool(earlier and earlier.end_marked),
        resumptions=earlier.resumptions + (earlier.ended and rebuilt.pieces > earlier.pieces) if earlier else 0,
        pieces=rebuilt.pieces,
        goals=goals,
        enabled_monitor_ids=enabled,
        monitor_ids=tuple(sorted(asked)),
        verdicts=(),
        replaced_verdicts=tuple(v for v in earlier.replaced_verdicts if v.digest == call.digest) if earlier else (),
        judge_input_tokens=earlier.judge_input_tokens if earlier else 0,
        judge_output_tokens=earlier.judge_output_tokens if earlier else 0,
    )
    if not session.reached and earlier and earlier.reached:
        earlier = replace(earlier, verdicts=())  # It was judged before anyone said that no person took part.
    if session.judgeable or not (session.reached or session.fault):
        still_asked = [v for v in (earlier.verdicts if earlier else ()) if v.is_on_goal or v.name in asked]
        session = session.with_verdicts([*call.verdicts, *still_asked])
    session = rules.apply(session, [monitors[id] for id in sorted(asked)])
    if earlier and not asks_anew(session, earlier):
        return replace(
            session, attempts=earlier.attempts, judge_error=earlier.judge_error, given_up_at=earlier.given_up_at
        )
    return session


def asks_anew(session: Session, stored: Session | None) -> bool:
    """Whether the judge has a question that it did not have before. A resend brings none."""
    if session.status is not SessionStatus.PENDING:
        return False
    return not (
        stored
        and stored.judgeable
        and session.digest == stored.digest
        and set(session.unjudged_goals) <= set(stored.unjudged_goals)
        and set(session.unjudged_monitor_ids) <= set(stored.unjudged_monitor_ids)
    )


def _as_last_worded(call: Conversation, earlier: Session | None) -> tuple[Goal, ...]:
    """A re-judge may have reworded a declared goal. That holds until the call itself declares it in other words."""
    if earlier is None:
        return call.goals
    newly_declared = {*parse_tags(call.tags).goals} - {*parse_tags(earlier.tags).goals}
    worded = {(goal.name, goal.source): goal for goal in earlier.goals}
    return tuple(goal if goal in newly_declared else worded.get((goal.name, goal.source), goal) for goal in call.goals)


def _session(conversation: Conversation, stored: Session | None, **more: object) -> Session:
    # Most outcomes are filed straight in the stored call, and are in none of its pieces.
    more["outcomes"] = latest(conversation.outcomes + (stored.outcomes if stored else ()))
    return Session(**dict(zip(_FIELDS, _values(conversation), strict=True)) | more)  # type: ignore[arg-type]
