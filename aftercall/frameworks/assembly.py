"""Weighs what each source says about a call, and settles on one conversation."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from aftercall.frameworks.clients.livekit_upload import read_upload
from aftercall.frameworks.messages import to_turns
from aftercall.frameworks.reading import UNKNOWN_AGENT, Reading
from aftercall.frameworks.reports import read_reports
from aftercall.frameworks.telemetry import read_telemetry
from aftercall.schema.conversation import MAX_ID_BYTES, Conversation, Goal, GoalSource, transcript_digest
from aftercall.schema.evidence import Evidence
from aftercall.schema.tags import MAX_GOALS, Tags, parse_tags
from aftercall.schema.times import plausible, to_milliseconds


def rebuild(evidence: Evidence) -> Conversation:
    """The same pieces always give the same conversation. Values that cannot be read are skipped."""
    reports = read_reports(evidence)
    in_order_of_trust = (*reports, read_upload(evidence), read_telemetry(evidence))
    readings = [reading for reading in in_order_of_trust if reading]

    def best(field: str, default: Any = "") -> Any:
        for reading in readings:
            if value := getattr(reading, field):
                return value
        return default

    all_tags = tuple(dict.fromkeys(tag for reading in readings for tag in reading.tags))
    tags = parse_tags(all_tags)
    goals = _goals(tags, readings)
    turns = to_turns(best("messages", ()))
    system_prompt = best("system_prompt") or best("fallback_system_prompt")
    version, derived = _version(tags, reports, readings, system_prompt)
    started_at, ended_at = _times(evidence, readings)
    usage = next((r for r in readings if r.input_tokens is not None or r.output_tokens is not None), None)
    agent_id = best("agent_id") or tags.agent_id or best("fallback_agent_id") or best("service_name")
    imported = readings[0].verdicts if readings else ()
    digest = transcript_digest(turns) if imported else 0
    return Conversation(
        id=evidence.session_id,
        started_at=started_at,
        ended_at=ended_at,
        agent_id=_fit(agent_id) or (UNKNOWN_AGENT if evidence.spans or evidence.reports else ""),
        agent_name=_fit(best("agent_name") or tags.agent_name),
        account_id=_fit(best("account_id") or tags.account_id or best("fallback_account_id")),
        framework=best("framework"),
        prompt_version=_fit(version),
        version_derived=derived,
        system_prompt=system_prompt,
        tags=all_tags,
        goals=goals,
        turns=turns,
        evaluations=tuple(dict.fromkeys(evaluation for reading in readings for evaluation in reading.evaluations)),
        input_tokens=usage.input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
        span_count=len(evidence.spans),
        close_reason=best("close_reason"),
        simulated=best("simulated", False),
        has_recording=best("has_recording", False),
        provisional=evidence.provisional,
        content_hint="" if turns else best("content_hint"),
        fault=best("fault") or _goal_fault(goals),
        verdicts=tuple(verdict.on_transcript(digest) for verdict in imported),
    )


def _goals(tags: Tags, readings: Sequence[Reading]) -> tuple[Goal, ...]:
    goals = {goal.name: goal for goal in tags.goals}
    listed = {goal.name: goal for reading in reversed(readings) for goal in reading.goals}
    # An export lists a tag's goal when a re-judge reworded it. A goal that was set on the agent yields to a tag.
    goals |= {name: goal for name, goal in listed.items() if name not in goals or goal.source is GoalSource.TAG}
    return tuple(goals.values())


def _goal_fault(goals: Sequence[Goal]) -> str:
    return f"The call declares {len(goals)} goals, and the limit is {MAX_GOALS}." if len(goals) > MAX_GOALS else ""


def _version(
    tags: Tags, reports: Sequence[Reading], readings: Sequence[Reading], system_prompt: str
) -> tuple[str, bool]:
    """The version, and whether it is a fingerprint. A tag outranks a framework's field, but not a report's."""
    sources = reports if tags.prompt_versions else readings
    named = tags.prompt_versions | {v for r in sources if not r.version_derived for v in r.prompt_versions}
    if len(named) > 1 or any(reading.versions_mixed for reading in readings):
        return "", False
    if named:
        return min(named), False
    if imported := [version for reading in readings for version in reading.prompt_versions]:
        return imported[0], True
    if prompt := system_prompt.strip():
        return hashlib.sha256(prompt.encode()).hexdigest()[:12], True
    return "", False


def _times(evidence: Evidence, readings: Sequence[Reading]) -> tuple[datetime, datetime]:
    def believed(times: Iterable[datetime | None]) -> datetime | None:
        return next((time for time in times if time and plausible(time, evidence.last_received_at)), None)

    end = believed(time for reading in readings for time in reading.ends) or evidence.first_received_at
    start = believed(time for reading in readings for time in reading.starts) or min(end, evidence.first_received_at)
    return to_milliseconds(start), to_milliseconds(max(start, end))


def _fit(name: str) -> str:
    return name.encode()[:MAX_ID_BYTES].decode(errors="ignore")
