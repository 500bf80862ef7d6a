"""Prompt versions: those that calls name, and those that were registered."""

from collections.abc import Collection, Sequence

from aftercall.clickhouse.calls.selection import has_version
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.literals import literal, strings
from aftercall.clickhouse.figures import days, rollups
from aftercall.schema.selection import Selection, VersionKey
from aftercall.schema.totals import Version, VersionPosition

# A prompt with per-call text makes a new version for each call. Those sort last, so that they bury nothing.
VERSIONS = """
    SELECT agent_id, prompt_version AS label, ifNull(min(is_derived), false) AS derived, sum(calls) AS calls,
        sum(met) AS met, sum(unmet) AS unmet, min(first_call) AS first_call_at, max(last_call) AS last_call_at,
        toUInt8(derived) + (derived AND sum(calls) = 1) AS tier,
        -toUnixTimestamp64Milli(assumeNotNull(coalesce(first_call_at, max(registered)))) AS age
    FROM (
        SELECT toString(agent_id) AS agent_id, prompt_version, version_derived AS is_derived, calls, met, unmet,
            first_call, last_call, NULL AS registered
        FROM %(deployed)s
        UNION ALL
        SELECT agent_id, label AS prompt_version, NULL, 0, 0, 0, NULL, NULL, toDateTime64(registered_at, 3, 'UTC')
        FROM prompt_versions FINAL WHERE %(where)s
    ) GROUP BY agent_id, prompt_version
"""

FIRST_CALLS_PROMPTS = """
    SELECT agent_id, prompt_version, argMin(system_prompt, (started_at, id)) FROM sessions FINAL
    WHERE %(where)s AND system_prompt != ''
        AND (agent_id, started_at) IN (SELECT agent_id, min(first_call) FROM %(days)s GROUP BY agent_id, prompt_version)
    GROUP BY agent_id, prompt_version
"""
ANY_PROMPTS = """
    SELECT agent_id, label, argMin(prompt, rank) AS prompt FROM (
        SELECT toString(agent_id) AS agent_id, prompt_version AS label, system_prompt AS prompt, 0 AS rank
        FROM sessions FINAL WHERE system_prompt != '' AND (agent_id, started_at, id) IN (
            SELECT agent_id, argMin(started_at, (started_at, id)), argMin(id, (started_at, id))
            FROM sessions FINAL WHERE %(where)s AND has_system_prompt GROUP BY agent_id, prompt_version
        )
        UNION ALL
        SELECT agent_id, label AS prompt_version, prompt, 1 FROM prompt_versions FINAL WHERE %(where)s AND prompt != ''
    ) GROUP BY agent_id, label
"""

# A new fingerprint on most days means that the prompt holds a date, a name or the like.
CHURNING = """
    SELECT agent_id, uniq(prompt_version) AS versions FROM %s
    GROUP BY agent_id HAVING versions >= 6 AND versions >= 0.7 * uniq(day)
"""


async def page_by_agent(
    db: Database, agent_ids: Sequence[str], deployed: bool | None, limit: int, after: VersionPosition | None
) -> dict[str, list[Version]]:
    """Named versions first, then fingerprints, each newest first."""
    versions = await _versions(db, agent_ids, f"agent_id IN {strings(agent_ids)}")
    where = "1" if deployed is None else "calls > 0" if deployed else "calls = 0"
    if after:
        tier, age, label = after
        where += f" AND (tier, age, label) > ({literal(tier, 'Int64')}, {literal(age, 'Int64')}, {literal(label)})"
    sql = f"SELECT * FROM ({versions}) WHERE {where} ORDER BY tier, age, label LIMIT {limit:d} BY agent_id"
    pages: dict[str, list[Version]] = {id: [] for id in agent_ids}
    for version in await db.select("versions_page", Version, sql):
        pages[version.agent_id].append(version)
    return pages


async def load(db: Database, keys: Sequence[VersionKey]) -> dict[VersionKey, Version]:
    sql = await _versions(db, {key.agent_id for key in keys}, has_version(keys))
    return {version.key: version for version in await db.select("versions", Version, sql)}


async def prompts(db: Database, keys: Sequence[VersionKey]) -> dict[VersionKey, str]:
    """What the first call really ran with, or else what was registered."""
    found: dict[VersionKey, str] = {}
    counted = await days.of(db, Selection(agent_ids=tuple({key.agent_id for key in keys})))
    first_calls = counted.source(rollups.VERSIONS, "prompt_version", "first_call", only=has_version(keys))
    # The stored days say which call was first. Only if that one has no prompt are the agent's other calls read.
    for sql in (FIRST_CALLS_PROMPTS, ANY_PROMPTS + ALL_THREADS):
        if lacking := [key for key in keys if key not in found]:
            sql %= {"where": has_version(lacking), "days": first_calls}
            rows = await db.tuples("prompts", tuple[str, str, str], sql)
            found |= {VersionKey(agent_id, label): prompt for agent_id, label, prompt in rows}
    return found


async def churning(db: Database, agent_ids: Sequence[str]) -> dict[str, int]:
    """The agents whose fingerprints keep changing, with how many they have."""
    sql = CHURNING % await _deployed(db, agent_ids, "version_derived", "prompt_version")
    return dict(await db.tuples("churning", tuple[str, int], sql))


async def register(db: Database, key: VersionKey, prompt: str) -> None:
    await db.insert("prompt_versions", [{"agent_id": key.agent_id, "label": key.label, "prompt": prompt}])


async def _versions(db: Database, agent_ids: Collection[str], where: str) -> str:
    deployed = await _deployed(db, agent_ids, where, *rollups.VERSIONS.columns)
    return VERSIONS % {"deployed": deployed, "where": where}


async def _deployed(db: Database, agent_ids: Collection[str], where: str, *columns: str) -> str:
    counted = await days.of(db, Selection(agent_ids=tuple(agent_ids)).for_figures())
    return counted.source(rollups.VERSIONS, *columns, only=where)
