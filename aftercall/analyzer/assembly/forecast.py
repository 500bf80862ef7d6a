"""What storing some reports or telemetry would do. It writes nothing."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from aftercall.analyzer.assembly import continuation, merge
from aftercall.analyzer.assembly.merge import Rebuilt
from aftercall.clickhouse.calls import agent_goals, sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.privacy import erasure
from aftercall.clickhouse.telemetry import evidence, expiry, resends
from aftercall.clickhouse.telemetry.writer import Rows
from aftercall.schema.calls.conversation import Conversation, Goal
from aftercall.schema.calls.evidence import Evidence, Report
from aftercall.schema.calls.session import Session
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.times import now


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    id: str
    stored: bool
    """The call is in the store already."""
    changes: bool = False
    erased: bool = False
    judged: bool = False
    """The judge would be asked about it."""
    restored: bool = False
    """It brings verdicts that the store lacks."""


async def forecast(db: Database, reports: Iterable[Report]) -> list[Effect]:
    """One effect for each call that the reports name. The calls are assembled as the leader would."""
    by_call: defaultdict[str, list[Report]] = defaultdict(list)
    for report in reports:
        by_call[report.session_id].append(report)
    effects = [Effect(id=id, stored=False, erased=True) for id in await erasure.banned(db, by_call)]
    ids = by_call.keys() - {effect.id for effect in effects}
    located = await evidence.locate(db, ids) if ids else []
    for batch in evidence.batches(located):
        await evidence.refuse_if_too_large(db, batch)
        effects += await _effects(db, await evidence.gather(db, batch), by_call)
    unknown = ids - {location.session_id for location in located}
    return effects + await _effects(db, [*map(_nothing_yet, unknown)], by_call)


async def forecast_telemetry(db: Database, batch: Rows) -> tuple[list[Effect], list[str]]:
    """The effects, and the traces that name a call. A model trace that names none is listed under its own id.

    A call's other pieces may be in a later batch, so any call with a new piece counts as one to be judged.
    """
    marks = batch.marks.to_pylist()
    grown = {session_id or trace_id for session_id, trace_id in await resends.with_new_rows(db, batch)}
    ids = {mark["session_id"] or mark["trace_id"] for mark in marks if mark["session_id"] or mark["is_model"]}
    erased, stored = set(await erasure.banned(db, ids)), {key.id for key in await sessions.keys_of(db, ids)}
    grown = (grown | {mark["session_id"] for mark in marks if mark["trace_id"] in grown}) - erased
    effects = [
        Effect(id=id, stored=id in stored, erased=id in erased, changes=id in grown, judged=id in grown) for id in ids
    ]
    return effects, [m["trace_id"] for m in marks if m["trace_id"] and m["session_id"] not in ("", m["trace_id"])]


async def _effects(db: Database, calls: list[Evidence], reports: Mapping[str, list[Report]]) -> list[Effect]:
    resent, grown = [], []
    for call in calls:
        if added := [report for report in dict.fromkeys(reports[call.session_id]) if report not in call.reports]:
            grown.append(replace(call, reports=call.reports + added, provisional=False, last_received_at=now()))
        else:
            resent.append(Effect(id=call.session_id, stored=True))
    if not grown:
        return resent
    earlier = await expiry.outliving_their_pieces(db, {call.session_id: call.first_received_at for call in grown})
    rebuilt = await asyncio.to_thread(lambda: [continuation.rebuild_on(earlier.get(c.session_id), c) for c in grown])
    stored = await sessions.load(db, [call.id for call in rebuilt])
    goals = await agent_goals.load(db, {call.agent_id for call in rebuilt})
    known = await monitors.current(db)
    return resent + await asyncio.to_thread(
        lambda: [_effect(call, stored.get(call.id), goals.get(call.agent_id, ()), known) for call in rebuilt]
    )


def _effect(
    call: Conversation, stored: Session | None, goals: tuple[Goal, ...], known: Mapping[str, Monitor]
) -> Effect:
    rebuilt = Rebuilt(call, pieces=stored.pieces if stored else 0)
    session = merge.as_ended(rebuilt, stored, end_marked=False, agent_goals=goals, monitors=known)
    gained = _verdicts(call) & (_verdicts(session) - _verdicts(stored))
    return Effect(
        id=call.id,
        stored=stored is not None,
        changes=session != stored,
        judged=merge.asks_anew(session, stored),
        restored=bool(gained),
    )


def _verdicts(call: Conversation | None) -> set[object]:
    return set(call.verdicts) if call else set()


def _nothing_yet(id: str) -> Evidence:
    return Evidence(
        session_id=id, provisional=False, first_received_at=now(), last_received_at=now(), spans=[], logs=[], reports=[]
    )
