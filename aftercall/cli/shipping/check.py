"""`aftercall check`. The server decides the result, and this waits for it and tells it."""

import math
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aftercall.cli.files import STANDARD_STREAM, writing
from aftercall.cli.filters import Dimensions
from aftercall.cli.remote import Token, Url, run_against, typed_time
from aftercall.schema.errors import Rejected
from aftercall.schema.text import printable

if TYPE_CHECKING:
    from aftercall.cli.client import Client

_CHECK = """query($input: VersionCheckInput!) { versionCheck(input: $input) {
    result summary notes baselineCalls candidateCalls pendingCalls lacksCalls headings worseScenarioCount
    rows { measure { kind name } result reason cells }
    worseScenarios { scenario measure { name } change baselineCallId candidateCallId } } }"""
_ANALYZER = "{ analyzer { leader judgeModel pausedReason } }"
_CANNOT_TELL = 2
_EXIT_STATUSES = {"PASSED": 0, "FAILED": 1}
# A call is listed about a second after it ends, so two looks this far apart agree only once a run's calls are in.
_POLL_SECONDS = 2.5
# An exporter may hold a run's last spans for several seconds.
_SECONDS_FOR_STRAGGLERS = 15


def check(
    agent: Annotated[str, typer.Option(metavar="ID", help="The agent's id.")],
    candidate: Annotated[str, typer.Option(metavar="VERSION", help="The version that is to ship.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The version to compare with. Optional if there are limits.")
    ] = None,
    floor: Annotated[
        list[str] | None, typer.Option(help="For a goal or a score, such as refund=90%. May be repeated.")
    ] = None,
    ceiling: Annotated[
        list[str] | None, typer.Option(help="For a flag or a rule, such as Rude=5%. May be repeated.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Compare only this goal or monitor. May be repeated.")
    ] = None,
    since: Annotated[str | None, typer.Option(help="Only test calls from this ISO date or time on.")] = None,
    dimension: Dimensions = None,
    calls: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Wait until the candidate has this many test calls.")
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="The candidate need not have run every scenario of the baseline.")
    ] = False,
    timeout: Annotated[int, typer.Option(min=0, metavar="SECONDS", help="The longest wait for verdicts.")] = 600,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML here.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Also write Markdown here.")] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Compare two versions' test calls. Exits 0 if the candidate passes, 1 if it is worse, and 2 if it cannot tell."""

    async def main(client: "Client") -> None:
        from aftercall.cli.shipping.check_report import Report
        from aftercall.schema.calls.dimensions import read_typed_filters

        if baseline is None and not (floor or ceiling):
            raise Rejected("Give --baseline, or a --floor or --ceiling to hold the candidate to.")
        options = {
            "floors": [_limit("--floor", text) for text in floor or ()],
            "ceilings": [_limit("--ceiling", text) for text in ceiling or ()],
            "only": only,
            "startedFrom": typed_time("--since", since),
            "dimensions": [*map(asdict, read_typed_filters(dimension or ()))],
            "partial": partial,
        }
        options = {name: value for name, value in options.items() if value}
        versions = {"agentId": agent, "baseline": baseline, "candidate": candidate}
        found = await _await_result(client, versions | options | {"expectedCalls": calls}, timeout)
        report = Report(found, client.link, agent.strip(), baseline, candidate.strip(), options)
        stdout_is_taken = STANDARD_STREAM in (junit, markdown)
        report.show(typer.get_text_stream("stderr" if stdout_is_taken else "stdout", errors="replace"))
        for path, render in ((junit, report.as_junit), (markdown, report.as_markdown)):
            if path:
                with writing(path) as file:
                    file.write(render().encode())
        raise typer.Exit(_EXIT_STATUSES.get(found["result"], _CANNOT_TELL))

    run_against(url, token, main, failure_status=_CANNOT_TELL)


def _limit(flag: str, text: str) -> dict[str, object]:
    name, _, number = (part.strip() for part in text.rpartition("="))
    try:
        value = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not (name and math.isfinite(value)):
        raise Rejected(f"{flag}: {text!r} is not a name and a number, such as refund=90% or Politeness=4.5.")
    return {"name": name, "value": value}


async def _await_result(client: "Client", asked: dict[str, Any], seconds: int) -> Any:
    """When to stop depends on which calls are in, and never on what their verdicts say."""
    import asyncio

    deadline, counts, counted_at, told = time.monotonic() + seconds, None, 0.0, ""
    while True:
        asked_at = time.monotonic()
        found = await client.graphql(_CHECK, input=asked)
        if counts != (counts := (found["baselineCalls"], found["candidateCalls"])):
            counted_at = time.monotonic()
        left = deadline - time.monotonic()
        if found["result"] == "WAITING":
            analyzer = await client.graphql(_ANALYZER) if found["pendingCalls"] else {}
            state = " ".join(filter(None, (found["summary"], analyzer.get("pausedReason"))))
            if found["pendingCalls"] and analyzer["leader"] and not analyzer["judgeModel"]:
                return found | {"summary": state}
            if left <= 0:
                return found | {"summary": f"Timed out after {seconds:,} s. {state}"}
        else:
            quiet = _SECONDS_FOR_STRAGGLERS if found["lacksCalls"] else 0 if asked["expectedCalls"] else _POLL_SECONDS
            if left <= 0 or not quiet or asked_at - counted_at >= quiet:
                return found
            state = found["summary"] if found["lacksCalls"] else ""
        if state and state != told:
            print(f"Waiting: {printable(told := state)}", file=sys.stderr, flush=True)
        await asyncio.sleep(min(_POLL_SECONDS, left))
