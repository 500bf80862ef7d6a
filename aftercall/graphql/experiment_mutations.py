"""Setting up experiments, and moving them through their life."""

import uuid
from collections.abc import Awaitable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

import strawberry

from aftercall.clickhouse.calls import versions
from aftercall.clickhouse.features import experiments as stored_experiments
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.work import runs as stored_runs
from aftercall.graphql import results, runs
from aftercall.graphql.context import Info
from aftercall.graphql.experiments import Experiment, missing_calls
from aftercall.graphql.fields import described
from aftercall.graphql.filters import version_key
from aftercall.graphql.user_errors import LONGEST_NAME, DeletePayload, UserError, attempt_alone, checked_text, found
from aftercall.schema import experiments
from aftercall.schema.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.experiments import MAX_ARM_VERSIONS, Change, Snapshot, SnapshotRow
from aftercall.schema.jobs import RunKind
from aftercall.schema.times import now, to_milliseconds

MAX_ROWS = 30  # of monitors, and of goals
_LONGEST_DESCRIPTION = 8_000
# A client's "now" may be a little ahead of ours.
_CLOCK_SKEW = timedelta(seconds=5)


@strawberry.input
class ArmInput:
    prompt_version_ids: list[strawberry.ID]
    label: str | None = None


@strawberry.input
class ExperimentCreateInput:
    name: str
    arm_a: ArmInput
    arm_b: ArmInput
    description: str | None = None
    starts_at: datetime | None = strawberry.field(default=None, description="Now, unless back-dated.")
    monitor_ids: list[strawberry.ID] | None = None
    goal_names: list[str] | None = None


@strawberry.input(description="What is left out stays as it is.")
class ExperimentUpdateInput:
    name: str | None = None
    arm_a: ArmInput | None = None
    arm_b: ArmInput | None = None
    description: str | None = None
    starts_at: datetime | None = None
    monitor_ids: list[strawberry.ID] | None = None
    goal_names: list[str] | None = None


@strawberry.type
class ExperimentPayload:
    experiment: Experiment | None
    user_errors: list[UserError]


async def _payload(info: Info, change: Awaitable[experiments.Experiment]) -> ExperimentPayload:
    experiment, errors = await attempt_alone(info, change)
    return ExperimentPayload(experiment=Experiment.of(experiment) if experiment else None, user_errors=errors)


@strawberry.type
class ExperimentMutations:
    @strawberry.mutation
    async def experiment_create(self, info: Info, input: ExperimentCreateInput) -> ExperimentPayload:
        return await _payload(info, _create(info, input))

    @strawberry.mutation
    async def experiment_update(self, info: Info, id: strawberry.ID, input: ExperimentUpdateInput) -> ExperimentPayload:
        return await _payload(info, _update(info, id, input))

    @described
    async def experiment_conclude(self, info: Info, id: strawberry.ID) -> ExperimentPayload:
        """Ends the window now, and keeps a snapshot of the results."""
        return await _payload(info, _conclude(info, id))

    @described
    async def experiment_reopen(self, info: Info, id: strawberry.ID) -> ExperimentPayload:
        """Clears the end, so calls that started meanwhile count too."""
        return await _payload(info, _reopen(info, id))

    @described
    async def experiment_evaluate_missing(self, info: Info, id: strawberry.ID) -> ExperimentPayload:
        """Starts the run that `coverage.nextRun` previews. Follow it with `latestRun`."""
        return await _payload(info, _evaluate_missing(info, id))

    @described
    async def experiment_delete(self, info: Info, id: strawberry.ID) -> DeletePayload:
        """Removes the experiment and stops its run. Calls, monitors and verdicts stay."""
        deleted, errors = await attempt_alone(info, _delete(info, id))
        return DeletePayload(deleted_id=deleted, user_errors=errors)


async def _create(info: Info, input: ExperimentCreateInput) -> experiments.Experiment:
    time = to_milliseconds(now())
    blank = experiments.Experiment(
        id=uuid.uuid4().hex,
        name="",
        description="",
        starts_at=time,
        arm_a=experiments.Arm("A", ()),
        arm_b=experiments.Arm("B", ()),
        monitor_ids=(),
        goal_names=(),
        created_at=time,
    )
    return await _save(info, await _with_input(info, blank, input))


async def _update(info: Info, id: str, input: ExperimentUpdateInput) -> experiments.Experiment:
    before = await _load(info, id)
    after = await _with_input(info, before, input)
    return await _save(info, after, *_differences(before, after))


async def _conclude(info: Info, id: str) -> experiments.Experiment:
    experiment = await _load(info, id)
    if experiment.ends_at:
        return experiment
    end = to_milliseconds(now())
    experiment = replace(experiment, ends_at=end)
    rows = tuple(
        SnapshotRow(
            name=row.name,
            verdict=row.verdict,
            summary=row.summary,
            gap=row.gap,
            p_value=row.p_value,
            judged_a=row.arm_a.judged,
            judged_b=row.arm_b.judged,
        )
        for row in results.results(experiment, await results.scan(info, experiment))
    )
    return await _save(info, replace(experiment, snapshots=(*experiment.snapshots, Snapshot(end, rows))), "Concluded.")


async def _reopen(info: Info, id: str) -> experiments.Experiment:
    experiment = await _load(info, id)
    return await _save(info, replace(experiment, ends_at=None), "Reopened.") if experiment.ends_at else experiment


async def _evaluate_missing(info: Info, id: str) -> experiments.Experiment:
    experiment = await _load(info, id)
    await runs.start(info, RunKind.EXPERIMENT, id, await missing_calls(info, experiment))
    return experiment


async def _delete(info: Info, id: strawberry.ID) -> strawberry.ID:
    db = info.context.db
    await _load(info, id)
    for run in await stored_runs.active(db):
        if run.subject == id:
            await stored_runs.cancel(db, run)
    await stored_experiments.delete(db, id)
    return id


async def _load(info: Info, id: str) -> experiments.Experiment:
    return found(await stored_experiments.load(info.context.db, id), "experiment", "id")


async def _save(info: Info, experiment: experiments.Experiment, *changes: str) -> experiments.Experiment:
    logged = (Change(to_milliseconds(now()), description) for description in changes)
    experiment = replace(experiment, changes=(*experiment.changes, *logged))
    await stored_experiments.save(info.context.db, experiment)
    return experiment


async def _with_input(
    info: Info, old: experiments.Experiment, input: ExperimentCreateInput | ExperimentUpdateInput
) -> experiments.Experiment:
    description = old.description if input.description is None else input.description
    new = replace(
        old,
        name=checked_text(old.name if input.name is None else input.name, LONGEST_NAME, "input", "name"),
        description=checked_text(description, _LONGEST_DESCRIPTION, "input", "description", required=False),
        starts_at=_start(input.starts_at, old) if input.starts_at else old.starts_at,
        arm_a=await _arm(info, input.arm_a, old.arm_a, "armA") if input.arm_a else old.arm_a,
        arm_b=await _arm(info, input.arm_b, old.arm_b, "armB") if input.arm_b else old.arm_b,
        monitor_ids=old.monitor_ids if input.monitor_ids is None else await _monitor_ids(info, input.monitor_ids),
        goal_names=old.goal_names if input.goal_names is None else _goal_names(input.goal_names),
    )
    second = "armB" if input.arm_b else "armA"
    if shared := {*new.arm_a.versions} & {*new.arm_b.versions}:
        message = f"Version “{min(shared).label}” is in both arms."
        raise Invalid(message, "input", second, "promptVersionIds", code=Mistake.CONFLICT)
    if new.arm_a.label == new.arm_b.label:
        raise Invalid("The arms need different labels.", "input", second, "label")
    return new


def _start(time: datetime, experiment: experiments.Experiment) -> datetime:
    if time > now() + _CLOCK_SKEW:
        raise Invalid("The window cannot start in the future.", "input", "startsAt")
    if experiment.ends_at and time >= experiment.ends_at:
        raise Invalid("The window must start before it was concluded.", "input", "startsAt")
    return to_milliseconds(min(time, now()))


async def _arm(info: Info, input: ArmInput, old: experiments.Arm, name: str) -> experiments.Arm:
    field = ("input", name, "promptVersionIds")
    keys = [version_key(id) for id in dict.fromkeys(input.prompt_version_ids)]
    if not 1 <= len(keys) <= MAX_ARM_VERSIONS:
        raise Invalid(f"An arm needs 1 to {MAX_ARM_VERSIONS} prompt versions, and this has {len(keys)}.", *field)
    known = await versions.load(info.context.db, [*filter(None, keys)])
    chosen = [found(known.get(key) if key else None, "prompt version", *field) for key in keys]
    for version in chosen:
        if not version.calls:
            raise Invalid(f"Version “{version.label}” is a draft: it has handled no call.", *field)
    label = checked_text(input.label, LONGEST_NAME, "input", name, "label", required=False)
    return experiments.Arm(label or old.label, tuple(dict.fromkeys(version.key for version in chosen)))


async def _monitor_ids(info: Info, ids: list[strawberry.ID]) -> tuple[str, ...]:
    if len({*ids}) > MAX_ROWS:
        raise Invalid(f"An experiment can have at most {MAX_ROWS} monitors.", "input", "monitorIds")
    known = await monitors.current(info.context.db)
    return tuple(found(known.get(id), "monitor", "input", "monitorIds").id for id in dict.fromkeys(ids))


def _goal_names(names: list[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(checked_text(name, MAX_ID_BYTES, "input", "goalNames") for name in names))
    if len(distinct) > MAX_ROWS:
        raise Invalid(f"An experiment can have at most {MAX_ROWS} goals.", "input", "goalNames")
    if any(":" in name for name in distinct):
        raise Invalid("A goal's name cannot hold a colon.", "input", "goalNames")
    return distinct


def _differences(before: experiments.Experiment, after: experiments.Experiment) -> Iterator[str]:
    if before.starts_at != after.starts_at:
        yield f"The start moved from {before.starts_at:%Y-%m-%d %H:%M} to {after.starts_at:%Y-%m-%d %H:%M} UTC."
    for old, new in ((before.arm_a, after.arm_a), (before.arm_b, after.arm_b)):
        if {*old.versions} != {*new.versions}:
            was, labels = (", ".join(version.label for version in arm.versions) for arm in (old, new))
            yield f"The versions of {new.label} changed from {was} to {labels}."
    for what, was_set, is_set in (
        ("monitors", {*before.monitor_ids}, {*after.monitor_ids}),
        ("goals", {*before.goal_names}, {*after.goal_names}),
    ):
        if was_set != is_set:
            yield f"The {what} changed: {len(is_set - was_set)} added, {len(was_set - is_set)} removed."
