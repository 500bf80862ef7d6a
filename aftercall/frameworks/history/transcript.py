"""Builds one transcript from model calls that each repeat some of the history.

Equal text is not a duplicate (a caller says "yes" twice) and positions shift (a window slides). So each input is lined
up with the end of the transcript so far, and only what follows is new. Speech alone is lined up, because applications
often leave tool calls out of the history; those are matched by id.
"""

from collections.abc import Sequence
from itertools import islice, pairwise

from msgspec.structs import replace

from aftercall.frameworks.history.chunks import with_whole_replies
from aftercall.frameworks.history.overlap import Overlap, find_overlap, letters
from aftercall.frameworks.history.side_calls import drop_side_calls
from aftercall.frameworks.history.tool_calls import Entry, ToolCalls
from aftercall.frameworks.messages import ASSISTANT, TOOL, USER, Exchange, Message, Transcript, speech
from aftercall.schema.calls.conversation import Role

_ELLIPSES = ("…", "...")


def build_transcript(exchanges: Sequence[Exchange], *, voice: bool = False) -> Transcript:
    """`exchanges` are in order of time. One with no input is fixed speech, such as a greeting.

    A message that the next input passes over was no part of the conversation: a reply that was never spoken, or a
    request that the application made for itself. That holds only where the application is seen to keep a history.
    """
    main = drop_side_calls(list(with_whole_replies(exchanges)))
    echoed = (1 for (exchange, _), (following, _) in pairwise(main) if _is_echoed(exchange, following))
    echoes = sum(islice(echoed, 2))
    builder = _Builder(droppable={ASSISTANT: voice or echoes > 0, USER: echoes > 1})
    for exchange, summaries in main:
        builder.add(exchange, summaries)
    return Transcript(next((e.system_prompt for e, _ in main if e.system_prompt), ""), builder.messages())


def _is_echoed(exchange: Exchange, following: Exchange) -> bool:
    return len(following.inputs) > 1 and not set(speech(exchange.outputs)).isdisjoint(speech(following.inputs))


class _Builder:
    def __init__(self, droppable: dict[Role, bool]) -> None:
        self._droppable = droppable
        self._opening: list[Entry] = []
        self._entries: list[Entry] = []
        self._said: list[str] = []  # each entry's text, as the history spells it
        self._settled = 0  # entries that have come back as history
        self._calls = ToolCalls()
        self._previous = Exchange()

    def messages(self) -> list[Message]:
        messages = [entry.message for entry in self._opening]
        for entry in self._entries:
            messages.append(entry.message)
            if entry.attached:
                messages += [attached.message for attached in entry.attached]
        return messages

    def add(self, exchange: Exchange, summaries: Sequence[str]) -> None:
        inputs = exchange.inputs
        if self._goes_on(inputs):
            self._settled = len(self._said)
            self._append(inputs[-1])
        elif len(inputs) == 1 and inputs[0].role is not TOOL:
            if not self._awaits_reply_to(inputs[0]):
                self._append(inputs[0])
        elif inputs:
            self._take(inputs, known=self._line_up(inputs, summaries))
        if inputs:
            self._calls.start_reply()
        self._previous = exchange
        for message in exchange.outputs:
            self._append(message, fixed=not inputs)

    def _goes_on(self, inputs: Sequence[Message]) -> bool:
        """The usual case, which needs no lining up: the last input, its reply and one new request."""
        before, replies = self._previous.inputs, self._previous.outputs
        if not (before and len(replies) == 1 and len(inputs) == len(before) + 2 and inputs[-1].role is USER):
            return False
        return inputs[-2] == Message(ASSISTANT, replies[0].text) and inputs[:-2] == before

    def _awaits_reply_to(self, message: Message) -> bool:
        """A message sent with no history is new, unless it is a second try."""
        return bool(self._entries) and self._entries[-1].message == message and not self._tail()

    def _line_up(self, inputs: Sequence[Message], summaries: Sequence[str]) -> int:
        """How many of the input's spoken messages the transcript already accounts for."""
        spoken = [message for message in inputs if not (message.called or message.answered)]
        said, resumes = speech(spoken), inputs[-1].role is TOOL
        overlap = find_overlap(self._said, said, settled=self._settled, resumes=resumes) or self._find_reply(spoken)
        if overlap is None:
            return self._count_preamble(said, summaries)
        if resumes and overlap.known == len(said):
            # Words said before the tool call may reach the history later, so they are not settled yet.
            self._settled = overlap.kept
            return overlap.known
        known = overlap.known + self._rewind(overlap.kept, spoken[overlap.known :])
        self._settled = len(self._said)
        return known

    def _find_reply(self, spoken: list[Message]) -> Overlap | None:
        """When nothing else lines up, the last reply may still be there, if cut short or joined to other words."""
        replies = [index for index, message in enumerate(spoken) if message.role is ASSISTANT]
        if replies and self._entries and _revise(self._entries[-1].message, spoken[replies[-1]]):
            return Overlap(len(self._said) - 1, replies[-1])
        return None

    def _count_preamble(self, said: list[str], summaries: Sequence[str]) -> int:
        """A history that was cut to the bone may still open with the first messages, or with a summary."""
        for index, text in enumerate(said[:-1]):
            if self._said[index : index + 1] != [text] and not any(summary in text for summary in summaries):
                return index
        return max(len(said) - 1, 0)

    def _rewind(self, kept: int, new: list[Message]) -> int:
        """Settles the entries that the input passes over. Returns how many of the `new` messages stand for them."""
        passed = self._entries[kept:]
        del self._entries[kept:], self._said[kept:]
        used = 0
        for entry in passed:
            copy = new[used] if used < len(new) else None
            if copy and (revised := _revise(entry.message, copy)):
                entry.message = revised
                self._push(entry, copy.text)
                used += 1
                continue
            joined_to_next = entry is not passed[-1] and copy and _opens(copy, entry.message)
            if entry.fixed or entry.attached or joined_to_next or not self._droppable[entry.message.role]:
                self._tail().extend([entry, *entry.attached])
        return used

    def _take(self, inputs: Sequence[Message], known: int) -> None:
        """Appends the speech past the first `known` messages, and each tool call that is not here yet."""
        tools = [message for message in inputs if message.called or message.answered]
        if not tools:
            for message in inputs[known:]:
                self._append(message)
            return
        copies = iter(self._calls.find(tools))
        for message in inputs:
            if not (message.called or message.answered):
                known -= 1
                if known < 0:
                    self._append(message)
            elif (entry := next(copies) or self._calls.find_renamed(message, is_old=known > 0)) is None:
                self._append(message)
            elif not entry.message.answered:
                entry.message = entry.message.with_result(message)
                if known < 0:
                    self._move_after_reply(entry)

    def _move_after_reply(self, call: Entry) -> None:
        """Some tracers leave the words before a call out of the output, so they turn up only in the history."""
        if len(self._entries) > 1 and self._entries[-1].message.role is ASSISTANT:
            earlier = self._entries[-2].attached
            self._tail().extend(entry for entry in earlier if entry is call)
            earlier[:] = [entry for entry in earlier if entry is not call]

    def _append(self, message: Message, *, fixed: bool = False) -> None:
        entry = Entry(message, fixed)
        if message.role is TOOL:
            self._tail().append(entry)
            self._calls.add(entry)
        else:
            self._push(entry, message.text)

    def _push(self, entry: Entry, text: str) -> None:
        self._entries.append(entry)
        self._said.append(text.strip())

    def _tail(self) -> list[Entry]:
        return self._entries[-1].attached if self._entries else self._opening


def _opens(copy: Message, reply: Message) -> bool:
    return copy.role is reply.role is ASSISTANT and copy.text.startswith(reply.text)


def _revise(message: Message, copy: Message) -> Message | None:
    """What was really said, going by the history's `copy` of a message. None if it is another message."""
    if copy.role is not message.role:
        return None
    if message.role is USER:
        return copy if copy.text.strip() in message.text else None  # context was added for that one request
    original, kept = letters(message.text), letters(copy.text)
    if kept.endswith(original):
        is_last_chunk = message.text.startswith(" ")  # Some tracers keep no more of a stream.
        return replace(message, text=copy.text) if is_last_chunk else message
    if not original.startswith(kept):
        return None
    clipped_to_save_tokens = copy.text.rstrip().endswith(_ELLIPSES)
    return message if clipped_to_save_tokens else replace(message, text=copy.text, interrupted=True)
