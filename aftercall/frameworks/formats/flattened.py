"""Reads a list of messages that a client spread over attributes, as in `messages.0.role` and `messages.0.content`."""

from functools import lru_cache

from aftercall.frameworks.values import Fields, fields, parse
from aftercall.schema.evidence import Attributes

_LONGEST_KEY = 200
_WRAPPERS = ("message", "tool_call", "message_content")  # OpenInference names the type of each item


def unflatten(attributes: Attributes, prefix: str) -> list[Fields]:
    """The items under `prefix`, in numerical order. An item may hold lists of its own."""
    messages: dict[int, Fields] = {}
    lists: dict[tuple[int, str], dict[int, Fields]] = {}
    for key, value in attributes.items():
        if not key.startswith(prefix) or len(key) > _LONGEST_KEY:
            continue
        match _path(key, prefix):
            case (int(index), str(name)):
                messages.setdefault(index, {})[name] = value
            case (int(index), str(), int(position)):  # AutoGen's results, each as JSON
                lists.setdefault((index, "content"), {})[position] = fields(parse(value))
            case (int(index), "function_call", str(name)):
                lists.setdefault((index, "function_call"), {}).setdefault(0, {})[name] = value
            case (int(index), str(list_name), int(position), *_, str(name)):
                lists.setdefault((index, list_name), {}).setdefault(position, {})[name] = value
    for (index, list_name), entries in lists.items():
        messages.setdefault(index, {})["content" if list_name == "contents" else list_name] = _in_order(entries)
    return _in_order(messages)


@lru_cache(maxsize=4096)
def _path(key: str, prefix: str) -> tuple[int | str, ...]:
    steps = key.removeprefix(prefix).split(".")
    return tuple(int(step) if step.isdecimal() else step for step in steps if step not in _WRAPPERS)


def _in_order(entries: dict[int, Fields]) -> list[Fields]:
    return [entries[index] for index in sorted(entries)]
