"""Pieces of SQL about a row of `sessions`, which carry their own values so that they can be combined."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Self

from aftercall.schema.experiments import VersionKey
from aftercall.schema.monitors import Monitor
from aftercall.schema.session import SessionStatus
from aftercall.schema.subjects import goal_key, subject_key

TIME = "DateTime64(3, 'UTC')"
# An open call is not final, and a call whose pieces conflict is in no rate.
COUNTS = "ended AND fault = ''"
HAS_GOAL_VERDICTS = "(goals_met + goals_unmet > 0)"


@dataclass(slots=True)
class Params:
    """Collects the values of one query as its text is put together."""

    bound: dict[str, object] = field(default_factory=dict)

    def __call__(self, value: object, type: str = "String") -> str:
        name = f"value_{len(self.bound)}"
        self.bound[name] = value
        return f"{{{name}:{type}}}"


class State(IntEnum):
    """Where one call stands with one monitor or goal."""

    INELIGIBLE = 0
    JUDGED = 1
    UNJUDGEABLE = 2
    FAILED = 3
    MISSING = 4


@dataclass(frozen=True, slots=True)
class Measure:
    """A monitor at its current revision, or a goal, as expressions."""

    state: str
    judged: str
    """The state is JUDGED. It reads fewer columns, since only a call that counts has verdicts."""
    value: str
    judge: str
    """Calls that were judged in the same way share this number."""

    @classmethod
    def of(cls, subject: Monitor | str, bind: Params) -> Self:
        place = f"indexOf(verdicts.measure, {bind(subject_key(subject))})"
        if isinstance(subject, str):
            eligible, answered, asked = f"has(goals.name, {bind(subject)})", f"{place} > 0", "1"
        else:
            eligible = f"agent_id IN {bind(subject.agent_ids, 'Array(String)')}" if subject.agent_ids else "1"
            answered = f"verdicts.question[{place}] = {bind(subject.question)}"
            asked = f"{place} = 0 AND has(monitor_ids, {bind(subject.id)})"
        known = f"verdicts.value[{place}] IS NOT NULL"
        return cls(
            state=_state(eligible, answered, known, asked),
            judged=f"{eligible} AND {answered} AND {known}",
            value=f"ifNull(verdicts.value[{place}], 0)",
            judge=judge_id(*(f"verdicts.{name}[{place}]" for name in ("judge_model", "judge_prompt", "question"))),
        )


def judge_id(model: str = "judge_model", prompt: str = "judge_prompt", question: str = "question") -> str:
    """Verdicts share this when one model gave them, under one version of the prompt, on one wording."""
    return f"lower(hex(cityHash64(toString({model}), toString({question})) + {prompt}))"


def _state(eligible: str, answered: str, known: str, asked: str) -> str:
    return f"""multiIf(
        NOT ({eligible}), {State.INELIGIBLE},
        {answered}, if({known}, {State.JUDGED}, {State.UNJUDGEABLE}),
        status = 'NO_TRANSCRIPT', {State.UNJUDGEABLE},
        status = 'FAILED' AND {asked}, {State.FAILED},
        {State.MISSING})"""


@dataclass(frozen=True, slots=True, kw_only=True)
class CallFilter:
    """Every part that is set must hold."""

    agent_ids: tuple[str, ...] | None = None
    session_ids: tuple[str, ...] | None = None
    started_from: datetime | None = None
    started_before: datetime | None = None
    account_id: str | None = None
    versions: tuple[VersionKey, ...] | None = None
    statuses: tuple[SessionStatus, ...] | None = None
    simulated: bool | None = None
    goal_name: str | None = None
    goal_met: bool | None = None
    """Of the goal that is named, or else of any goal."""
    has_goal_verdicts: bool = False
    search: str | None = None
    counted: bool = False
    subject: Monitor | str | None = None
    """A monitor or a goal's name, which the next three are about."""
    states: tuple[State, ...] = ()
    value_from: float | None = None
    value_below: float | None = None

    def sql(self, bind: Params) -> str:
        return " AND ".join(f"({part})" for part in self._parts(bind)) or "1"

    def _parts(self, bind: Params) -> Iterable[str]:
        if self.agent_ids is not None:
            yield f"agent_id IN {bind(self.agent_ids, 'Array(String)')}"
        if self.session_ids is not None:
            yield f"id IN {bind(self.session_ids, 'Array(String)')}"
        if self.started_from:
            yield f"started_at >= {bind(self.started_from, TIME)}"
        if self.started_before:
            yield f"started_at < {bind(self.started_before, TIME)}"
        if self.account_id is not None:
            yield f"account_id = {bind(self.account_id)}"
        if self.versions is not None:
            yield has_version(self.versions, bind)
        if self.statuses is not None:
            yield f"status IN {bind(self.statuses, 'Array(String)')}"
        if self.simulated is not None:
            yield "simulated" if self.simulated else "NOT simulated"
        if self.counted:
            yield COUNTS
        if self.has_goal_verdicts:
            yield HAS_GOAL_VERDICTS
        yield from self._verdict_parts(bind)
        if self.search:
            text = bind(self.search)
            # Lowering ASCII alone is far quicker.
            found = (
                "position(lower(text), lower(%s))" if self.search.isascii() else "positionCaseInsensitiveUTF8(text, %s)"
            )
            said = f"text -> {found % text} > 0"
            yield f"id = {text} OR arrayExists({said}, turns.text) OR arrayExists({said}, turns.tool_arguments)"

    def _verdict_parts(self, bind: Params) -> Iterable[str]:
        if self.goal_met is not None:
            if self.goal_name is None:
                yield "goals_met > 0" if self.goal_met else "goals_unmet > 0"
            else:
                yield f"verdicts.value[indexOf(verdicts.measure, {bind(goal_key(self.goal_name))})] = {self.goal_met:d}"
        elif self.goal_name is not None:
            yield f"has(goals.name, {bind(self.goal_name)})"
        if self.subject is not None:
            measure = Measure.of(self.subject, bind)
            states = bind([*map(int, self.states)], "Array(UInt8)")
            yield measure.judged if self.states == (State.JUDGED,) else f"{measure.state} IN {states}"
            if self.value_from is not None:
                yield f"{measure.value} >= {bind(self.value_from, 'Float64')}"
            if self.value_below is not None:
                yield f"{measure.value} < {bind(self.value_below, 'Float64')}"


def has_version(versions: Iterable[VersionKey], bind: Params) -> str:
    """The agent comes first in each term, so that the primary key narrows the read."""
    labels: dict[str, list[str]] = {}
    for version in versions:
        labels.setdefault(version.agent_id, []).append(version.label)
    terms = (
        f"agent_id = {bind(id)} AND prompt_version IN {bind(found, 'Array(String)')}" for id, found in labels.items()
    )
    return f"({' OR '.join(terms) or '0'})"
