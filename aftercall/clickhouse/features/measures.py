"""From a measure's key, as inputs, alerts and experiments hold it, to the measure as it is defined now."""

from collections.abc import Sequence

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import monitors, outcomes
from aftercall.schema.calls.call_metrics import METRIC_PREFIX, CallMetric
from aftercall.schema.calls.outcomes import OUTCOME_PREFIX
from aftercall.schema.calls.verdicts import GOAL_PREFIX, MONITOR_PREFIX
from aftercall.schema.measures import Measure, names_in


async def load(db: Database, keys: Sequence[str]) -> dict[str, Measure]:
    """By key. A key that names nothing is left out."""
    found = [*map(Measure.of_goal, names_in(keys, GOAL_PREFIX))]
    found += (Measure.of_metric(CallMetric(name)) for name in names_in(keys, METRIC_PREFIX))
    if ids := names_in(keys, MONITOR_PREFIX):
        found += [Measure.of_monitor(monitor) for id, monitor in (await monitors.current(db)).items() if id in ids]
    if names := names_in(keys, OUTCOME_PREFIX):
        found += map(Measure.of_outcome, (await outcomes.definitions(db, names)).values())
    return {measure.key: measure for measure in found}
