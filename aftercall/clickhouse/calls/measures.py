"""A measure as expressions over a row of `sessions`. A new kind of measure gets its SQL here."""

from dataclasses import dataclass, replace

from aftercall.clickhouse.engine.literals import TIME, literal, strings
from aftercall.schema.calls.call_metrics import CallMetric
from aftercall.schema.calls.outcomes import OutcomeDefinition
from aftercall.schema.calls.timing import Stage
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.measures import Measure, State

# An open call is not final, and a call whose pieces conflict is in no rate.
COUNTS = "ended AND fault = ''"


@dataclass(frozen=True, slots=True, kw_only=True)
class MeasureSql:
    state: str
    judged: str
    """The state is JUDGED. It reads fewer columns, since only a call that counts has verdicts."""
    value: str
    values: str = ""
    """An array of what the call really measured, where that is more than `value`, or is outside the scale."""
    judge: str
    """A number, which `judge_id` spells."""
    digest: str
    known_at: str = ""
    """When the value came, if that can be long after the call ended."""
    wording: str = "toUInt64(0)"
    """A hash of the question that was answered."""
    reworded_at: str = "toDateTime64(0, 3, 'UTC')"
    """When a rewording last replaced the call's verdict."""

    @property
    def all_values(self) -> str:
        return self.values or f"[toFloat64({self.value})]"


def latencies_of(stage: Stage) -> str:
    """An array of milliseconds."""
    listed = f"arrayFilter((ms, stage) -> stage = '{stage}', latencies.ms, latencies.stage)"
    of_turns = "CAST(arrayFilter(ms -> ms IS NOT NULL, turns.latency_ms) AS Array(Float64))"
    return f"arrayConcat({of_turns}, {listed})" if stage is Stage.REPLY else listed


@dataclass(frozen=True, slots=True)
class _Metric:
    known: str
    value: str
    values: str = ""


_REACHED = "end_reason != 'NOT_REACHED'"
_SPOKEN = f"{_REACHED} AND notEmpty(turns.role)"
_REPLIES = latencies_of(Stage.REPLY)
METRIC_SQL = {
    CallMetric.DURATION_MS: _Metric(
        f"{_REACHED} AND ended_at > started_at", "dateDiff('millisecond', started_at, ended_at)"
    ),
    CallMetric.REPLY_LATENCY_MS: _Metric(f"notEmpty({_REPLIES})", f"arrayAvg({_REPLIES})", _REPLIES),
    CallMetric.INTERRUPTIONS: _Metric(_SPOKEN, "countEqual(turns.interrupted, true)"),
    CallMetric.TOOL_FAILURES: _Metric(_SPOKEN, "countEqual(turns.tool_failed, true)"),
    CallMetric.LONGEST_SILENCE_MS: _Metric(
        f"{_REACHED} AND longest_silence_ms IS NOT NULL", "ifNull(longest_silence_ms, 0)"
    ),
    CallMetric.COST_USD: _Metric("cost_usd IS NOT NULL", "ifNull(cost_usd, 0)"),
}


def measure_sql(measure: Measure) -> MeasureSql:
    if measure.metric:
        return _metric_sql(METRIC_SQL[measure.metric], literal(measure.high, "Float64"))
    return _outcome_sql(measure.outcome) if measure.outcome else _verdict_sql(measure)


def _verdict_sql(measure: Measure) -> MeasureSql:
    key = literal(measure.key)
    place, earlier = f"indexOf(verdicts.measure, {key})", _place_among_replaced(measure)

    def verdicts(field: str, function: str = "") -> str:
        """A function of a repeated string runs once for each distinct one, if it is applied to the whole array."""
        current, replaced = f"verdicts.{field}", f"replaced_verdicts.{field}"
        if function:
            current, replaced = f"arrayMap({function}, {current})", f"arrayMap({function}, {replaced})"
        return f"if({earlier} > 0, {replaced}[{earlier}], {current}[{place}])" if earlier else f"{current}[{place}]"

    if monitor := measure.monitor:
        eligible, asked = _of_its_agents(measure), f"{place} = 0 AND has(monitor_ids, {literal(monitor.id)})"
    else:
        eligible, asked = f"has(goals.name, {literal(measure.name)})", "1"
    if measure.question:
        question = literal(measure.question)
        answered = verdicts("question", f"asked -> asked = {question}")
        under_first_prompt = verdicts("judge_model", f"model -> {judge_number('model', '0', question)}")
        judge = f"({under_first_prompt} + {verdicts('judge_prompt')})"
    else:
        answered = f"{place} > 0"
        judge = judge_number(verdicts("judge_model"), verdicts("judge_prompt"), verdicts("question"))
    known = f"{verdicts('value')} IS NOT NULL"
    without_value = State.NOT_APPLICABLE if measure.needs_model else State.UNJUDGEABLE
    sql = MeasureSql(
        state=f"""multiIf(
            NOT ({eligible}), {State.INELIGIBLE},
            {answered}, if({known}, {State.JUDGED}, {without_value}),
            end_reason = 'NOT_REACHED', {State.INELIGIBLE},
            status = 'NO_TRANSCRIPT', {State.UNJUDGEABLE},
            status = 'FAILED' AND {asked}, {State.FAILED},
            {State.MISSING})""",
        judged=f"{_of_its_agents(measure)} AND {answered} AND {known}",
        value=f"ifNull({verdicts('value')}, 0)",
        judge=judge,
        digest=verdicts("digest"),
    )
    if monitor:  # It has revisions in place of wordings.
        return sql
    return replace(
        sql,
        wording=verdicts("question", "asked -> cityHash64(asked)"),
        reworded_at=f"arrayLast((at, key) -> key = {key}, replaced_verdicts.replaced_at, replaced_verdicts.measure)",
    )


def _outcome_sql(outcome: OutcomeDefinition) -> MeasureSql:
    declared = outcome.declared
    place = f"indexOf(outcomes.name, {literal(declared.name)})"
    known, value = f"{place} > 0", f"outcomes.value[{place}]"
    known_at = f"outcomes.at[{place}]"
    if declared.low is not None:
        value = f"clamp({value}, {literal(declared.low, 'Float64')}, {literal(declared.high, 'Float64')})"
    if declared.no_after_hours is not None:
        known_at = f"ended_at + toIntervalSecond({round(declared.no_after_hours * 3600)})"
        first_days = dict(outcome.received.first_days)
        agent = f"indexOf({strings([*first_days])}, agent_id)"
        # A yes waits as long as a no must. Otherwise every recent call that counted would be a yes.
        known = f"{known_at} <= now64() AND {agent} > 0"
        known += f" AND toDate(started_at) >= {literal([*first_days.values()], 'Array(Date)')}[{agent}] AND {_REACHED}"
    if outcome.is_yes_or_no:
        # Its kind was read from its values a moment ago. A number that has come since must not count in a rate.
        known += f" AND {value} IN (0, 1)" if outcome.received.calls else " AND false"
    return replace(_without_judge(known, value), known_at=known_at)


def _metric_sql(metric: _Metric, ceiling: str) -> MeasureSql:
    sql = _without_judge(metric.known, f"least(toFloat64({metric.value}), {ceiling})")
    state = f"if({_REACHED} OR {metric.known}, {sql.state}, {State.INELIGIBLE})"
    return replace(sql, state=state, values=metric.values or f"[toFloat64({metric.value})]")


def _without_judge(known: str, value: str) -> MeasureSql:
    """For a measure that is no verdict. A call for which `known` is false has no value, and judging gives it none."""
    return MeasureSql(
        state=f"if({known}, {State.JUDGED}, {State.UNJUDGEABLE})",
        judged=f"{COUNTS} AND {known}",
        value=value,
        judge="toUInt64(0)",
        digest="0",
    )


def failure_line(key: str) -> str:
    """What went wrong with a goal, or why a flag was raised. It is NULL for a call that passed."""
    failed, line = (0, "what_went_wrong") if key.startswith(GOAL_PREFIX) else (1, "reasoning")
    place = f"indexOf(verdicts.measure, {literal(key)})"
    return f"if(verdicts.value[{place}] = {failed}, verdicts.{line}[{place}], NULL)"


def its_rows(measure: Measure) -> str:
    """Chooses the measure's rows in the rollup that holds it."""
    question = f" AND question = {literal(measure.question)}" if measure.question else ""
    return f"(measure = {literal(measure.key)} AND {_of_its_agents(measure)}{question})"


def judge_number(model: str = "judge_model", prompt: str = "judge_prompt", question: str = "question") -> str:
    """Verdicts share this when one model gave them, under one version of the prompt, on one wording."""
    return f"(cityHash64(toString({model}), toString({question})) + {prompt})"


def judge_id(number: str = "") -> str:
    return f"lower(hex({number or judge_number()}))"


def _place_among_replaced(measure: Measure) -> str | None:
    if not measure.as_of:
        return None
    if measure.question:
        field, fits = "question", f"= {literal(measure.question)}"
    else:
        field, fits = "replaced_at", f">= {literal(measure.as_of, TIME)}"
    matches = f"(key, x) -> key = {literal(measure.key)} AND x {fits}"
    return f"arrayFirstIndex({matches}, replaced_verdicts.measure, replaced_verdicts.{field})"


def _of_its_agents(measure: Measure) -> str:
    return f"agent_id IN {strings(measure.agent_ids)}" if measure.agent_ids else "1"
