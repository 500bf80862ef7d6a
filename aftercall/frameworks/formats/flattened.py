"""Reads a list of messages that a client spread over attributes, as in `messages.0.role` and `messages.0.content`."""

from functools import lru_cache

from aftercall.frameworks.values import Fields, fields, parse
from aftercall.schema.calls.evidence import Attributes

_LONGEST_KEY = 200
_WRAPPERS = ("message", "tool_call", "message_content")  # OpenInference names the type of each item


def unflatten(attributes: Attributes, prefix: str) -> list[Fields]:
    """The items under `prefix`, in numerical order. An item may hold lists of its own."""
    messages: dict[int, Fields] = {}
    lists: dict[tuple[int, str], dict[int, Fields]] = {}
    for key, value in attributes.items():
        if not (key.startswith(prefix) and len(key) <= _LONGEST_KEY and (place := _place(key, prefix))):
            continue
        index, list_name, position, name = place
        if not list_name:
            messages.setdefault(index, {})[name] = value
        elif name:
            lists.setdefault((index, list_name), {}).setdefault(position, {})[name] = value
        else:
            lists.setdefault((index, list_name), {})[position] = fields(parse(value))
    for (index, list_name), entries in lists.items():
        messages.setdefault(index, {})[list_name] = _in_order(entries)
    return _in_order(messages)


@lru_cache(maxsize=4096)
def _place(key: str, prefix: str) -> tuple[int, str, int, str] | None:
    """The item's index; the name of a list in it and a position there, if any; and the name of a field, if any."""
    steps = key.removeprefix(prefix).split(".")
    match [int(step) if step.isdecimal() else step for step in steps if step not in _WRAPPERS]:
        case [int(index), str(name)]:
            return index, "", 0, name
        case [int(index), str(), int(position)]:  # AutoGen's results, each as JSON
            return index, "content", position, ""
        case [int(index), "function_call", str(name)]:
            return index, "function_call", 0, name
        case [int(index), str(list_name), int(position), *_, str(name)]:
            return index, "content" if list_name == "contents" else list_name, position, name
    return None


def _in_order(entries: dict[int, Fields]) -> list[Fields]:
    return [entries[index] for index in sorted(entries)]
