"""Weighs what each source says about a call, and settles on one conversation."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from aftercall.frameworks.clients.genai import with_logged_events
from aftercall.frameworks.clients.livekit_upload import read_upload
from aftercall.frameworks.labels import accounts_in, resources_of
from aftercall.frameworks.messages import USER, to_turns
from aftercall.frameworks.metrics import timing
from aftercall.frameworks.metrics.cost import cost_usd
from aftercall.frameworks.reading import UNKNOWN_AGENT, Reading, merged
from aftercall.frameworks.reports import FRAMEWORK, read_reports
from aftercall.frameworks.telemetry import read_telemetry
from aftercall.frameworks.values import number
from aftercall.schema.calls import dimensions
from aftercall.schema.calls.conversation import (
    MAX_ID_BYTES,
    Conversation,
    Goal,
    GoalSource,
    Turn,
    transcript_digest,
)
from aftercall.schema.calls.endings import end_reason_of
from aftercall.schema.calls.evidence import Evidence
from aftercall.schema.calls.outcomes import latest
from aftercall.schema.calls.report import MAX_COST_USD
from aftercall.schema.calls.tags import MAX_GOALS, Tags, parse_tags
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.times import first_plausible, to_milliseconds


def rebuild(evidence: Evidence) -> Conversation:
    """The same pieces always give the same conversation. Values that cannot be read are skipped."""
    reports = read_reports(evidence)
    leading, others = _read_sources(evidence, reports)
    readings = leading + others
    best = merged(readings)
    lead = merged(leading) if others else best
    all_tags = tuple({tag: None for reading in readings for tag in reading.tags})
    tags = parse_tags(all_tags)
    goals = _goals(tags, readings, leading) if best.goals else tags.goals
    turns = to_turns(best.messages)
    system_prompt = best.system_prompt or best.fallback_system_prompt
    version, derived = _version(tags, reports, leading, readings, system_prompt)
    started_at, ended_at = _times(evidence, readings)
    input_tokens, output_tokens = _tokens(readings)
    agent_id = lead.agent_id or tags.agent_id or lead.fallback_agent_id
    agent_id = agent_id or best.agent_id or best.fallback_agent_id or best.service_name
    agent_name = best.agent_name and merged([r for r in readings if r.agent_id == agent_id]).agent_name
    accounts = _accounts(evidence, tags, readings)
    times = timing.turn_times(best.messages, started_at)
    framework = (best if turns else merged(sorted(readings, key=lambda r: r.framework == FRAMEWORK))).framework
    call = Conversation(
        id=evidence.session_id,
        started_at=started_at,
        ended_at=ended_at,
        agent_id=_fit(agent_id) or (UNKNOWN_AGENT if evidence.spans or evidence.reports else ""),
        agent_name=_fit(agent_name or tags.agent_name),
        account_id=min(accounts) if accounts else "",
        framework=framework,
        prompt_version=_fit(version),
        version_derived=derived,
        system_prompt=system_prompt,
        tags=all_tags,
        dimensions=_dimensions(readings, tags, best.model, framework),
        goals=goals,
        turns=turns,
        evaluations=tuple({evaluation: None for reading in readings for evaluation in reading.evaluations}),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        span_count=len(evidence.spans),
        close_reason=best.close_reason,
        end_reason=best.end_reason or end_reason_of(tags.end_reason, best.close_reason),
        cost_usd=_cost(readings, tags, started_at),
        turn_times=times,
        latencies=timing.latencies(best.messages, [reading.latencies for reading in readings]),
        longest_silence_ms=timing.longest_silence_ms(turns, times),
        recording_start_ms=timing.since(started_at, best.recording_start) or 0,
        simulated=best.simulated or tags.simulated,
        has_recording=best.has_recording,
        recording_url=best.recording_url,
        provisional=evidence.provisional,
        content_hint=_content_hint(lead, leading),
        fault=_agent_fault(reports) or lead.fault or goal_fault(goals),
        outcomes=latest([outcome for reading in reversed(readings) for outcome in reading.outcomes]),
        verdicts=_imported_verdicts(readings[0], turns) if best.verdicts else (),
    )
    return _withheld(call, fault) if (fault := account_fault(accounts)) else call


def accounts_named_in(evidence: Evidence) -> set[str]:
    leading, others = _read_sources(evidence, read_reports(evidence))
    readings = leading + others
    return _accounts(evidence, parse_tags(tag for reading in readings for tag in reading.tags), readings)


def _read_sources(evidence: Evidence, reports: list[Reading]) -> tuple[list[Reading], list[Reading]]:
    """The readings with a transcript, best first, and those that only fill in the rest, such as an end marker."""
    found = [*reports, upload] if (upload := read_upload(evidence)) else [*reports]
    if spans := with_logged_events(evidence.spans, evidence.logs):
        told = next((reading for reading in found if reading.messages), None)
        transcript_is_known = told is not None and _has_the_caller(told)
        found.append(read_telemetry(spans, evidence.last_received_at, transcript_is_known=transcript_is_known))
    leading: list[Reading] = []
    others: list[Reading] = []
    for reading in found:
        (leading if reading.messages or reading.repeats_transcript else others).append(reading)
    return (leading, others) if leading else (others, [])


def _has_the_caller(reading: Reading) -> bool:
    return USER in [message.role for message in reading.messages]


def _content_hint(lead: Reading, leading: Sequence[Reading]) -> str:
    """The transcript's own source knows best. If it has no word of the caller's, another may know why."""
    return leading[0].content_hint if lead.content_hint and _has_the_caller(leading[0]) else lead.content_hint


def _imported_verdicts(reading: Reading, turns: Sequence[Turn]) -> tuple[Verdict, ...]:
    digest = transcript_digest(turns)
    return tuple(verdict.on_transcript(digest) for verdict in reading.verdicts)


def _tokens(readings: Sequence[Reading]) -> tuple[int | None, int | None]:
    for reading in readings:
        if reading.input_tokens is not None or reading.output_tokens is not None:
            return reading.input_tokens, reading.output_tokens
    return None, None


def _cost(readings: Sequence[Reading], tags: Tags, at: datetime) -> float | None:
    """A cost that is stated for the whole call may include speech and telephony, so it outranks any tokens."""
    for reading in readings:
        if reading.cost_usd is not None:
            return reading.cost_usd
    if tags.cost_usd and (cost := number(tags.cost_usd, MAX_COST_USD)) is not None:
        return cost
    for reading in readings:
        if reading.model_uses and (cost := cost_usd(reading.model_uses, at)) is not None:
            return cost
    return None


def _dimensions(readings: Sequence[Reading], tags: Tags, model: str, framework: str) -> dict[str, str]:
    """A source's metadata outranks its tags, and whatever a source states outranks what we can tell."""
    stated: list[dimensions.Pair] = []
    for reading in readings:
        stated += reading.metadata
        if tags.dimensions:
            stated += filter(None, map(tags.dimensions.get, reading.tags))
    return dimensions.settle([*stated, (dimensions.MODEL, model), (dimensions.FRAMEWORK, framework)])


def _accounts(evidence: Evidence, tags: Tags, readings: Sequence[Reading]) -> set[str]:
    """Every account that any piece names, whichever source the transcript comes from."""
    named = [*tags.account_ids]
    for reading in readings:
        named += reading.account_ids
    if logs := evidence.logs:
        named += accounts_in([log.attributes for log in logs] + resources_of(logs))
    return set(map(_fit, named))


def account_fault(accounts: set[str]) -> str:
    return _clash("Pieces", "accounts", accounts)


def _withheld(call: Conversation, fault: str) -> Conversation:
    """It keeps no words and no tags, so that not even an import of its export can give it to one of the accounts."""
    return Conversation(
        id=call.id,
        started_at=call.started_at,
        ended_at=call.ended_at,
        agent_id=call.agent_id,
        framework=call.framework,
        dimensions=call.dimensions,  # so that erasure by a dimension finds its pieces
        span_count=call.span_count,
        fault=fault,
    )


def _agent_fault(reports: Sequence[Reading]) -> str:
    """Only one report's transcript is kept, so a second agent's would be lost in silence."""
    if len(reports) < 2:
        return ""
    return _clash("Reports", "agents", {report.agent_id for report in reports if report.messages})


def _clash(pieces: str, kind: str, names: set[str]) -> str:
    if len(names) < 2:
        return ""
    one, other = sorted(names)[:2]
    return f"{pieces} under this id name different {kind}: {one} and {other}. Give each conversation an id of its own."


def _goals(tags: Tags, readings: Sequence[Reading], leading: Sequence[Reading]) -> tuple[Goal, ...]:
    goals = {goal.name: goal for goal in tags.goals}
    listed = {goal.name: goal for reading in reversed(readings) for goal in reading.goals}
    # An export lists a tag's goal when a re-judge reworded it. A goal that was set on the agent yields to a tag.
    reworded = {goal for reading in leading for goal in reading.goals if goal.source is GoalSource.TAG}
    goals |= {name: goal for name, goal in listed.items() if name not in goals or goal in reworded}
    return tuple(goals.values())


def goal_fault(goals: Sequence[Goal]) -> str:
    return f"The call declares {len(goals)} goals, and the limit is {MAX_GOALS}." if len(goals) > MAX_GOALS else ""


def _version(
    tags: Tags, reports: Sequence[Reading], leading: Sequence[Reading], readings: Sequence[Reading], system_prompt: str
) -> tuple[str, bool]:
    """The version, and whether it is a fingerprint."""
    stated = [version for reading in readings for version in reading.prompt_versions]
    named = _named_versions(tags.prompt_versions, reports, readings) if stated else tags.prompt_versions
    if named and len(leading) < len(readings):
        tagged = parse_tags(tag for reading in leading for tag in reading.tags).prompt_versions
        named = _named_versions(tagged, reports, leading) or named
    if len(named) > 1 or (reports and any(reading.versions_mixed for reading in leading)):
        return "", False
    if named:
        return min(named), False
    if stated:
        return stated[0], True
    if prompt := system_prompt.strip():
        return hashlib.sha256(prompt.encode()).hexdigest()[:12], True
    return "", False


def _named_versions(tagged: frozenset[str], reports: Sequence[Reading], readings: Sequence[Reading]) -> frozenset[str]:
    """A tag outranks a framework's field, but not a report's."""
    reported = {id(report) for report in reports}
    sources = [reading for reading in readings if not tagged or id(reading) in reported]
    return tagged | {version for r in sources if not r.version_derived for version in r.prompt_versions}


def _times(evidence: Evidence, readings: Sequence[Reading]) -> tuple[datetime, datetime]:
    """When either time is unknown the two are equal, which stands for an unknown duration."""
    start = end = None
    for reading in readings:
        start = start or first_plausible(reading.starts, evidence.last_received_at)
        end = end or first_plausible(reading.ends, evidence.last_received_at)
    start = start or end or evidence.first_received_at
    return to_milliseconds(start), to_milliseconds(max(start, end or start))


def _fit(name: str) -> str:
    if len(name) <= MAX_ID_BYTES // 4:  # No character takes more than four bytes.
        return name
    return name.encode()[:MAX_ID_BYTES].decode(errors="ignore")
