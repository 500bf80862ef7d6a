"""Weighs what each source says about a call, and settles on one conversation."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

from aftercall.frameworks.client import Label
from aftercall.frameworks.clients.livekit_upload import read_upload
from aftercall.frameworks.labels import gather_labels
from aftercall.frameworks.messages import to_turns
from aftercall.frameworks.metrics import timing
from aftercall.frameworks.metrics.cost import cost_usd
from aftercall.frameworks.reading import UNKNOWN_AGENT, Reading
from aftercall.frameworks.reports import FRAMEWORK, read_reports
from aftercall.frameworks.telemetry import read_telemetry
from aftercall.frameworks.values import number
from aftercall.schema.calls import dimensions
from aftercall.schema.calls.conversation import MAX_ID_BYTES, Conversation, Goal, GoalSource, Role, transcript_digest
from aftercall.schema.calls.endings import end_reason_of
from aftercall.schema.calls.evidence import Evidence
from aftercall.schema.calls.outcomes import latest
from aftercall.schema.calls.report import MAX_COST_USD
from aftercall.schema.calls.tags import MAX_GOALS, Tags, dimension_in, parse_tags
from aftercall.schema.times import plausible, to_milliseconds


def rebuild(evidence: Evidence) -> Conversation:
    """The same pieces always give the same conversation. Values that cannot be read are skipped."""
    reports = read_reports(evidence)
    found = _readings(evidence, reports)
    # A source with no transcript, such as an end marker or another system's note, only fills in what the others lack.
    readings = sorted(found, key=lambda reading: not reading.messages)
    leading = [reading for reading in readings if reading.messages] or readings

    def best(field: str, default: Any = "", among: Sequence[Reading] = readings) -> Any:
        for reading in among:
            if value := getattr(reading, field):
                return value
        return default

    all_tags = tuple(dict.fromkeys(tag for reading in readings for tag in reading.tags))
    tags = parse_tags(all_tags)
    goals = _goals(tags, readings, leading)
    messages = best("messages", ())
    turns = to_turns(messages)
    system_prompt = best("system_prompt") or best("fallback_system_prompt")
    version, derived = _version(tags, reports, leading, readings, system_prompt)
    started_at, ended_at = _times(evidence, readings)
    usage = next((r for r in readings if r.input_tokens is not None or r.output_tokens is not None), None)
    agent_id = best("agent_id", among=leading) or tags.agent_id or best("fallback_agent_id", among=leading)
    agent_id = agent_id or best("agent_id") or best("fallback_agent_id") or best("service_name")
    accounts = _accounts(evidence, tags, readings)
    times = tuple(timing.turn_times(messages, started_at))
    imported = readings[0].verdicts if readings else ()
    digest = transcript_digest(turns) if imported else 0
    framework = best("framework", among=readings if turns else sorted(readings, key=lambda r: r.framework == FRAMEWORK))
    call = Conversation(
        id=evidence.session_id,
        started_at=started_at,
        ended_at=ended_at,
        agent_id=_fit(agent_id) or (UNKNOWN_AGENT if evidence.spans or evidence.reports else ""),
        agent_name=_fit(best("agent_name", among=[r for r in readings if r.agent_id == agent_id]) or tags.agent_name),
        account_id=min(accounts, default=""),
        framework=framework,
        prompt_version=_fit(version),
        version_derived=derived,
        system_prompt=system_prompt,
        tags=all_tags,
        dimensions=_dimensions(readings, best("model"), framework),
        goals=goals,
        turns=turns,
        evaluations=tuple(dict.fromkeys(evaluation for reading in readings for evaluation in reading.evaluations)),
        input_tokens=usage.input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
        span_count=len(evidence.spans),
        close_reason=best("close_reason"),
        end_reason=best("end_reason") or end_reason_of(tags.end_reason, best("close_reason")),
        cost_usd=_cost(readings, tags, started_at),
        turn_times=times,
        latencies=timing.latencies(messages, (reading.latencies for reading in readings)),
        longest_silence_ms=timing.longest_silence_ms(turns, times),
        recording_start_ms=timing.since(started_at, best("recording_start", None)) or 0,
        simulated=best("simulated", False),
        has_recording=best("has_recording", False),
        recording_url=best("recording_url"),
        provisional=evidence.provisional,
        content_hint=_content_hint(leading),
        fault=_agent_fault(reports) or best("fault", among=leading) or goal_fault(goals),
        outcomes=latest(outcome for reading in reversed(readings) for outcome in reading.outcomes),
        verdicts=tuple(verdict.on_transcript(digest) for verdict in imported),
    )
    return _withheld(call, fault) if (fault := account_fault(accounts)) else call


def accounts_named_in(evidence: Evidence) -> set[str]:
    readings = _readings(evidence, read_reports(evidence))
    return _accounts(evidence, parse_tags(tuple(tag for reading in readings for tag in reading.tags)), readings)


def _readings(evidence: Evidence, reports: Sequence[Reading]) -> list[Reading]:
    return [reading for reading in (*reports, read_upload(evidence), read_telemetry(evidence)) if reading]


def _content_hint(leading: Sequence[Reading]) -> str:
    """The transcript's own source knows best. If it has no word of the caller's, another may know why."""
    hint = next((reading.content_hint for reading in leading if reading.content_hint), "")
    if hint and any(message.role is Role.USER for message in leading[0].messages):
        return leading[0].content_hint
    return hint


def _cost(readings: Sequence[Reading], tags: Tags, at: datetime) -> float | None:
    """A cost that is stated for the whole call may include speech and telephony, so it outranks any tokens."""
    stated = [*(reading.cost_usd for reading in readings), number(tags.cost_usd or None, MAX_COST_USD)]
    costs = chain(stated, (cost_usd(r.model_uses, at) for r in readings))
    return next((cost for cost in costs if cost is not None), None)


def _dimensions(readings: Sequence[Reading], model: str, framework: str) -> dict[str, str]:
    """A source's metadata outranks its tags, and whatever a source states outranks what we can tell."""
    stated = (pair for r in readings for pair in (*r.metadata, *filter(None, map(dimension_in, r.tags))))
    return dimensions.settle([*stated, (dimensions.MODEL, model), (dimensions.FRAMEWORK, framework)])


def _accounts(evidence: Evidence, tags: Tags, readings: Sequence[Reading]) -> set[str]:
    """Every account that any piece names, whichever source the transcript comes from."""
    named = [*tags.account_ids]
    if evidence.logs:
        resources = {id(log.resource): log.resource for log in evidence.logs}.values()
        logged = gather_labels([*(log.attributes for log in evidence.logs), *resources])
        account_tags = [tag for tag in logged[Label.TAGS] if "account_id" in tag.lower()]
        named += [*parse_tags(account_tags).account_ids, *logged[Label.ACCOUNT_ID]]
    return {*map(_fit, named), *(_fit(account) for reading in readings for account in reading.account_ids)}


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
    named = _named_versions(tags.prompt_versions, reports, readings)
    if named and len(leading) < len(readings):
        tagged = parse_tags(tag for reading in leading for tag in reading.tags).prompt_versions
        named = _named_versions(tagged, reports, leading) or named
    if len(named) > 1 or any(reading.versions_mixed for reading in leading):
        return "", False
    if named:
        return min(named), False
    if imported := [version for reading in readings for version in reading.prompt_versions]:
        return imported[0], True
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

    def believed(times: Iterable[datetime | None]) -> datetime | None:
        return next((time for time in times if time and plausible(time, evidence.last_received_at)), None)

    end = believed(time for reading in readings for time in reading.ends)
    start = believed(time for reading in readings for time in reading.starts) or end or evidence.first_received_at
    return to_milliseconds(start), to_milliseconds(max(start, end or start))


def _fit(name: str) -> str:
    return name.encode()[:MAX_ID_BYTES].decode(errors="ignore")
