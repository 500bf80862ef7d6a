"""Setting up experiments, and moving them through their life."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from pydantic.alias_generators import to_camel

from aftercall.clickhouse.features import experiments
from aftercall.clickhouse.work.runs import RunPlan
from aftercall.schema.calls import dimensions
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.experiments import (
    MAX_ARM_VERSIONS,
    Arm,
    Change,
    Experiment,
    Snapshot,
    SnapshotRow,
)
from aftercall.schema.features.jobs import RunKind
from aftercall.schema.measures import KEY_PREFIXES, Measure, names_in
from aftercall.schema.selection import VersionKey
from aftercall.schema.times import now, to_milliseconds
from aftercall.service import edits
from aftercall.service.calls import versions
from aftercall.service.checks import LONGEST_NAME, checked_goal_name, checked_text, found
from aftercall.service.context import Context, once
from aftercall.service.experiments import definitions, results
from aftercall.service.features import measures, runs

MAX_ROWS = 30  # of each kind of measure
_LONGEST_DESCRIPTION = 8_000
# A client's "now" may be a little ahead of ours.
_CLOCK_SKEW = timedelta(seconds=5)
_EXPERIMENT = edits.Editable[Experiment](
    noun="experiment", table="experiments", load=experiments.load, generated=("created_at", "starts_at")
)

load = once(experiments.load)
page = once(experiments.page)


async def missing_calls(context: Context, experiment: Experiment) -> RunPlan:
    asked = await definitions.still_asked(context, await definitions.measures_of(context, experiment))
    return await runs.missing(context, experiment.calls(), asked)


@edits.retried
async def create(context: Context, /, request_id: str | None = None, **fields: Any) -> Experiment:
    edit, time = await edits.begin_new(context, _EXPERIMENT, request_id), to_milliseconds(now())
    return await edit.create(await _changed(context, Experiment(id=edit.id, starts_at=time, created_at=time), fields))


@edits.retried
async def update(context: Context, /, id: str, version: str | None = None, **changes: Any) -> Experiment:
    edit = await edits.begin(context, _EXPERIMENT, id, version=version)
    before = edit.old
    after = await _changed(context, before, changes)
    rows = await definitions.current(context, dict.fromkeys(before.measure_keys + after.measure_keys))
    return await _save(edit, after, *_differences(before, after, rows))


@edits.retried
async def conclude(context: Context, id: str) -> Experiment:
    edit = await edits.begin(context, _EXPERIMENT, id)
    if (experiment := edit.old).ends_at:
        return experiment
    rows, end = await definitions.current(context, experiment.measure_keys), to_milliseconds(now())
    changes = [f"{change}." for row in rows if (change := definitions.change(experiment, row))]
    experiment = definitions.recorded(replace(experiment, ends_at=end, definitions=(), declarations=()), rows)
    snapshot = Snapshot(end, tuple(map(_snapshot_row, (await results.of(context, experiment)).rows)))
    return await _save(edit, replace(experiment, snapshots=(*experiment.snapshots, snapshot)), *changes, "Concluded.")


@edits.retried
async def reopen(context: Context, id: str) -> Experiment:
    edit = await edits.begin(context, _EXPERIMENT, id)
    return await _save(edit, replace(edit.old, ends_at=None), "Reopened.") if edit.old.ends_at else edit.old


async def evaluate_missing(context: Context, id: str, preview_id: str | None) -> Experiment:
    experiment = found(await load(context, id), "experiment", "id")
    context.note(subject_id=id, subject_name=experiment.name)
    plan = await missing_calls(context, experiment)
    await runs.start(context, RunKind.EXPERIMENT, id, plan, preview_id, experiment.calls())
    return experiment


async def delete(context: Context, id: str) -> str:
    await edits.delete(context, _EXPERIMENT, id)
    for run in await runs.active(context):
        if run.subject == id:
            await runs.cancel(context, run.id)
    return id


async def _save(edit: edits.Edit[Experiment], experiment: Experiment, *changes: str) -> Experiment:
    logged = (Change(to_milliseconds(now()), description) for description in changes)
    return await edit.save(replace(experiment, changes=(*experiment.changes, *logged)))


def _snapshot_row(row: results.Row) -> SnapshotRow:
    found = row.comparison
    return SnapshotRow(
        name=row.measure.name,
        verdict=found.verdict,
        summary=found.summary,
        gap=found.gap,
        p_value=found.p_value,
        judged_a=found.a.judged,
        judged_b=found.b.judged,
    )


async def _changed(context: Context, old: Experiment, given: Mapping[str, Any]) -> Experiment:
    description = given.get("description", old.description)
    rows = await _rows(context, old, given)
    new = replace(
        definitions.recorded(old, rows),
        name=checked_text(given.get("name", old.name), LONGEST_NAME, "input", "name"),
        description=checked_text(description, _LONGEST_DESCRIPTION, "input", "description", required=False),
        starts_at=_start(given["starts_at"], old) if "starts_at" in given else old.starts_at,
        arm_a=await _arm(context, old.arm_a, "armA", **given["arm_a"]) if "arm_a" in given else old.arm_a,
        arm_b=await _arm(context, old.arm_b, "armB", **given["arm_b"]) if "arm_b" in given else old.arm_b,
        measure_keys=tuple(row.key for row in rows),
        agents_share_calls=given.get("agents_share_calls", old.agents_share_calls),
        dimensions=dimensions.parse_filters(given["dimensions"], "input", "dimensions")
        if "dimensions" in given
        else old.dimensions,
        change_keys=_change_keys(given.get("change_keys", old.change_keys)),
    )
    second = "armB" if "arm_b" in given else "armA"
    if shared := {*new.arm_a.versions} & {*new.arm_b.versions}:
        message = f"Version “{min(shared).label}” is in both arms."
        raise Invalid(message, "input", second, "promptVersionIds", code=Mistake.CONFLICT)
    if new.arm_a.label == new.arm_b.label:
        raise Invalid("The arms need different labels.", "input", second, "label")
    return replace(new, primary_key=await _primary_key(context, new, given))


async def _primary_key(context: Context, experiment: Experiment, given: Mapping[str, Any]) -> str:
    """A primary row that is removed leaves the experiment with none."""
    keys = experiment.measure_keys
    if "primary" not in given:
        return experiment.primary_key if experiment.primary_key in keys else ""
    if given["primary"] is None:
        return ""
    chosen = await measures.named(context, "input", "primary", **given["primary"])
    if chosen.key not in keys:
        raise Invalid(f"“{chosen.name}” is not one of the experiment's rows. Add it first.", "input", "primary")
    return chosen.key


def _start(time: datetime, experiment: Experiment) -> datetime:
    if time > now() + _CLOCK_SKEW:
        raise Invalid("The window cannot start in the future.", "input", "startsAt")
    if experiment.ends_at and time >= experiment.ends_at:
        raise Invalid("The window must start before it was concluded.", "input", "startsAt")
    return to_milliseconds(min(time, now()))


async def _arm(context: Context, old: Arm, name: str, prompt_version_ids: Sequence[str], label: str = "") -> Arm:
    field = ("input", name, "promptVersionIds")
    if not 1 <= len(ids := dict.fromkeys(prompt_version_ids)) <= MAX_ARM_VERSIONS:
        raise Invalid(f"An arm needs 1 to {MAX_ARM_VERSIONS} prompt versions, and this has {len(ids)}.", *field)
    keys = tuple(dict.fromkeys(found(VersionKey.from_id(id), "prompt version", *field) for id in ids))
    for key, version in zip(keys, await asyncio.gather(*(versions.load(context, key) for key in keys)), strict=True):
        if not found(version, "prompt version", *field).calls:
            raise Invalid(f"Version “{key.label}” is a draft: it has handled no call.", *field)
    return Arm(checked_text(label, LONGEST_NAME, "input", name, "label", required=False) or old.label, keys)


async def _rows(context: Context, old: Experiment, given: Mapping[str, Any]) -> list[Measure]:
    """The input has a list for each kind of measure. A kind whose list is left out keeps its rows."""
    rows: list[Measure] = []
    for part, prefix in KEY_PREFIXES.items():
        field = ("input", to_camel(f"{part}s"))
        names = dict.fromkeys(given.get(f"{part}s", names_in(old.measure_keys, prefix)))
        if len(names) > MAX_ROWS:
            raise Invalid(f"An experiment can have at most {MAX_ROWS} {prefix.rstrip(':')}s.", *field)
        if prefix == GOAL_PREFIX:
            names = dict.fromkeys(checked_goal_name(name, *field) for name in names)
        rows += await asyncio.gather(*(measures.find(context, part, name, *field) for name in names))
    return [*dict.fromkeys(rows)]


def _change_keys(keys: Sequence[str]) -> tuple[str, ...]:
    if len(keys) > dimensions.MAX_DIMENSIONS:
        raise Invalid(f"At most {dimensions.MAX_DIMENSIONS} keys can be marked.", "input", "changeKeys")
    return tuple(sorted({dimensions.checked_key(key, "input", "changeKeys") for key in keys}))


def _differences(before: Experiment, after: Experiment, rows: Sequence[Measure]) -> Iterator[str]:
    if before.starts_at != after.starts_at:
        yield f"The start moved from {before.starts_at:%Y-%m-%d %H:%M} to {after.starts_at:%Y-%m-%d %H:%M} UTC."
    for old, new in ((before.arm_a, after.arm_a), (before.arm_b, after.arm_b)):
        if {*old.versions} != {*new.versions}:
            one_agent = len({version.agent_id for version in old.versions + new.versions}) == 1
            was, labels = (
                ", ".join(v.label if one_agent else f"{v.label} of {v.agent_id}" for v in arm.versions)
                for arm in (old, new)
            )
            yield f"The versions of {new.label} changed from {was} to {labels}."
    names = {row.key: f"the {row.key.partition(':')[0]} “{row.name}”" for row in rows}
    for verb, this, other in (("Added", after, before), ("Removed", before, after)):
        if moved := [names[key] for key in this.measure_keys if key not in other.measure_keys]:
            yield f"{verb} {', '.join(moved)}."
    if before.dimensions != after.dimensions:
        was, chosen = (dimensions.describe(each.dimensions) or "all" for each in (before, after))
        yield f"The calls that take part changed from {was} to {chosen}."
    for key in sorted({*before.change_keys} ^ {*after.change_keys}):
        yield f"{'Marked' if key in after.change_keys else 'Unmarked'} “{key}” as part of the change."
    if before.primary_key != after.primary_key:
        was, chosen = (names.get(each.primary_key, "none") for each in (before, after))
        yield f"The primary row changed from {was} to {chosen}."
    if before.agents_share_calls != after.agents_share_calls:
        stated = "Stated" if after.agents_share_calls else "Withdrew the statement"
        yield f"{stated} that calls are split between the arms' agents at random."
