"""Reads a call from its spans."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import dropwhile

from aftercall.frameworks.client import Client, Label, ModelCalls
from aftercall.frameworks.clients import CLIENTS, unmarked
from aftercall.frameworks.gaps import Gap, is_raw
from aftercall.frameworks.labels import gather_labels, resources_of
from aftercall.frameworks.messages import Exchange, Message, Transcript, speech, with_normal_results
from aftercall.frameworks.metadata import gather_metadata, model_of, usual_model
from aftercall.frameworks.metrics.cost import ModelUse
from aftercall.frameworks.metrics.timing import span_latencies
from aftercall.frameworks.model_calls import Wrappers, best_traces, find_wrappers, innermost, settle_gaps
from aftercall.frameworks.nesting import Nesting
from aftercall.frameworks.reading import Reading
from aftercall.frameworks.tool_runs import ToolRuns, unseen_runs, with_outcomes
from aftercall.frameworks.values import total_tokens
from aftercall.schema.calls.evidence import Attributes, Span
from aftercall.schema.times import first_plausible, from_nanoseconds

_SET_CLOCK_NS = 946_684_800 * 10**9  # the year 2000


def read_telemetry(spans: Sequence[Span], received_at: datetime, *, transcript_is_known: bool) -> Reading:
    """The spans are in order of their start."""
    written, calls, runs = _read_spans(spans, CLIENTS)
    client = next((client for client in CLIENTS if client in written), unmarked.CLIENT)
    if not client.reads_own_turns and not any(exchange.inputs or exchange.outputs for _, exchange in calls):
        marked = {span.span_id for span, _ in calls}
        _, more_calls, more_runs = _read_spans([s for s in spans if s.span_id not in marked], [unmarked.CLIENT])
        calls, runs = sorted([*calls, *more_calls], key=lambda call: call[0].start_ns), runs or more_runs
    wrappers = find_wrappers(calls, Nesting(spans))
    prompt = client.skim(written[client]) if transcript_is_known else None
    told = _transcribe(client, written[client], calls, runs, wrappers) if prompt is None else Transcript(prompt, ())
    metered = innermost([(s, e) for s, e in calls if e.input_tokens is not None or e.output_tokens], wrappers)
    resources = resources_of(spans)
    attribute_sets = [span.attributes for span in spans] + resources
    present = set().union(*attribute_sets)
    labels = gather_labels(attribute_sets, present)
    return Reading(
        framework=client.name,
        fallback_agent_id=next(iter(labels[Label.AGENT_ID] + labels[Label.AGENT_NAME]), ""),
        service_name=_service_name(resources),
        account_ids=labels[Label.ACCOUNT_ID],
        tags=labels[Label.TAGS],
        metadata=gather_metadata(spans, attribute_sets, present),
        model=usual_model([model_of(span) for span, _ in calls]),
        prompt_versions=frozenset(labels[Label.PROMPT_VERSION] or labels[Label.LINKED_PROMPT_VERSION]),
        system_prompt=told.system_prompt,
        messages=told.messages,
        repeats_transcript=prompt is not None,
        starts=[_earliest_start(spans)],
        ends=[_latest_end(spans, received_at)],
        input_tokens=total_tokens([exchange.input_tokens for _, exchange in metered]),
        output_tokens=total_tokens([exchange.output_tokens for _, exchange in metered]),
        model_uses=[ModelUse(model_of(s), e.input_tokens, e.output_tokens, s.attributes) for s, e in metered],
        latencies=span_latencies(written[client], client.stages) if client.stages else (),
        close_reason=next(iter(labels[Label.CLOSE_REASON]), ""),
        simulated="true" in labels[Label.SIMULATED],
        content_hint=told.gap.hint(client.content_setting) if told.gap else "",
    )


def _service_name(resources: Sequence[Attributes]) -> str:
    for resource in resources:
        if (name := resource.get("service.name")) and not name.startswith("unknown_service"):
            return name
    return ""


def _earliest_start(spans: Sequence[Span]) -> datetime | None:
    for span in spans:
        if span.start_ns > _SET_CLOCK_NS:
            return from_nanoseconds(span.start_ns)
    return None


def _latest_end(spans: Sequence[Span], received_at: datetime) -> datetime | None:
    return first_plausible(map(from_nanoseconds, sorted([span.end_ns for span in spans], reverse=True)), received_at)


def _read_spans(
    spans: Sequence[Span], clients: Sequence[Client]
) -> tuple[defaultdict[Client, list[Span]], ModelCalls, ToolRuns]:
    written: defaultdict[Client, list[Span]] = defaultdict(list)
    calls, runs = [], []
    for span in spans:
        for client in clients:
            if client.wrote(span):
                written[client].append(span)
                if isinstance(step := client.read_span(span), Exchange):
                    calls.append((span, step))
                elif step:
                    runs.append((span, step))
                break
    return written, calls, runs


def _transcribe(
    client: Client, spans: Sequence[Span], calls: ModelCalls, runs: ToolRuns, wrappers: Wrappers
) -> Transcript:
    heard, gap = _heard_by_the_caller(calls, runs, wrappers)
    own = client.transcribe(spans, heard, unseen_runs(runs, heard) if runs else ())
    prompt, messages, own_gap = own.system_prompt, own.messages, own.gap
    if not prompt and not any(exchange.inputs for _, exchange in heard):
        # A speech-to-speech model is given its prompt once.
        prompt = next((exchange.system_prompt for _, exchange in calls if exchange.system_prompt), "")
    gap = own_gap if client.reads_own_turns and gap not in (Gap.CUT, Gap.UNREADABLE) else gap or own_gap
    if not (said := speech(messages)):  # with content off, some clients still name their tools
        if not calls:
            return Transcript(prompt, (), None if client.reads_own_turns or not spans else Gap.NO_MODEL_CALL)
        return Transcript(prompt, (), gap if gap in (Gap.CUT, Gap.UNREADABLE) else Gap.NO_CONTENT)
    messages = with_normal_results(with_outcomes(messages, runs) if runs else messages)
    return Transcript(prompt, messages, gap or _sign_of_misreading(said, messages))


def _heard_by_the_caller(calls: ModelCalls, runs: ToolRuns, wrappers: Wrappers) -> tuple[ModelCalls, Gap | None]:
    """The model calls that hold the conversation, each once, and the first gap in them."""
    if not any(exchange.inputs or exchange.outputs or exchange.gap for _, exchange in calls):
        return (), None
    tools = {span.span_id for span, _ in runs}
    # A model that a tool consults speaks to the tool, not to the caller.
    outside_tools = [call for call in calls if tools.isdisjoint(wrappers[call[0].span_id])] if tools else calls
    heard, gap = settle_gaps(best_traces(outside_tools, wrappers))
    return [(span, exchange) for span, exchange in heard if exchange.inputs or exchange.outputs], gap


def _sign_of_misreading(said: Sequence[str], messages: Sequence[Message]) -> Gap | None:
    if any(map(is_raw, said)):
        return Gap.RAW
    # A history that was trimmed may open with a result, but no later one can lack its call.
    for message in dropwhile(lambda message: message.answered and not message.called, messages):
        if message.answered and not message.tool_name:
            return Gap.NO_TOOL_CALL
        if message.arguments_lost or message.result_cut:
            return Gap.TOOL_DETAILS
    return None
