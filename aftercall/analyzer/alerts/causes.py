"""Finds the slice of calls that explains an incident, if one does."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from aftercall.analyzer.loops import log_failure
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import alert_values
from aftercall.clickhouse.figures import slices
from aftercall.schema.errors import Unavailable
from aftercall.schema.features.alerts import Alert, AlertValue, Event
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.stats.slices import Standout, explains, standouts

_COMPARED_WITH = timedelta(days=7)


async def with_cause(
    db: Database, event: Event, alert: Alert, measure: Measure | None, reading: AlertValue, idle_seconds: float
) -> Event:
    try:
        cause = await _cause(db, alert, await alert_values.window(db, alert, measure, idle_seconds))
    except Unavailable as error:  # the incident matters more than its cause
        log_failure("an incident's slice could not be found", error, alert=alert.id)
        return event
    if cause is None:
        return event
    figures = (
        f"{reading.spell(cause.mean)} over {cause.calls:,} calls, against {reading.spell(cause.rest)} for the rest"
    )
    return replace(event, slice_key=cause.key, slice_value=cause.value, slice_figures=figures)


async def _cause(db: Database, alert: Alert, window: Selection) -> Standout | None:
    skipped = await slices.per_call_keys(db, window)
    now, groups = await slices.groups(db, alert_values.measured(window), skipped)
    is_floor, is_rate = alert.below is not None, window.measure is None or window.measure.is_rate
    if not (worse := await asyncio.to_thread(standouts, groups, now, higher_is_better=is_floor, is_rate=is_rate)):
        return None
    earlier_calls = alert_values.measured(alert_values.earlier(window, _COMPARED_WITH))
    earlier, earlier_groups = await slices.groups(db, earlier_calls, skipped)
    before = {(group.key, group.value): group for group in earlier_groups}
    limit = (alert.below if is_floor else alert.above) or 0
    return next((s for s in worse if explains(s, now, earlier, before.get((s.key, s.value)), limit=limit)), None)
