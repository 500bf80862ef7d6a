"""A measure as expressions over a row of `sessions`. A new kind of measure gets its SQL here."""

from dataclasses import dataclass

from aftercall.clickhouse.engine.params import Params
from aftercall.schema.measures import Measure, State
from aftercall.schema.verdicts import GOAL_PREFIX


@dataclass(frozen=True, slots=True, kw_only=True)
class MeasureSql:
    state: str
    judged: str
    """The state is JUDGED. It reads fewer columns, since only a call that counts has verdicts."""
    value: str
    judge: str
    digest: str


def measure_sql(measure: Measure, bind: Params) -> MeasureSql:
    place = f"indexOf(verdicts.measure, {bind(measure.key)})"

    def verdicts(field: str) -> str:
        return f"verdicts.{field}[{place}]"

    if monitor := measure.monitor:
        eligible, asked = _of_its_agents(measure, bind), f"{place} = 0 AND has(monitor_ids, {bind(monitor.id)})"
    else:
        eligible, asked = f"has(goals.name, {bind(measure.name)})", "1"
    answered = f"{verdicts('question')} = {bind(measure.question)}" if measure.question else f"{place} > 0"
    known = f"{verdicts('value')} IS NOT NULL"
    return MeasureSql(
        state=f"""multiIf(
            NOT ({eligible}), {State.INELIGIBLE},
            {answered}, if({known}, {State.JUDGED}, {State.UNJUDGEABLE}),
            status = 'NO_TRANSCRIPT', {State.UNJUDGEABLE},
            status = 'FAILED' AND {asked}, {State.FAILED},
            {State.MISSING})""",
        judged=f"{_of_its_agents(measure, bind)} AND {answered} AND {known}",
        value=f"ifNull({verdicts('value')}, 0)",
        judge=judge_id(verdicts("judge_model"), verdicts("judge_prompt"), verdicts("question")),
        digest=verdicts("digest"),
    )


def failure_line(key: str, bind: Params) -> str:
    """What went wrong with a goal, or why a flag was raised. It is NULL for a call that passed."""
    failed, line = (0, "what_went_wrong") if key.startswith(GOAL_PREFIX) else (1, "reasoning")
    place = f"indexOf(verdicts.measure, {bind(key)})"
    return f"if(verdicts.value[{place}] = {failed}, verdicts.{line}[{place}], NULL)"


def its_verdicts(measure: Measure, bind: Params) -> str:
    """Chooses the measure's rows in the rollup of verdicts."""
    question = f" AND question = {bind(measure.question)}" if measure.question else ""
    return f"(measure = {bind(measure.key)} AND {_of_its_agents(measure, bind)}{question})"


def judge_id(model: str = "judge_model", prompt: str = "judge_prompt", question: str = "question") -> str:
    """Verdicts share this when one model gave them, under one version of the prompt, on one wording."""
    return f"lower(hex(cityHash64(toString({model}), toString({question})) + {prompt}))"


def _of_its_agents(measure: Measure, bind: Params) -> str:
    return f"agent_id IN {bind(measure.agent_ids, 'Array(String)')}" if measure.agent_ids else "1"
