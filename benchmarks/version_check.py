"""How often `aftercall check` fails an equal candidate, and a worse one, through the product's own comparison."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from statistics import fmean, median

from aftercall.clickhouse.features.simulated_calls import SimulatedCall
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.measures import Measure, MeasureKind, State
from aftercall.service.shipping.comparison import Terms, VersionCheck, compare
from aftercall.service.shipping.rows import CheckResult

_TERMS = Terms(baseline="a", candidate="b", partial=True)
_MEAN = 0.8


@dataclass(frozen=True)
class Design:
    """Scenarios differ in how hard they are, and the mean of each row is 80% of its scale."""

    scenarios: int = 40
    baseline_runs: tuple[int, int] = (1, 1)
    """The fewest and the most runs of a scenario."""
    candidate_runs: tuple[int, int] = (1, 1)
    paired: bool = True
    one_sided: int = 0
    """This many easy scenarios are the baseline's alone, and as many hard ones the candidate's."""
    rows: int = 1
    is_score: bool = False
    applies: float = 1


DESIGNS = {
    "40 scenarios, once each": Design(),
    "40 scenarios, 3 runs each": Design(baseline_runs=(3, 3), candidate_runs=(3, 3)),
    "200 scenarios, once each": Design(scenarios=200),
    "40 calls, not paired": Design(paired=False),
    "200 calls against 40, not paired": Design(paired=False, baseline_runs=(5, 5)),
    "1 scenario, 40 runs": Design(scenarios=1, baseline_runs=(40, 40), candidate_runs=(40, 40)),
    "40 scenarios, 1 to 6 runs against 1 to 2": Design(baseline_runs=(1, 6), candidate_runs=(1, 2)),
    "40 scenarios, and 20 on each side alone": Design(one_sided=20),
    "40 scenarios, 20 rows": Design(rows=20),
    "40 scenarios, a score": Design(is_score=True),
    "100 calls, not paired, a score": Design(scenarios=100, paired=False, is_score=True),
    "40 scenarios, 3 runs, half not applicable": Design(baseline_runs=(3, 3), candidate_runs=(3, 3), applies=0.5),
}


def simulate(design: Design, drop: float, runs: int) -> list[VersionCheck]:
    """`drop` is a share of the first row's scale. It comes from calls that break, and get the worst value."""
    random = Random(f"{design} {drop}")
    score = Measure(
        kind=MeasureKind.SCORE, key="score", name="score", higher_is_better=True, is_rate=False, low=1, high=5
    )
    measures = [score if design.is_score else Measure.of_goal(str(row)) for row in range(design.rows)]
    return [compare(measures, [*_calls(design, drop / _MEAN, random)], _TERMS) for _ in range(runs)]


def share_failed(checks: list[VersionCheck]) -> float:
    return fmean(check.result is CheckResult.FAILED for check in checks)


def stated_drop(checks: list[VersionCheck]) -> float:
    """The usual smallest drop of the first row, as a share of its scale."""
    return median(check.rows[0].finding.smallest_drop or 1 for check in checks)


def _calls(design: Design, broken: float, random: Random) -> Iterator[SimulatedCall]:
    def chances() -> list[float]:
        return [random.betavariate(2 * _MEAN, 2 * (1 - _MEAN)) for _ in range(design.rows)]

    def call(version: str, scenario: str, its_chances: list[float]) -> SimulatedCall:
        steps, low = (4, 1) if design.is_score else (1, 0)
        values = [low + sum(random.random() < chance for _ in range(steps)) for chance in its_chances]
        if version == "b" and random.random() < broken:
            values[0] = low
        states = [State.JUDGED if random.random() < design.applies else State.NOT_APPLICABLE for _ in values]
        return SimulatedCall("", version, scenario, SessionStatus.JUDGED, states, values, [0] * design.rows)

    for number in range(design.scenarios):
        shared = chances()
        for version, runs in (("a", design.baseline_runs), ("b", design.candidate_runs)):
            for _ in range(random.randint(*runs)):
                yield call(version, f"s{number}", shared) if design.paired else call(version, "", chances())
    for number in range(design.one_sided):
        yield call("a", f"easy{number}", [1.0] * design.rows)
        yield call("b", f"hard{number}", [0.1] * design.rows)


def error_rates(scale: float) -> None:
    runs = round(2_000 * scale)
    print("| Test calls | Equal | 10 points worse | 20 | 30 | Smallest drop stated | Failed at that drop |")
    for name, design in DESIGNS.items():
        equal = simulate(design, 0, runs)
        stated = stated_drop(equal)
        *worse, at_stated = (share_failed(simulate(design, drop, runs // 5)) for drop in (0.1, 0.2, 0.3, stated))
        cells = [f"{share_failed(equal):.1%}", *(f"{share:.0%}" for share in worse), f"{100 * stated:.0f}"]
        print(f"| {name} | {' | '.join(cells)} | {at_stated:.0%} |", flush=True)
