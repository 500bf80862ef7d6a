"""Splits a file into session reports, holding only one at a time.

JSON Lines, an array and indented objects one after another are all a run of objects, so one reader takes them all.
"""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from aftercall.schema.errors import Rejected

MAX_REPORT_CHARACTERS = 64 << 20
_CHUNK_CHARACTERS = 1 << 18
_LONGEST_TOKEN = len("-Infinity") + 3

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,\ufeff]*")  # joined files have a byte order mark in the middle
_INDENT = re.compile(r"[ \t]*")
_REST_OF_LINE = re.compile(r"[^\n]*")
_END_OF_ITEM = re.compile(r"\s*[,\]]")


@dataclass(frozen=True, slots=True)
class Entry:
    where: str
    """As in "line 3"."""
    json: bytes = b""
    problem: str = ""
    """Why there is no `json`."""


def entries(file: IO[bytes]) -> Iterator[Entry]:
    """From the start of a file that can seek. Raises `Rejected` if it cannot be read as text."""
    file.seek(0)
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
    try:
        yield from _Reader(text).entries()
    except UnicodeDecodeError:
        raise Rejected("The file is not text. Save it as JSON, in UTF-8.") from None
    finally:
        if not file.closed:
            text.detach()


class _Unreadable(Exception):
    pass


class _Reader:
    def __init__(self, source: IO[str]) -> None:
        self._source = source
        self._text, self._at = "", 0
        self._line, self._column = 1, 0
        self._array_line: int | None = None
        """Where the array that is open began."""
        self._items = 0

    def entries(self) -> Iterator[Entry]:
        while first := self._skip(_BETWEEN):
            if first == "[" and self._array_line is None:
                self._array_line, self._items = self._line, 0
                self._advance(self._at + 1)
            elif first == "]":
                self._array_line = None
                self._advance(self._at + 1)
            else:
                yield self._entry()
        if self._array_line is not None:
            yield Entry(f"line {self._array_line}", problem="The array is never closed. Is the file cut short?")

    def _entry(self) -> Entry:
        self._items += 1
        line, column = self._line, self._column
        item = "" if self._array_line is None else f" (item {self._items})"
        try:
            end = self._end_of_value()
        except _Unreadable as error:
            return self._skip_broken(line, column, item, str(error))
        text = self._text[self._at : end]
        self._advance(end)
        if not text.startswith("{"):
            return Entry(f"line {line}{item}", problem="Not a JSON object.")
        try:
            return Entry(f"line {line}{item}", text.encode())
        except UnicodeEncodeError:
            return Entry(f"line {line}{item}", problem="Not UTF-8. Save the file as UTF-8.")

    def _end_of_value(self) -> int:
        is_object = self._text[self._at] == "{"
        if not is_object and self._array_line is None:
            raise _Unreadable("Not a JSON object.")
        while True:
            try:
                _, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or len(self._text) - error.pos < _LONGEST_TOKEN
                if not (ran_out and self._read_more()):
                    raise _Unreadable(self._describe(error)) from None
            except RecursionError:
                raise _Unreadable("Nested too deeply.") from None
            except ValueError:
                raise _Unreadable("A number is too long.") from None
            else:
                if is_object or _END_OF_ITEM.match(self._text, end):
                    return end
                if self._text[end : end + _LONGEST_TOKEN].strip() or not self._read_more():
                    raise _Unreadable("Not a JSON object.")

    def _describe(self, error: json.JSONDecodeError) -> str:
        before = self._text[self._at : error.pos]
        lines_down = before.count("\n")
        column = len(before.rpartition("\n")[2]) + (0 if lines_down else self._column) + 1
        what = error.msg.removesuffix(" at").removesuffix(" starting")
        return f"Not valid JSON: {what} at line {self._line + lines_down}, column {column}."

    def _skip_broken(self, line: int, column: int, item: str, problem: str) -> Entry:
        """Passes over the rest of its line, and the lines that are indented as its insides."""
        last = line
        while self._skip(_REST_OF_LINE):
            self._advance(self._at + 1)
            first = self._skip(_INDENT)
            if first not in ("", "\n"):
                if self._column <= column and first != "}" and not (first == '"' and last > line):
                    break
                if first == "{" and self._starts_a_report():
                    break
                last = self._line
        if self._array_line == line:
            self._array_line = None
            problem += " The rest of the line was not read."
        return Entry(f"line {line}{item}" if last == line else f"lines {line} to {last}{item}", problem=problem)

    def _starts_a_report(self) -> bool:
        try:
            end = self._end_of_value()
        except _Unreadable:
            return False
        return "agent_id" in json.loads(self._text[self._at : end])

    def _skip(self, pattern: re.Pattern[str]) -> str:
        """The character after what matched, or nothing at the end of the file."""
        while True:
            found = pattern.match(self._text, self._at)
            assert found
            self._advance(found.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _advance(self, to: int) -> None:
        if lines := self._text.count("\n", self._at, to):
            self._line += lines
            self._column = to - self._text.rindex("\n", self._at, to) - 1
        else:
            self._column += to - self._at
        self._at = to

    def _read_more(self) -> bool:
        """What is held doubles, so a long report is parsed only a few times."""
        held = len(self._text) - self._at
        if held >= MAX_REPORT_CHARACTERS:
            raise _Unreadable(f"Over the limit of {MAX_REPORT_CHARACTERS >> 20} MiB for one report.")
        if more := self._source.read(min(max(held, _CHUNK_CHARACTERS), MAX_REPORT_CHARACTERS - held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
