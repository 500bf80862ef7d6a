"""A check's result for a terminal, as JUnit XML and as Markdown. Users' text stays text in each."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rich import box
from rich.table import Column, Table

from aftercall.cli.terminal import plain_console
from aftercall.schema.links import page_path
from aftercall.schema.text import printable

_WIDTH_OF_A_PIPE = 160
_NO_BASELINE = "-"
_TITLES = {"PASSED": "Passed", "FAILED": "Failed"}
_STYLES = {"PASSED": "green", "FAILED": "red", "CANNOT_TELL": "yellow", "WAITING": "yellow"}
_JUNIT_ELEMENTS = {"FAILED": "failure", "CANNOT_TELL": "error", "WAITING": "error", "NOT_COMPARED": "skipped"}
_LEGEND = "Smallest drop: the least worsening that this many calls would catch about 4 times in 5."
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!#]|^[-+=]|(?<=\d)[.)](?= )")
# GitHub makes mentions, references, emoji and links even of escaped text, but not across a word joiner.
_LIVE = re.compile(r"[@#:](?=\S)|www(?=\.)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Report:
    check: Any
    link: Callable[[str], str]
    agent: str
    baseline: str | None
    candidate: str
    options: dict[str, Any]

    def show(self, stream: TextIO) -> None:
        console = plain_console(stream, width_of_a_pipe=_WIDTH_OF_A_PIPE)

        def say(text: str = "", style: str | None = None) -> None:
            console.print(text, style=style, soft_wrap=True)

        say(printable(self._headline), f"bold {_STYLES[self.check['result']]}")
        if rows := self.check["rows"]:
            table = Table(*(Column(name, overflow="fold") for name in self.check["headings"]), box=box.SIMPLE_HEAD)
            for row in rows:
                table.add_row(*map(printable, row["cells"]), style=row["reason"] and _STYLES.get(row["result"]))
            console.print(table)
        for remark in self._remarks():
            say(f"- {printable(remark)}")
        if self.check["worseScenarios"]:
            say(f"\n{self._worse_heading}:", "bold")
            for worse in self.check["worseScenarios"]:
                say(f"- {self._worse_line(worse)}")
        say(f"\n{self._page}")

    def as_markdown(self) -> str:
        blocks = [f"### {_escaped(self._headline)}"]
        if rows := self.check["rows"]:
            blocks.append(_table(self.check["headings"], (map(_escaped, row["cells"]) for row in rows)))
        blocks.append("\n".join(f"- {_escaped(remark)}" for remark in self._remarks()))
        if self.check["worseScenarios"]:
            lines = map(self._worse_cells, self.check["worseScenarios"])
            blocks += [f"#### {self._worse_heading}", _table(["Scenario", "Goal or monitor", "Change", "Calls"], lines)]
        return "\n\n".join([*filter(None, blocks), f"[Open in aftercall](<{self._page}>)"]) + "\n"

    def as_junit(self) -> str:
        """One case for each row, and one for the whole, which also holds what no row is to blame for."""
        suite = Element("testsuite", name=printable(f"aftercall check: {self.agent} {self.candidate}"))
        whole = [*map(printable, self._remarks()), self._page]
        self._add_case(suite, "check", "All test calls", self.check["result"], self.check["summary"], whole)
        for row in self.check["rows"]:
            kind, name = row["measure"]["kind"].lower(), row["measure"]["name"]
            figures = ". ".join(map(": ".join, zip(self.check["headings"], row["cells"], strict=True)))
            worse = (self._worse_line(w) for w in self.check["worseScenarios"] if w["measure"]["name"] == name)
            reason = row["reason"] or self.check["summary"]
            self._add_case(suite, kind, name, row["result"], reason, [printable(figures), *worse])
        kinds = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
        suite.attrib |= {name: str(len(suite.findall(path))) for name, path in kinds.items()}
        root = Element("testsuites")
        root.append(suite)
        indent(root)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'

    def _add_case(self, suite: Element, kind: str, name: str, result: str, reason: str, lines: list[str]) -> None:
        case = SubElement(suite, "testcase", classname=printable(f"{self.agent}.{kind}"), name=printable(name))
        tag = _JUNIT_ELEMENTS.get(result)
        details = SubElement(case, tag, message=printable(reason)) if tag else SubElement(case, "system-out")
        details.text = "\n".join(lines)

    @property
    def _headline(self) -> str:
        return f"{_TITLES.get(self.check['result'], 'Cannot tell')}: {self.check['summary']}"

    def _remarks(self) -> Iterator[str]:
        yield from (f"{row['measure']['name']}: {row['reason']}" for row in self.check["rows"] if row["reason"])
        yield from self.check["notes"]
        if self.check["lacksCalls"] and self.check["rows"] and self.check["result"] != "WAITING":
            yield "If the candidate was meant to run only some of the scenarios, pass --partial."
        if self.baseline and self.check["notes"]:
            yield _LEGEND

    @property
    def _worse_heading(self) -> str:
        shown, count = len(self.check["worseScenarios"]), self.check["worseScenarioCount"]
        return "Scenarios that got worse" + (f" (the first {shown} of {count:,})" if count > shown else "")

    def _worse_line(self, worse: Any) -> str:
        what = printable(f"{worse['scenario']}: {worse['measure']['name']} from {worse['change']}")
        return f"{what}  {self._call(worse['candidateCallId'])}"

    def _worse_cells(self, worse: Any) -> list[str]:
        links = (f"[{side}](<{self._call(worse[f'{side}CallId'])}>)" for side in ("baseline", "candidate"))
        return [*map(_escaped, (worse["scenario"], worse["measure"]["name"], worse["change"])), ", ".join(links)]

    def _call(self, id: str) -> str:
        return self.link(page_path("calls", call=id))

    @property
    def _page(self) -> str:
        """The dashboard's page of the same check."""
        options = {"options": json.dumps(self.options, separators=(",", ":"))} if self.options else {}
        baseline = self.baseline or _NO_BASELINE
        return self.link(page_path("agents", self.agent, "tests", self.candidate, baseline=baseline, **options))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LIVE.sub("\\g<0>\u2060", printable(text).strip()))


def _table(headings: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows))
