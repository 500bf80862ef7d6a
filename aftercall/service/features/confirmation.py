"""Holds a run to the preview that the user confirmed."""

from dataclasses import dataclass, replace

from pydantic import AwareDatetime

from aftercall.clickhouse.work.runs import RunPlan
from aftercall.schema import opaque
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.times import EPOCH


@dataclass(frozen=True, slots=True)
class _Terms:
    """What a preview showed. Its id carries these, so no preview has to be stored."""

    calls: int
    verdicts: int
    newest_call: AwareDatetime
    questions: str


def preview_id(plan: RunPlan, judge_model: str) -> str:
    return opaque.encode(_terms(plan, judge_model))


def held_to(preview_id: str, plan: RunPlan, judge_model: str) -> RunPlan:
    """Calls that started after the preview's are left for another run. Fewer calls than it showed are fine."""
    shown: _Terms | None = opaque.decode(preview_id, _Terms)
    if not shown:
        raise Invalid("This is not the id of a preview.", "previewId")
    plan = replace(plan, calls=[call for call in plan.calls if call.started_at <= shown.newest_call])
    now = _terms(plan, judge_model)
    if plan.calls and now.questions != shown.questions:
        change = "The question or the judge's model has changed"
    elif now.calls > shown.calls or now.verdicts > shown.verdicts:
        change = "There is more to judge"
    else:
        return plan
    raise Invalid(f"{change} since the preview, so nothing was started.", "previewId", code=Mistake.CONFLICT)


def _terms(plan: RunPlan, judge_model: str) -> _Terms:
    measures = sorted((measure.key, measure.question, measure.agent_ids) for measure in plan.measures)
    asked_again = sorted({question for call in plan.calls for question in call.asked_again})
    return _Terms(
        calls=len(plan.calls),
        verdicts=plan.verdicts,
        newest_call=max((call.started_at for call in plan.calls), default=EPOCH),
        questions=opaque.fingerprint(measures, asked_again, judge_model),
    )
