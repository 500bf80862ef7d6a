"""What an alert's figure is now."""

from dataclasses import replace
from datetime import datetime, timedelta

from aftercall.clickhouse.calls.measures import measure_sql
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.clickhouse.figures.slices import Measured
from aftercall.clickhouse.work import judging
from aftercall.schema.features.alerts import Alert, AlertKind, AlertValue
from aftercall.schema.features.jobs import LIVE_RUN
from aftercall.schema.measures import Measure
from aftercall.schema.selection import CallOutcome, Selection, WindowStart
from aftercall.schema.times import now

# Without a key nothing is queued. A call that had ended this long before then came by an import.
_IMPORTED_AFTER = timedelta(days=1)
_LATEST_OUTCOME = timedelta(days=30)

# Calls are stored by their start. A bound on that keeps the cost of a check from growing with the store.
FIRST_START = f"SELECT min(started_at) FROM sessions WHERE ended_at >= {{ended_from:{TIME}}} HAVING count() > 0"
QUEUED = f"SELECT count() FROM jobs FINAL WHERE run_id = '{LIVE_RUN}' AND queued_at < {{before:{TIME}}}"
UNREAD = f"""
    SELECT uniqExact(if(mark.session_id = '', mark.trace_id, mark.session_id)) FROM commits FINAL
    ARRAY JOIN marks AS mark WHERE received_at < {{before:{TIME}}}
"""


async def window(db: Database, alert: Alert, measure: Measure | None, idle_seconds: float) -> Selection:
    """The calls that an alert's figure is over. With no measure, it is over all their goals."""
    at = now() - timedelta(minutes=alert.window_minutes)
    start = WindowStart(at, at - timedelta(seconds=idle_seconds))
    started_from = await _first_start(db, start.idle_at - _delay(measure))
    calls = Selection(started_from=started_from, known_from=start, dimensions=alert.dimensions, counted=True)
    calls = calls.of_agent(alert.agent_id or None).for_figures()
    return calls.having(CallOutcome.JUDGED, measure) if measure else replace(calls, has_goal_verdicts=True)


def earlier(window: Selection, length: timedelta) -> Selection:
    """The calls that would also have been inside the window, had it started that much earlier."""
    started_from = window.started_from and window.started_from - length
    return replace(window, started_from=started_from, known_from=None, known_before=window.known_from)


def measured(calls: Selection) -> Measured:
    value = measure_sql(calls.measure).value if calls.measure else "goals_met / (goals_met + goals_unmet)"
    return Measured(value, where(calls))


async def read(db: Database, alert: Alert, measure: Measure | None, idle_seconds: float) -> AlertValue:
    if alert.kind is AlertKind.STALLED:
        return AlertValue(await _waiting_since(db, now() - timedelta(minutes=alert.window_minutes)))
    calls = measured(await window(db, alert, measure, idle_seconds))
    value = f"avgOrNull({calls.value})" if measure else "sum(goals_met) / nullIf(sum(goals_met + goals_unmet), 0)"
    if measure and (values := measure_sql(measure).values):
        value = f"quantileExactOrNullArray({alert.percentile / 100})" if alert.percentile else "avgOrNullArray"
        value += f"({values})"
    sql = f"SELECT count() AS calls, {value} AS value FROM sessions FINAL WHERE {calls.condition}"
    (reading,) = await db.select("alert_reading", AlertValue, sql)
    if measure is None:
        return reading
    return replace(reading, is_rate=measure.is_rate, measure_name=measure.name, unit=measure.unit)


def _delay(measure: Measure | None) -> timedelta:
    """How long before the window a call may have ended, and still get its value inside it."""
    if not (measure and measure.outcome):
        return timedelta()
    hours = measure.outcome.declared.no_after_hours
    return _LATEST_OUTCOME if hours is None else timedelta(hours=hours)


async def _first_start(db: Database, ended_from: datetime) -> datetime:
    """When the earliest of the calls that have ended since then began. A chat can last for weeks."""
    return next(iter(await db.column("first_start", datetime, FIRST_START, ended_from=ended_from)), ended_from)


async def _waiting_since(db: Database, before: datetime) -> int:
    """Backfills and imports are left out: they are meant to wait."""
    (waiting,) = await db.column("stalled_calls", int, QUEUED, before=before)
    waiting += (await db.column("unread_calls", int, UNREAD, before=before))[0]
    if since := (await judging.state(db)).keyless_since:
        ended_from = since - _IMPORTED_AFTER
        sql = f"""
            SELECT count() FROM sessions FINAL WHERE status = 'PENDING' AND ended_at >= {literal(ended_from, TIME)}
                AND started_at >= {literal(await _first_start(db, ended_from), TIME)}
                AND updated_at >= {literal(since, TIME)} AND updated_at < {literal(before, TIME)}
        """
        waiting += (await db.column("keyless_calls", int, sql))[0]
    return waiting
