"""Listing outcomes, and declaring what they mean."""

from typing import Any

from aftercall.clickhouse.features import outcomes
from aftercall.clickhouse.work import outcome_queue
from aftercall.schema.calls.outcomes import LARGEST_VALUE, LONGEST_NAME, Declaration, OutcomeDefinition
from aftercall.schema.errors import Invalid
from aftercall.service import edits
from aftercall.service.checks import checked_text
from aftercall.service.context import Context, once

_LONGEST_SILENCE_HOURS = 366 * 24
_DECLARATION = edits.Editable[Declaration](
    noun="outcome", table="outcome_declarations", key_columns=("name",), load=outcomes.declaration
)

unmatched = once(outcome_queue.unmatched)


async def listed(context: Context, agent_id: str | None) -> list[OutcomeDefinition]:
    found = (await once(outcomes.definitions)(context)).values()
    return [one for one in found if agent_id is None or agent_id in dict(one.received.first_days)]


async def held(context: Context, name: str) -> OutcomeDefinition | None:
    found = (await once(outcomes.definitions)(context, (name,)))[name]
    return found if found.received.calls else None


@edits.retried
async def declare(context: Context, /, version: str | None, name: str, **parts: Any) -> OutcomeDefinition:
    declared = Declaration(checked_text(name, LONGEST_NAME, "input", "name"), **parts)
    hours, low, high = declared.no_after_hours, declared.low, declared.high
    if hours is not None and not 0 <= hours <= _LONGEST_SILENCE_HOURS:
        raise Invalid(f"The wait must be from 0 to {_LONGEST_SILENCE_HOURS:,} hours.", "input", "noAfterHours")
    if (low is None) != (high is None):
        raise Invalid("A range needs both its ends.", "input", "low" if low is None else "high")
    if low is not None and high is not None:
        if not -LARGEST_VALUE <= low < high <= LARGEST_VALUE:
            raise Invalid(
                f"The highest value must be above the lowest, and within ±{LARGEST_VALUE:g}.", "input", "high"
            )
        if hours is not None and not low <= 0 <= high:
            raise Invalid("Silence counts as 0, so the range must include 0.", "input", "low")
    edit = await edits.begin(context, _DECLARATION, declared.name, version=version)
    await edit.save(declared)
    return (await outcomes.definitions(context.db, [declared.name]))[declared.name]


async def discard_unmatched(context: Context, name: str) -> str:
    await outcome_queue.discard(context.db, name)
    context.note(subject_name=name)
    return name
