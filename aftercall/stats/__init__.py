"""Inference on counts and sums. No I/O; docs/reference/statistics.md explains the method.

- `compare` turns the cells of one experiment row into a verdict.
- `decide` turns the verdicts of all its rows into one decision.
- `plan` says how many more calls a chosen gap needs.
- `judge_accuracy` corrects a judge's rate with randomly drawn human labels.
- `wilson` is the interval of any single rate.
"""

from aftercall.stats.accuracy import MIN_LABELS, JudgeAccuracy, Labels, judge_accuracy, wilson
from aftercall.stats.cells import Arm, Cell
from aftercall.stats.comparison import compare, gap_interval
from aftercall.stats.decision import Advice, Decision, NamedRow, Wait, decide
from aftercall.stats.fixed import fixed_p
from aftercall.stats.planner import Plan, plan
from aftercall.stats.results import ArmResult, Comparison, ExperimentVerdict, SinceChange, Withheld, WithheldReason
from aftercall.stats.samples import RATE, Interval, Scale
from aftercall.stats.sequential import MIN_JUDGED

__all__ = [
    "MIN_JUDGED",
    "MIN_LABELS",
    "RATE",
    "Advice",
    "Arm",
    "ArmResult",
    "Cell",
    "Comparison",
    "Decision",
    "ExperimentVerdict",
    "Interval",
    "JudgeAccuracy",
    "Labels",
    "NamedRow",
    "Plan",
    "Scale",
    "SinceChange",
    "Wait",
    "Withheld",
    "WithheldReason",
    "compare",
    "decide",
    "fixed_p",
    "gap_interval",
    "judge_accuracy",
    "plan",
    "wilson",
]
