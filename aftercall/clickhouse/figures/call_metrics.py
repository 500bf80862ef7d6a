"""Latency, endings and cost of some calls: in all, by day, by version, and by both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from aftercall.clickhouse.calls.measures import METRIC_SQL, latencies_of, measure_sql
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import strings
from aftercall.schema.calls.call_metrics import CallMetric
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.timing import Stage
from aftercall.schema.measures import Measure
from aftercall.schema.selection import CallOutcome, Selection

MOST_VERSIONS = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    """None stands for every day, or every version."""

    day: date | None = None
    version: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Waits(Group):
    count: int
    p50: float
    p95: float


@dataclass(frozen=True, slots=True)
class Ending:
    reason: EndReason
    calls: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Figures(Group):
    calls: int
    endings: list[Ending]
    costed_calls: int
    cost_usd: float | None
    mean_cost_usd: float | None
    mean_duration_ms: float | None
    mean_interruptions: float | None
    mean_tool_failures: float | None
    mean_longest_silence_ms: float | None


async def busiest_versions(db: Database, calls: Selection) -> tuple[str, ...]:
    """Oldest first. A prompt with per-call text makes a version of each call, so there is a limit."""
    sql = f"""
        SELECT prompt_version FROM (
            SELECT prompt_version, min(toDate(started_at)) AS first_day FROM sessions FINAL
            WHERE {_counted(calls)} AND prompt_version != ''
            GROUP BY prompt_version ORDER BY count() DESC, prompt_version LIMIT {MOST_VERSIONS}
        ) ORDER BY first_day, prompt_version
    """
    return tuple(await db.column("busiest_versions", str, sql))


async def waits(db: Database, calls: Selection, stage: Stage, versions: Sequence[str]) -> list[Waits]:
    sums = "sum(length(waits)) AS count, quantilesExactArray(0.5, 0.95)(waits) AS percentiles"
    groups = "(), (the_day), (the_version), (the_day, the_version)"
    sql = f"""
        SELECT day, version, count, percentiles[1] AS p50, percentiles[2] AS p95
        FROM ({_grouped(sums, f"{latencies_of(stage)} AS waits", groups, calls, versions)})
        WHERE count > 0 ORDER BY day
    """
    return await db.scan("waits", Waits, sql)


@dataclass(frozen=True, slots=True, kw_only=True)
class StageWaits(Waits):
    stage: Stage


async def stages(db: Database, calls: Selection) -> list[StageWaits]:
    """The parts of a reply that the calls report, in the order in which they happen."""
    sql = f"""
        WITH quantilesExact(0.5, 0.95)(ms) AS percentiles
        SELECT stage, count() AS count, percentiles[1] AS p50, percentiles[2] AS p95
        FROM (SELECT latencies.stage AS stages, latencies.ms AS waits FROM sessions FINAL WHERE {_counted(calls)})
        ARRAY JOIN stages AS stage, waits AS ms WHERE stage != '{Stage.REPLY}' GROUP BY stage ORDER BY stage
    """
    return await db.scan("stages", StageWaits, sql)


async def figures(db: Database, calls: Selection, versions: Sequence[str]) -> list[Figures]:
    metrics = [metric for metric in CallMetric if metric is not CallMetric.REPLY_LATENCY_MS]
    values = (f"if({METRIC_SQL[m].known}, toFloat64({METRIC_SQL[m].value}), NULL) AS {m}" for m in metrics)
    endings = (f"('{reason}', countIf(end_reason = '{reason}'))" for reason in EndReason)
    sums = f"""
        count() AS calls, count(COST_USD) AS costed_calls, sum(COST_USD) AS cost_usd,
        {", ".join(f"avg({metric}) AS mean_{metric.lower()}" for metric in metrics)},
        CAST(arrayFilter(e -> e.2 > 0, [{", ".join(endings)}]) AS Array(Tuple(reason String, calls UInt64))) AS endings
    """
    sql = _grouped(sums, ", ".join(["end_reason", *values]), "(), (the_day), (the_version)", calls, versions)
    return await db.scan("call_figures", Figures, f"{sql} ORDER BY day")


async def p95_of_calls(db: Database, measure: Measure, calls: Selection) -> float:
    chosen = where(calls.having(CallOutcome.JUDGED, measure))
    sql = f"SELECT quantileExactOrDefault(0.95)({measure_sql(measure).value}) FROM sessions FINAL WHERE {chosen}"
    return (await db.column("p95_of_calls", float, sql))[0]


def _grouped(sums: str, columns: str, groups: str, calls: Selection, versions: Sequence[str]) -> str:
    known = strings(versions)
    return f"""
        SELECT if(grouping(the_day) = 1, NULL, the_day) AS day,
            if(grouping(the_version) = 1, NULL, arrayElement({known}, the_version)) AS version, {sums}
        FROM (
            SELECT toDate(started_at) AS the_day, toUInt8(indexOf({known}, prompt_version)) AS the_version, {columns}
            FROM sessions FINAL WHERE {_counted(calls)}
        ) GROUP BY GROUPING SETS ({groups})
    """


def _counted(calls: Selection) -> str:
    return where(replace(calls, counted=True))
