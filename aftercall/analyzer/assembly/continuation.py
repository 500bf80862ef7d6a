"""Carries a stored call on with new pieces, once retention has deleted those that it was made from. No I/O."""

from collections.abc import Sequence
from dataclasses import replace

from aftercall.frameworks import rebuild
from aftercall.frameworks.assembly import account_fault, goal_fault
from aftercall.frameworks.reports import read_reports
from aftercall.schema.calls.conversation import Conversation, GoalSource, Role, Turn
from aftercall.schema.calls.dimensions import settle
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.evidence import Evidence
from aftercall.schema.calls.outcomes import latest


def rebuild_on(earlier: Conversation | None, evidence: Evidence) -> Conversation:
    """`earlier` stands in for the pieces that have expired, if any have."""
    rest = rebuild(evidence)
    if earlier is None:
        return rest
    declared = {goal.name for goal in rest.goals if goal.source is GoalSource.TAG}
    goals = {goal.name: goal for goal in earlier.goals if goal.source is GoalSource.TAG or goal.name not in declared}
    goals |= {goal.name: goal for goal in rest.goals if goal.name not in goals}
    fault = rest.fault or account_fault({earlier.account_id, rest.account_id} - {""}) or goal_fault([*goals.values()])
    if earlier.fault or fault:
        return earlier if earlier.fault else as_failed(earlier, fault)
    call = replace(
        earlier,
        account_id=earlier.account_id or rest.account_id,
        tags=tuple(dict.fromkeys(earlier.tags + rest.tags)),
        dimensions=settle([*earlier.dimensions.items(), *rest.dimensions.items()]),
        goals=tuple(goals.values()),
        evaluations=tuple(dict.fromkeys(earlier.evaluations + rest.evaluations)),
        close_reason=earlier.close_reason or rest.close_reason,
        end_reason=rest.end_reason if earlier.end_reason is EndReason.UNKNOWN else earlier.end_reason,
        cost_usd=rest.cost_usd if earlier.cost_usd is None and not rest.span_count else earlier.cost_usd,
        outcomes=latest(rest.outcomes + earlier.outcomes),
        span_count=max(earlier.span_count, rest.span_count),
        has_recording=earlier.has_recording or rest.has_recording,
        recording_url=rest.recording_url or earlier.recording_url,
    )
    timed = rest.started_at < rest.ended_at
    nothing_newer = rest.ended_at <= earlier.ended_at if timed else rest.ended_at < earlier.ended_at
    if not rest.turns or (nothing_newer and earlier.turns):
        return call
    if not earlier.turns or any(report.messages for report in read_reports(evidence)):
        # A report is a whole call, and the one that ended last wins.
        kept = {name: getattr(call, name) for name in ("account_id", "tags", "goals", "evaluations")}
        return replace(rest, dimensions=settle([*rest.dimensions.items(), *call.dimensions.items()]), **kept)
    return replace(
        call,
        turns=_joined(earlier.turns, rest.turns, all_new=rest.started_at > earlier.ended_at),
        ended_at=rest.ended_at,
        content_hint=earlier.content_hint or rest.content_hint,
        input_tokens=None,  # some of the remaining pieces are in the stored totals, and it is not known which
        output_tokens=None,
        cost_usd=None,
    )


def as_failed(earlier: Conversation, fault: str) -> Conversation:
    """It keeps its transcript, of which no other copy exists, but leaves its account's list and export."""
    return replace(earlier, fault=fault, account_id="", tags=(), verdicts=())


def _joined(stored: tuple[Turn, ...], rest: tuple[Turn, ...], *, all_new: bool) -> tuple[Turn, ...]:
    """The remaining pieces may start with the last turns that are stored, or with all of them as history."""
    known, said = [*map(_words, stored)], [*map(_words, rest[:-1] if all_new else rest)]
    # History may give the last stored turn in other words, as when it was interrupted or its tool has since answered.
    repeated, but_the_last = _overlap(known, said), _overlap(known[:-1], said)
    if not repeated and but_the_last > 1:
        return stored[:-1] + rest[but_the_last:]
    return stored + rest[repeated:]


def _words(turn: Turn) -> tuple[Role, str]:
    return turn.role, "".join((turn.tool_name + turn.text).split())


def _overlap(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of the longest end of `first` with which `second` starts."""
    # The prefix function of Knuth, Morris and Pratt keeps this linear.
    text = [*second, None, *first]
    borders = [0] * len(text)
    for index in range(1, len(text)):
        length = borders[index - 1]
        while length and text[index] != text[length]:
            length = borders[length - 1]
        borders[index] = length + (text[index] == text[length])
    return borders[-1]
