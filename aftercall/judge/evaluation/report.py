"""A run's figures, as a person reads them, and each verdict, as a program does."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

import orjson
from rich import box
from rich.console import RenderableType
from rich.table import Column, Table

from aftercall.judge.evaluation.run import LabelResult
from aftercall.judge.evaluation.scores import Score, Share, scores_by
from aftercall.judge.provider import Usage
from aftercall.schema.text import printable

_FAILURES_SHOWN = 5
_LEGEND = (
    'Brackets hold 95% Wilson intervals. False "met" is out of the goals labelled unmet, and false "unmet" out of '
    "those labelled met. A failed goal got no verdict and is in no rate."
)


def summary(results: Sequence[LabelResult], spent: Sequence[Usage], seconds: float) -> Iterator[RenderableType]:
    yield _table(results)
    yield _LEGEND
    yield ""
    if any(result.label.when for result in results):
        score = Score.of(results)
        yield f'False "applies"         {_share(score.false_applies)} of the conditions that do not hold'
        yield f'False "not applicable"  {_share(score.false_not_applicable)} of those that do'
        yield ""
    for failure, count in Counter(filter(None, (result.failure for result in results))).most_common(_FAILURES_SHOWN):
        yield f"Failed    {count:,}: {printable(failure)}"
    if shortened := sum(result.shortened for result in results):
        yield f"Shortened {shortened:,} judged with tool payloads cut to fit the model"
    if spent:
        read, written = sum(usage.input_tokens for usage in spent), sum(usage.output_tokens for usage in spent)
        yield f"Model     {printable(', '.join(sorted({usage.model for usage in spent})))}"
        yield f"Tokens    {read:,} in, {written:,} out; answered requests: {len(spent):,}"
        yield f"Time      {seconds:,.1f} s in all, median {median(usage.seconds for usage in spent):,.1f} s a request"


def as_json_line(result: LabelResult) -> bytes:
    answer = result.answer
    line = {
        "id": result.conversation.id,
        "source": result.conversation.source,
        "goal": result.label.name,
        "kind": result.label.kind,
        "expected": result.label.expected,
        **({"applies": result.applies} if result.label.when else {}),
        "met": result.met,
        "reasoning": answer and answer.reasoning,
        "turns": answer and answer.turns,
        "what_went_wrong": (answer and answer.what_went_wrong) or None,
        "shortened": result.shortened,
        "failure": result.failure,
    }
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def _table(results: Sequence[LabelResult]) -> Table:
    figures = (
        Column(name, justify="right", overflow="fold") for name in ("Correct", 'False "met"', 'False "unmet"', "Failed")
    )
    table = Table(Column(overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_row("All goals", *_cells(Score.of(results)), style="bold")
    by_source = scores_by(lambda result: result.conversation.source, results)
    by_kind = scores_by(lambda result: result.label.kind, results)
    for heading, scores in {"By source": by_source, "By kind": by_kind}.items():
        if scores:
            table.add_row(heading, style="bold")
        for name, score in scores.items():
            table.add_row(f"  {printable(name)}", *_cells(score))
    return table


def _cells(score: Score) -> list[str]:
    return [*map(_share, (score.correct, score.false_met, score.false_unmet)), f"{score.failed:,}"]


def _share(share: Share) -> str:
    if not share.of:
        return "-"
    interval = share.interval
    return f"{share.count}/{share.of} {share.count / share.of:4.0%} [{100 * interval.low:.0f}-{interval.high:.0%}]"
