"""Reads a call from its spans and its GenAI log events."""

from collections import defaultdict, deque
from collections.abc import Sequence

from aftercall.frameworks.client import Client, Label, ModelCalls
from aftercall.frameworks.clients import CLIENTS
from aftercall.frameworks.clients.genai import with_logged_events
from aftercall.frameworks.labels import gather_labels
from aftercall.frameworks.messages import Exchange, Message, Transcript
from aftercall.frameworks.nesting import Nesting
from aftercall.frameworks.reading import Reading
from aftercall.frameworks.values import total_tokens
from aftercall.schema.conversation import Role
from aftercall.schema.evidence import Evidence, Span
from aftercall.schema.times import from_nanoseconds

PLAIN_FRAMEWORK = "otlp"
_SET_CLOCK_NS = 946_684_800 * 10**9  # the year 2000

ToolRuns = Sequence[tuple[Span, Message]]


def read_telemetry(evidence: Evidence) -> Reading | None:
    spans = with_logged_events(evidence.spans, evidence.logs)
    if not spans:
        return None
    written, calls, runs = _sort_out(spans)
    client = next((client for client in CLIENTS if client in written), None)
    nesting = Nesting(spans)
    around = {span.span_id: [outer.span_id for outer in nesting.around(span)] for span, _ in calls}
    prompt, messages = _transcribe(client, written, calls, runs, around) if client else Transcript("", ())
    metered = _innermost([(s, e) for s, e in calls if e.input_tokens is not None or e.output_tokens], around)
    resources = list({id(span.resource): span.resource for span in spans}.values())
    labels = gather_labels([span.attributes for span in spans] + resources)
    services = (resource.get("service.name", "") for resource in resources)
    return Reading(
        framework=client.name if client else PLAIN_FRAMEWORK,
        fallback_agent_id=next(iter(labels[Label.AGENT_ID] + labels[Label.AGENT_NAME]), ""),
        service_name=next((name for name in services if name and not name.startswith("unknown_service")), ""),
        account_ids=labels[Label.ACCOUNT_ID],
        tags=labels[Label.TAGS],
        prompt_versions=frozenset(labels[Label.PROMPT_VERSION] or labels[Label.LINKED_PROMPT_VERSION]),
        system_prompt=prompt,
        messages=messages,
        starts=[from_nanoseconds(min((s.start_ns for s in spans if s.start_ns > _SET_CLOCK_NS), default=0))],
        ends=[from_nanoseconds(end) for end in sorted((span.end_ns for span in spans), reverse=True)],
        input_tokens=total_tokens([exchange.input_tokens for _, exchange in metered]),
        output_tokens=total_tokens([exchange.output_tokens for _, exchange in metered]),
        close_reason=next(iter(labels[Label.CLOSE_REASON]), ""),
        simulated="true" in labels[Label.SIMULATED],
        content_hint=client.content_hint if client and calls and not messages else "",
    )


def _sort_out(spans: Sequence[Span]) -> tuple[dict[Client, list[Span]], ModelCalls, ToolRuns]:
    written: defaultdict[Client, list[Span]] = defaultdict(list)
    calls, runs = [], []
    for span in spans:
        for client in CLIENTS:
            if client.wrote(span):
                written[client].append(span)
                if isinstance(step := client.read_span(span), Exchange):
                    calls.append((span, step))
                elif step:
                    runs.append((span, step))
                break
    return written, calls, runs


def _innermost(calls: ModelCalls, around: dict[str, list[str]]) -> ModelCalls:
    """A model call that two libraries both traced counts once."""
    wrappers = {outer for span, _ in calls for outer in around[span.span_id]}
    return [call for call in calls if call[0].span_id not in wrappers] if wrappers else calls


def _transcribe(
    client: Client, written: dict[Client, list[Span]], calls: ModelCalls, runs: ToolRuns, around: dict[str, list[str]]
) -> Transcript:
    tools = {span.span_id for span, _ in runs}
    # A model that a tool consults speaks to the tool, not to the caller.
    heard = [(s, e) for s, e in calls if (e.inputs or e.outputs) and tools.isdisjoint(around[s.span_id])]
    # JavaScript starts spans on whole milliseconds. Of two that tie, the later has the longer history.
    heard.sort(key=lambda call: (call[0].start_ns, len(call[1].inputs)))
    prompt, messages = client.transcribe(written[client], _innermost(heard, around))
    if all(message.role is Role.TOOL for message in messages):
        return Transcript(prompt, ())  # with content off, some clients still name their tools
    return Transcript(prompt, _with_outcomes(messages, runs) if runs else messages)


def _with_outcomes(messages: Sequence[Message], runs: ToolRuns) -> list[Message]:
    """Only a tool's own span says that it failed, or what it returned when no model call followed."""
    outcomes: defaultdict[str, deque[Message]] = defaultdict(deque)
    for _, run in runs:
        outcomes[run.call_id or run.tool_name].append(run)
    return [
        message.with_result(found.popleft())
        if message.called and (found := outcomes[message.call_id] or outcomes[message.tool_name])
        else message
        for message in messages
    ]
