"""From the cells of one row to its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from aftercall.stats import fairness, mix, wording
from aftercall.stats.cells import Arm, Cell, pool
from aftercall.stats.results import ArmResult, Comparison, ExperimentVerdict, SinceChange, Withheld
from aftercall.stats.samples import Interval, Sample, Scale
from aftercall.stats.sequential import MIN_JUDGED, Difference, difference


@dataclass(frozen=True, slots=True)
class _Ruling:
    verdict: ExperimentVerdict
    words: wording.Words
    withheld: Withheld | None = None
    since_change: SinceChange | None = None


def compare(
    cells: Sequence[Cell],
    a: Arm,
    b: Arm,
    *,
    scale: Scale,
    higher_is_better: bool,
    rows: int,
    agents_share_calls: bool = False,
    dimensions: Sequence[mix.MixCell] = (),
) -> Comparison:
    """Compare two arms on one monitor or goal.

    `rows` counts every monitor and goal of the experiment, since each is another chance of a false winner.
    `agents_share_calls` is the user's word that calls are split between the arms' agents at random.
    `dimensions` holds the same calls again, by each key that might explain a lead.
    """
    sample_a = pool((cell for cell in cells if cell.arm == "A"), scale)
    sample_b = pool((cell for cell in cells if cell.arm == "B"), scale)
    result_a, result_b = _arm_result(a, sample_a, scale), _arm_result(b, sample_b, scale)
    smaller = min(sample_a.count, sample_b.count)
    raw = difference(sample_a, sample_b, rows) if smaller >= MIN_JUDGED else None

    if raw is None:
        ruling = _Ruling(ExperimentVerdict.NEEDS_CALLS, wording.needs_calls(result_a, result_b))
    else:
        standing = wording.Standing(scale, (a.label, b.label), (sample_a.mean, sample_b.mean), raw, higher_is_better)
        if raw.clear:
            alike = fairness.like_for_like(cells, scale, rows, agents_share_calls)
            checks = alike.checks + fairness.failure_checks(sample_a, sample_b, a.failed, b.failed, rows)
            checks += fairness.condition_checks(sample_a, sample_b, a.not_applicable, b.not_applicable, rows)
            checks += tuple(mix.checks(dimensions, scale, rows))
            ruling = _rule_on_clear_gap(standing, checks, alike)
        else:
            ruling = _Ruling(ExperimentVerdict.NO_CLEAR_DIFFERENCE, wording.no_clear_difference(standing))

    caveats = [wording.BEFORE_AFTER] if ruling.since_change else []
    if fairness.compares_agents(cells):
        caveats.append(wording.COMPARES_AGENTS if agents_share_calls else wording.NO_SHARED_AGENT)
    return Comparison(
        scale=scale,
        higher_is_better=higher_is_better,
        a=result_a,
        b=result_b,
        gap=wording.without_float_noise(scale.width * (sample_b.mean - sample_a.mean)) if smaller else None,
        interval=_interval(raw, scale) if raw else None,
        p_value=raw.p_value if raw else None,
        verdict=ruling.verdict,
        withheld=ruling.withheld,
        since_change=ruling.since_change,
        summary=ruling.words.summary,
        explanation=ruling.words.explanation,
        caveats=(*caveats, *wording.coverage_warnings(result_a, result_b)),
    )


def gap_interval(a: Sample, b: Sample, scale: Scale, rows: int) -> Interval | None:
    """Of B minus A, for two groups that are no arms. None while either is too small."""
    return _interval(difference(a, b, rows), scale) if min(a.count, b.count) >= MIN_JUDGED else None


def _rule_on_clear_gap(
    standing: wording.Standing, checks: Sequence[fairness.Check], alike: fairness.LikeForLike
) -> _Ruling:
    for check in checks:
        if not check.upholds(standing.difference):
            checked_gap = standing.scale.width * check.result.gap if check.result else None
            withheld = Withheld(check.reason, checked_gap, check.dimension)
            return _Ruling(ExperimentVerdict.WINNER_WITHHELD, wording.withheld(standing, withheld), withheld)
    verdict = ExperimentVerdict.B_WINS if standing.b_leads else ExperimentVerdict.A_WINS
    if not alike.before_after:
        return _Ruling(verdict, wording.winner(standing))
    direction = SinceChange.HIGHER if (standing.difference.gap > 0) == alike.b_came_later else SinceChange.LOWER
    return _Ruling(verdict, wording.since_change(standing, direction, alike.b_came_later), since_change=direction)


def _arm_result(arm: Arm, sample: Sample, scale: Scale) -> ArmResult:
    return ArmResult(
        label=arm.label,
        eligible=arm.eligible,
        judged=round(sample.count),
        value=scale.low + scale.width * sample.mean if sample.count else None,
        variance=scale.width**2 * sample.variance if sample.count else None,
    )


def _interval(raw: Difference, scale: Scale) -> Interval:
    return Interval(scale.width * raw.interval.low, scale.width * raw.interval.high)
