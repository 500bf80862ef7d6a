"""From two versions' test calls to the result of their check. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from aftercall.clickhouse.features.simulated_calls import SimulatedCall
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.measures import Measure
from aftercall.schema.text import counted
from aftercall.service.shipping import rows
from aftercall.service.shipping.rows import CheckResult, Row
from aftercall.service.shipping.tally import Sides, Tally, WorseScenario
from aftercall.service.shipping.wording import listed
from aftercall.stats.shipping import look

MOST_WORSE_SCENARIOS = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    candidate: str
    baseline: str = ""
    """Empty if only the limits are checked."""
    limits: Mapping[str, float] = field(default_factory=dict)
    expected_calls: int = 0
    partial: bool = False
    """The candidate need not have run every scenario of the baseline."""


@dataclass(frozen=True, slots=True, kw_only=True)
class VersionCheck:
    baseline_calls: int
    candidate_calls: int
    open_calls: int
    pending_calls: int
    paired_scenarios: int
    lacks_calls: bool
    """A version has no calls, or the candidate has not run every scenario. They may be on their way."""
    result: CheckResult = CheckResult.CANNOT_TELL
    summary: str = ""
    notes: Sequence[str] = ()
    rows: Sequence[Row] = ()
    worse_scenarios: Sequence[WorseScenario] = ()
    worse_scenario_count: int = 0


def compare(measures: Sequence[Measure], calls: Sequence[SimulatedCall], terms: Terms) -> VersionCheck:
    baseline, candidate = ([call for call in calls if call.version == v] for v in (terms.baseline, terms.candidate))
    scenarios = _by_scenario(baseline, candidate)
    skipped = [name for name, (_, after) in scenarios.items() if name and not after]
    absent = terms.candidate if not candidate else "" if baseline else terms.baseline
    run = {name: sides for name, sides in scenarios.items() if sides[1]}
    used = [call for before, after in run.values() for call in (*before, *after)]
    check = VersionCheck(
        baseline_calls=len(baseline),
        candidate_calls=len(candidate),
        open_calls=sum(call.status is SessionStatus.OPEN for call in used),
        pending_calls=sum(call.status is SessionStatus.PENDING for call in used),
        paired_scenarios=sum(bool(name and before) for name, (before, _) in run.items()),
        lacks_calls=bool(absent or (skipped and not terms.partial)),
    )
    tallies = [Tally(measure, place, run) for place, measure in enumerate(measures)]
    if wait := _awaited(check, terms):
        shown = [rows.waiting(tally, terms.limits.get(tally.measure.key)) for tally in tallies]
        return replace(check, result=CheckResult.WAITING, summary=wait, rows=shown)
    if absent:
        return replace(
            check, summary=f"{absent} has no test calls. They must be marked simulated, and name the version."
        )
    decided = [
        rows.decided(tally, terms.limits.get(tally.measure.key), finding, terms.baseline, terms.candidate)
        for tally, finding in zip(tallies, look([tally.groups for tally in tallies]), strict=True)
    ]
    result, summary = _conclude(decided, [] if terms.partial else skipped, terms)
    failed_first = sorted(zip(decided, tallies, strict=True), key=lambda pair: pair[0].result != CheckResult.FAILED)
    worse = [scenario for _, tally in failed_first for scenario in tally.worse_scenarios]
    return replace(
        check,
        result=result,
        summary=summary,
        notes=[*_notes(check, scenarios, skipped, decided, terms)],
        rows=decided,
        worse_scenarios=worse[:MOST_WORSE_SCENARIOS],
        worse_scenario_count=len(worse),
    )


def _by_scenario(*sides: Sequence[SimulatedCall]) -> dict[str, Sides]:
    """If either version names no scenario, there is nothing to pair by, and all calls are one group."""
    paired = all(any(call.scenario for call in calls) for calls in sides)
    found: defaultdict[str, tuple[list[SimulatedCall], list[SimulatedCall]]] = defaultdict(lambda: ([], []))
    for side, calls in enumerate(sides):
        for call in calls:
            found[call.scenario if paired else ""][side].append(call)
    return dict(sorted(found.items()))


def _awaited(check: VersionCheck, terms: Terms) -> str:
    if check.candidate_calls < terms.expected_calls:
        return (
            f"{terms.candidate} has {check.candidate_calls:,} of {counted(terms.expected_calls, 'test call')} so far."
        )
    steps = {"end": check.open_calls, "be judged": check.pending_calls}
    return " ".join(f"{counted(count, 'test call')} yet to {step}." for step, count in steps.items() if count)


def _conclude(decided: Sequence[Row], skipped: Sequence[str], terms: Terms) -> tuple[CheckResult, str]:
    def having(result: CheckResult) -> list[str]:
        return [row.measure.name for row in decided if row.result is result]

    if failed := having(CheckResult.FAILED):
        return CheckResult.FAILED, f"{terms.candidate} fails on {listed(failed)}."
    if skipped:
        which = f"{counted(len(skipped), 'scenario')} of {terms.baseline}: {listed(skipped)}"
        return CheckResult.CANNOT_TELL, f"{terms.candidate} did not run {which}."
    if unknown := having(CheckResult.CANNOT_TELL):
        return CheckResult.CANNOT_TELL, f"Verdicts are lacking on {listed(unknown)}."
    if not having(CheckResult.PASSED):
        return CheckResult.CANNOT_TELL, "These test calls have no goal or monitor that can be compared or has a limit."
    held = [f"is not clearly worse than {terms.baseline}"] if any(row.finding for row in decided) else []
    held += ["is within its limits"] if terms.limits else []
    return CheckResult.PASSED, f"{terms.candidate} {', and '.join(held)}."


def _notes(
    check: VersionCheck, scenarios: Mapping[str, Sides], skipped: Sequence[str], decided: Sequence[Row], terms: Terms
) -> Iterator[str]:
    if not terms.baseline:
        return
    calls = f"{counted(check.candidate_calls, 'test call')} of {terms.candidate} and {check.baseline_calls:,} of "
    if check.paired_scenarios:
        yield f"{calls}{terms.baseline}, paired in {counted(check.paired_scenarios, 'scenario')}."
    else:
        yield f"{calls}{terms.baseline}, not paired. With the dimension “scenario”, smaller drops would show."
    if alone := sum(len(after) for before, after in scenarios.values() if not before):
        yield (
            f"{terms.baseline} has no match for {counted(alone)} of {terms.candidate}. "
            "Such calls are in its figures and its limits, but not in the change."
        )
    if skipped:
        yield f"Left out, as only {terms.baseline} ran them: {listed(skipped)}."
    if blind := [row.measure.name for row in decided if row.finding and row.smallest_drop is None]:
        yield f"These calls could hardly have shown any drop in {listed(blind)}. Run more, or set a limit."
