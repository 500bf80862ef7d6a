"""Fills a store with judged calls, straight into its tables: ingesting ten million would take hours."""

import asyncio
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.embedded import EmbeddedBackend
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.clickhouse.features import monitors
from aftercall.schema.features.monitors import Check, Monitor, MonitorKind
from aftercall.schema.times import EPOCH, now, to_milliseconds
from aftercall.wiring import logs
from benchmarks.loads import corpus

DAYS, VERSIONS = 90, 40
MONITOR_IDS = [f"monitor-{number}" for number in range(5)]
_CHUNK = 250_000
# Each key, and how many values it has. The tenth key has a value for each call.
_DIMENSIONS = """map('language', 8, 'region', 30, 'direction', 2, 'model', 3, 'framework', 1, 'plan', 4, 'vip', 2,
    'campaign', 100, 'store', 500)"""

# A call has 12 turns, 3 goals, 5 monitors, 10 dimensions and 2 outcomes.
# Versions run side by side, and calls arrive in order.
CALLS = f"""
    INSERT INTO sessions (
        agent_id, started_at, id, ended_at, status, account_id, framework, prompt_version, system_prompt, tags,
        dimensions, goals, turns, verdicts, outcomes, monitor_ids, ended, input_tokens, output_tokens, attempts,
        version
    )
    WITH {{text:String}} AS text, ['refund', 'booking', 'greeting'] AS names, {MONITOR_IDS} AS monitors,
        (salt, size) -> substring(text, 1 + cityHash64(number, salt) % (length(text) - 1000), size) AS prose,
        toInt64((1 - number / {{calls:Int64}}) * {DAYS} * 864e5) AS age,
        {{end:DateTime64(3, 'UTC')}} - toIntervalMillisecond(age) AS at
    SELECT concat('agent-', toString(number % {{agents:UInt32}})), at, concat('RM_', lower(hex(cityHash64(number)))),
        at + 180, 'JUDGED', concat('account-', toString(cityHash64(number, 1) % 200)), 'livekit',
        concat('v', toString(cityHash64(number, 2) % {VERSIONS})), substring(text, 1, 1500),
        arrayMap(name -> concat('goal:', name, ':The agent completes the ', name), names),
        mapConcat(map('ticket', hex(cityHash64(number, 4))), mapApply(
            (key, size) -> (key, concat(key, '-', toString(cityHash64(number, key) % size))), {_DIMENSIONS})),
        arrayMap(name -> (name, concat('The agent completes the ', name), 'TAG', ''), names),
        arrayMap(n -> (if(n % 2, 'ASSISTANT', 'USER'), prose(n, 60 + n % 2 * 60), '', '', false, false, 900.),
            range(12)),
        arrayConcat(
            arrayMap(name -> (concat('goal:', name), concat('The agent completes the ', name),
                toFloat64(cityHash64(number, name) % 10 < 7), prose(name, 100), prose(name, 40), [1, 2],
                cityHash64(number), 'scripted', 0, at + 183, false), names),
            arrayMap(id -> (concat('monitor:', id), '1', toFloat64(cityHash64(number, id) % 5 = 0), prose(id, 60), '',
                [1], cityHash64(number), 'scripted', 0, at + 183, false), monitors)
        ),
        [('booked', cityHash64(number, 5) % 3 = 0, at + 3600), ('rating', 1 + cityHash64(number, 6) % 5, at + 7200)],
        monitors, true, 4000, 400, 1, {{version:UInt32}}
    FROM numbers({{first:UInt64}}, {{count:UInt64}}) WHERE cityHash64(number, 3) % {{one_in:UInt32}} = 0
"""
KEYS = """
    INSERT INTO session_keys SELECT id, agent_id, started_at FROM sessions WHERE started_at >= {since:DateTime64(3)}
"""
CHANGED = """
    INSERT INTO changed_days (agent_id, day)
    SELECT DISTINCT agent_id, toDate(started_at) FROM sessions WHERE started_at >= {since:DateTime64(3)}
"""


async def fill(folder, calls, agents):
    """A store that is filled already gets the calls that it would have had since."""
    logs.configure("error")
    with closing(EmbeddedBackend(folder)) as backend, closing(Database(backend, threads=1)) as db:
        await migrate(db)
        end = await _monitors_created_at(db)
        (stored,) = await db.column("stored", int, "SELECT count() FROM session_keys FINAL WHERE id LIKE 'RM%'")
        total = calls + int(calls * ((now() - end) / timedelta(days=DAYS))) * bool(stored)
        shared = {"text": corpus(), "end": end, "calls": calls, "agents": agents}
        for first in range(stored, total, _CHUNK):
            count = min(_CHUNK, total - first)
            await db.execute("fill", CALLS, first=first, count=count, one_in=1, version=1, **shared)
        await db.execute("keys", KEYS, since=end if stored else EPOCH)
        # As in a live store, the newest calls have been rewritten with their verdicts, and are not merged yet.
        recent = min(calls // DAYS, total - stored)
        await db.execute("rewrite", CALLS, first=total - recent, count=recent, one_in=2, version=2, **shared)
        await db.execute("recount", CHANGED, since=end - timedelta(days=1))


async def _monitors_created_at(db):
    if known := await monitors.current(db):
        return known[MONITOR_IDS[0]].created_at
    check, at = Check(kind=MonitorKind.FLAG, instructions="The caller is upset."), to_milliseconds(now())
    for id in MONITOR_IDS:
        fields = {"agent_ids": (), "enabled": True, "archived": False, "created_at": at}
        await db.insert("monitors", [monitors.as_row(Monitor(id=id, revision=1, name=id, check=check, **fields))])
    return at


if __name__ == "__main__":
    asyncio.run(fill(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
