"""What the tools' own spans add to the model calls: how each run ended, and runs that no model call shows."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec.structs import replace

from aftercall.frameworks.client import ModelCalls
from aftercall.frameworks.messages import USER, Exchange, Message
from aftercall.schema.calls.evidence import Span

ToolRuns = Sequence[tuple[Span, Message]]

_TOOL_NAME = re.compile(r"[\w.-]+")  # Frameworks mark steps of their own as tools too, such as "(merged tools)".
_NAMESPACE = re.compile(r"^.*(?:[.-]|__)")


def unseen_runs(runs: ToolRuns, calls: ModelCalls) -> ModelCalls:
    """The runs of tools that no model call names. A speech-to-speech model's spans hold only words."""
    asked = {message.tool_name for _, exchange in calls for message in exchange.outputs}
    unseen = [(span, run) for span, run in runs if run.tool_name not in asked and _TOOL_NAME.fullmatch(run.tool_name)]
    if not unseen:
        return ()
    seen = _names([m for _, exchange in calls for m in (*exchange.inputs, *exchange.outputs) if m.called])
    tools = {span.span_id for span, _ in runs}
    found: list[tuple[Span, Exchange]] = []
    latest: dict[str, Span] = {}
    for span, run in unseen:
        other = latest.get(run.tool_name)
        traced_twice = other and other.scope != span.scope and other.end_ns > span.start_ns
        if not (traced_twice or span.parent_id in tools or seen & _names([run])):
            latest[run.tool_name] = span
            found.append((span, Exchange(outputs=[replace(run, called=True)])))
    return found


def _names(tools: Sequence[Message]) -> set[str]:
    """Their ids, and their names without a plug-in's prefix, which a tool's span may lack."""
    names = {_NAMESPACE.sub("", name).lower() for name in {tool.tool_name for tool in tools}}
    return names | {tool.call_id for tool in tools if tool.call_id}


def with_outcomes(messages: Sequence[Message], runs: ToolRuns) -> list[Message]:
    """Only a tool's own span says that it failed, or what it returned when no model call followed."""
    ids = {message.call_id for message in messages if message.called} - {""}
    outcomes: defaultdict[str, deque[Message]] = defaultdict(deque)
    for _, run in runs:
        outcomes[run.call_id if run.call_id in ids else run.tool_name].append(run)
    settled: list[Message] = []
    for message in messages:
        if message.called:
            # Of two libraries that traced one run, one may know its id and the other its result.
            by_id, by_name = outcomes[message.call_id], outcomes[message.tool_name]
            for found in (by_id,) if by_id and by_id[0].text else (by_id, by_name):
                message = message.with_result(found.popleft()) if found else message
        # After a hand-off, AutoGen gives the next agent the tool's result in the user's voice.
        if not (settled and settled[-1].called and settled[-1].text == message.text and message.role is USER):
            settled.append(message)
    return settled
