"""Which outcomes calls hold, and what users have declared about them."""

from collections.abc import Sequence

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.literals import strings
from aftercall.clickhouse.figures import days
from aftercall.clickhouse.figures.rollups import OUTCOMES
from aftercall.schema.calls.outcomes import MAX_LISTED, OUTCOME_PREFIX, Declaration, OutcomeDefinition, Received
from aftercall.schema.selection import Selection

DECLARATIONS = f"SELECT {columns_of(Declaration)} FROM outcome_declarations FINAL WHERE name IN {{names:Array(String)}}"
RECEIVED = f"""
    WITH minMap([toString(agent_id)], [day]) AS by_agent
    SELECT substring(measure, {len(OUTCOME_PREFIX) + 1}) AS name, sum(calls) AS calls, sum(numbers) AS numbers,
        min(least) AS least, max(greatest) AS greatest, arrayZip(by_agent.1, by_agent.2) AS first_days
    FROM %s GROUP BY measure ORDER BY sum(calls) DESC, measure LIMIT {MAX_LISTED}
"""


async def definitions(db: Database, names: Sequence[str] | None = None) -> dict[str, OutcomeDefinition]:
    """Those with these names, whether or not a call holds them yet. Or else the commonest that calls hold."""
    only = "1" if names is None else f"measure IN {strings([OUTCOME_PREFIX + n for n in names])}"
    stored = await days.of(db, Selection(), with_outcomes=True)
    source = stored.source(OUTCOMES, "measure", "calls", "numbers", "least", "greatest", only=only)
    received = {row.name: row for row in await db.select("outcomes", Received, RECEIVED % source)}
    names = list(received) if names is None else names
    declared = {row.name: row for row in await db.select("declarations", Declaration, DECLARATIONS, names=names)}
    return {n: OutcomeDefinition(declared.get(n, Declaration(n)), received.get(n, Received(n))) for n in names}


async def declaration(db: Database, name: str) -> Declaration:
    return await db.first("declarations", Declaration, DECLARATIONS, names=[name]) or Declaration(name)
