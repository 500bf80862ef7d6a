"""Splits a file into JSON objects, holding only one at a time."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import IO, Any

import ijson

from aftercall.schema.errors import Rejected

MAX_ENTRY_CHARACTERS = 64 << 20
_MAX_DEPTH = 200
_CHUNK_CHARACTERS = _SAMPLE_CHARACTERS = 1 << 14
# The file starts with a bracket, or has an object whose next line is indented or starts with a key.
_ARRAY_OR_INDENTED = re.compile(r'\A\s*\[|^ {0,16}\{(?:.*[^}\s])?(?<!\},) *\n[ \t"}]', re.MULTILINE)
_PADDING = " \t\n,\ufeff"  # joined files have a byte order mark in the middle
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_NOT_AN_OBJECT, _TOO_DEEP = "Not a JSON object.", "Nested too deeply."
_NOT_UTF_8 = "Not UTF-8. Save the file as UTF-8."
_TOO_LONG = f"Over the limit of {MAX_ENTRY_CHARACTERS >> 20} MiB for one entry."


@dataclass(frozen=True, slots=True)
class Entry:
    where: str
    """As in "line 3"."""
    value: dict[str, Any] = field(default_factory=dict)
    problem: str = ""
    """Why there is no `value`."""


def entries(file: IO[bytes]) -> Iterator[Entry]:
    """From the start of a file that can seek. Raises `Rejected` if it cannot be read as text."""
    file.seek(0)
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
    try:
        is_json_lines = not _ARRAY_OR_INDENTED.search(text.read(_SAMPLE_CHARACTERS))
        text.seek(0)
        yield from _lines(text) if is_json_lines else _stream(iter(partial(text.readline, _CHUNK_CHARACTERS), ""))
    except UnicodeDecodeError:
        raise Rejected("The file is not text. Save it as JSON, in UTF-8.") from None
    finally:
        if not file.closed:
            text.detach()


def _lines(text: IO[str]) -> Iterator[Entry]:
    """A bad line costs only itself."""
    for number, line in enumerate(iter(partial(text.readline, MAX_ENTRY_CHARACTERS), ""), start=1):
        if len(line) == MAX_ENTRY_CHARACTERS:
            while line and not line.endswith("\n"):
                line = text.readline(_CHUNK_CHARACTERS)
            yield Entry(f"line {number}", problem=_TOO_LONG)
        elif line := line.strip(_PADDING):
            yield from _line(line, number)


def _line(line: str, number: int) -> Iterable[Entry]:
    problem = _NOT_AN_OBJECT
    try:
        if line.startswith("{"):
            return [Entry(f"line {number}", json.loads(line.encode().decode()))]
    except UnicodeError:
        problem = _NOT_UTF_8
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # files that were joined with no line break between them
            return _stream([line], number)
        problem = f"Not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting')} at column {error.colno}."
    except (RecursionError, ValueError) as error:
        problem = _TOO_DEEP if isinstance(error, RecursionError) else "A number is too long."
    return _stream([line], number) if line.startswith("[{") else [Entry(f"line {number}", problem=problem)]


def _stream(chunks: Iterable[str], line: int = 1) -> Iterator[Entry]:
    """Objects and arrays of objects, in any layout. No chunk may run past the end of a line."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    depth, size, item, where, builder = 0, 0, None, "", ijson.ObjectBuilder()
    problem, next_line = "", line
    for chunk in chain(chunks, [None]):
        try:
            if chunk is None:
                parser.close()
            else:
                line, next_line, size = next_line, next_line + chunk.endswith("\n"), size + len(chunk)
                parser.send(chunk.removeprefix("\ufeff" * (not depth)).encode() or b" ")
        except UnicodeError:
            problem = _NOT_UTF_8
        except (ijson.JSONError, ValueError) as error:
            problem = "The JSON is never closed. Is the file cut short?" if chunk is None else _describe(error)
        for event, value in events:
            if not depth and event == ("start_array" if item is None else "end_array"):
                item = 0 if item is None else None
                continue
            if not depth:
                item = None if item is None else item + 1
                where, builder, size = f"line {line}{f' (item {item})' if item else ''}", ijson.ObjectBuilder(), 0
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
            if (depth := depth + _NESTING.get(event, 0)) > _MAX_DEPTH:
                problem = _TOO_DEEP
                break
            if not depth:
                yield Entry(where, builder.value) if event == "end_map" else Entry(where, problem=_NOT_AN_OBJECT)
        events.clear()
        if problem := problem or _TOO_LONG * (size > MAX_ENTRY_CHARACTERS):
            yield Entry(f"line {line}", problem=problem + " What follows it was not read." * (chunk is not None))
            return


def _describe(error: Exception) -> str:
    """The parser's first line says what is wrong. The others quote the file."""
    told = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
    return f"Not valid JSON: {told.splitlines()[0].partition(': ')[2].rstrip('.') or 'a number is too long'}."
