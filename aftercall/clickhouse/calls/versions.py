"""Prompt versions: those that calls name, and those that were registered."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from aftercall.clickhouse.calls import days, rollups
from aftercall.clickhouse.calls.selection import has_version
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.params import Params
from aftercall.schema.selection import Selection, VersionKey
from aftercall.schema.totals import Version, VersionPosition

# A prompt with per-call text makes a version a call. Those sort last, so that they bury nothing.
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

PROMPTS = """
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


@dataclass(frozen=True, slots=True)
class _Prompt:
    agent_id: str
    label: str
    prompt: str


@dataclass(frozen=True, slots=True)
class _Churn:
    agent_id: str
    versions: int


async def page_by_agent(
    db: Database, agent_ids: Sequence[str], deployed: bool | None, limit: int, after: VersionPosition | None
) -> dict[str, list[Version]]:
    """Named versions first, then fingerprints, each newest first."""
    bind = Params()
    versions = await _versions(db, agent_ids, f"agent_id IN {bind(agent_ids, 'Array(String)')}", bind)
    where = "1" if deployed is None else "calls > 0" if deployed else "calls = 0"
    if after:
        where += f" AND (tier, age, label) > ({bind(after[0], 'Int64')}, {bind(after[1], 'Int64')}, {bind(after[2])})"
    sql = f"SELECT * FROM ({versions}) WHERE {where} ORDER BY tier, age, label LIMIT {limit:d} BY agent_id"
    pages: dict[str, list[Version]] = {id: [] for id in agent_ids}
    for version in await db.select("versions_page", Version, sql, **bind.bound):
        pages[version.agent_id].append(version)
    return pages


async def load(db: Database, keys: Sequence[VersionKey]) -> dict[VersionKey, Version]:
    bind = Params()
    sql = await _versions(db, {key.agent_id for key in keys}, has_version(keys, bind), bind)
    return {version.key: version for version in await db.select("versions", Version, sql, **bind.bound)}


async def prompts(db: Database, keys: Sequence[VersionKey]) -> dict[VersionKey, str]:
    """What the first call really ran with, or else what was registered."""
    bind = Params()
    rows = await db.scan("prompts", _Prompt, PROMPTS % {"where": has_version(keys, bind)}, **bind.bound)
    return {VersionKey(row.agent_id, row.label): row.prompt for row in rows}


async def churning(db: Database, agent_ids: Sequence[str]) -> dict[str, int]:
    """The agents whose fingerprints keep changing, with how many they have."""
    bind = Params()
    sql = CHURNING % await _deployed(db, agent_ids, "version_derived", bind, "prompt_version")
    return {row.agent_id: row.versions for row in await db.select("churning", _Churn, sql, **bind.bound)}


async def register(db: Database, key: VersionKey, prompt: str) -> None:
    await db.insert("prompt_versions", [_Prompt(key.agent_id, key.label, prompt)])


async def _versions(db: Database, agent_ids: Collection[str], where: str, bind: Params) -> str:
    deployed = await _deployed(db, agent_ids, where, bind, *rollups.VERSIONS.columns)
    return VERSIONS % {"deployed": deployed, "where": where}


async def _deployed(db: Database, agent_ids: Collection[str], where: str, bind: Params, *columns: str) -> str:
    counted = await days.of(db, Selection(agent_ids=tuple(agent_ids)).for_figures())
    return counted.source(rollups.VERSIONS, bind, *columns, only=where)
