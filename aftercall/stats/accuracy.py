"""How often a yes/no judge is right, and its rate once its errors are allowed for."""

from dataclasses import dataclass
from math import hypot, sqrt

from aftercall.stats.samples import Interval

MIN_LABELS = 10
_Z_FOR_95_PERCENT = 1.959964


@dataclass(frozen=True, slots=True)
class Labels:
    """People's answers on calls drawn at random from those that got one answer from the judge."""

    reviewed: int
    yes: int
    exhausted: bool = False
    """No such call is left to draw."""

    def suffice_for(self, calls: int) -> bool:
        return self.reviewed >= MIN_LABELS or (self.exhausted and (self.reviewed > 0 or not calls))


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeAccuracy:
    rate: float
    """The share of judged calls to which people would say yes."""
    interval: Interval
    """95%, for one look."""
    sensitivity: float | None
    """The judge's share of yes where people say yes. None when they never do."""
    specificity: float | None
    """The judge's share of no where people say no. None when they never do."""
    kappa: float | None
    """Cohen's: 1 is full agreement, and 0 is that of chance."""


def wilson(successes: float, trials: float) -> Interval:
    """The 95% Wilson interval of a rate. With no trials, it is all of 0 to 1."""
    z = _Z_FOR_95_PERCENT
    centre = successes + z**2 / 2
    margin = z * sqrt(successes * (trials - successes) / max(trials, 1) + z**2 / 4)
    return Interval(
        low=(centre - margin) / (trials + z**2) if successes else 0.0,
        high=(centre + margin) / (trials + z**2) if successes < trials else 1.0,
    )


def judge_accuracy(*, judged: int, judged_yes: int, among_yes: Labels, among_no: Labels) -> JudgeAccuracy | None:
    """Weigh people's labels by how often the judge gave each answer. None with too few labels of either kind.

    "Yes" is flagged for a monitor and met for a goal. Pass one judge's verdicts, and only labels drawn at random:
    people pick the verdicts that look wrong, so hand-picked ones would bias every figure.
    """
    if not judged or not (among_yes.suffice_for(judged_yes) and among_no.suffice_for(judged - judged_yes)):
        return None
    said_yes = judged_yes / judged
    said_no = 1 - said_yes
    confirmed, missed = among_yes.yes / max(among_yes.reviewed, 1), among_no.yes / max(among_no.reviewed, 1)
    true_yes, true_no = said_yes * confirmed, said_no * (1 - missed)
    rate = true_yes + said_no * missed
    rate_of_no = true_no + said_yes * (1 - confirmed)
    chance_of_disagreeing = said_yes * rate_of_no + said_no * rate

    # Three independent errors add in squares: each group's labels, and the judge's own share of yes.
    of_confirmed, of_missed = wilson(among_yes.yes, among_yes.reviewed), wilson(among_no.yes, among_no.reviewed)
    of_share = _Z_FOR_95_PERCENT * (confirmed - missed) * sqrt(said_yes * said_no / judged)
    below = hypot(said_yes * (confirmed - of_confirmed.low), said_no * (missed - of_missed.low), of_share)
    above = hypot(said_yes * (of_confirmed.high - confirmed), said_no * (of_missed.high - missed), of_share)
    return JudgeAccuracy(
        rate=rate,
        interval=Interval(max(0.0, rate - below), min(1.0, rate + above)),
        sensitivity=true_yes / rate if rate else None,
        specificity=true_no / rate_of_no if rate_of_no else None,
        kappa=1 - (1 - true_yes - true_no) / chance_of_disagreeing if chance_of_disagreeing else None,
    )
