"""`aftercall scenarios`. It only reads from the server, and asks the model itself, with the user's own key."""

import os
import re
import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aftercall.cli import filters
from aftercall.cli.remote import Token, Url, at_list_price, run_against
from aftercall.cli.terminal import confirm
from aftercall.schema.errors import Rejected
from aftercall.schema.links import page_path
from aftercall.schema.text import counted, printable

if TYPE_CHECKING:
    from aftercall.cli.client import Client
    from aftercall.cli.shipping.real_calls import RealCall
    from aftercall.cli.shipping.scenario_files import LiveKitFiles, PipecatFiles
    from aftercall.schema.settings import Settings

_MOST_CALLS = 1_000
_FAILURES_IN_A_ROW = 3


class Format(StrEnum):
    LIVEKIT = "livekit"
    PIPECAT = "pipecat"


def scenarios(
    command: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Where to write. Scenarios that are there stay.")] = Path("scenarios"),
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="Whose simulator will run them.")
    ] = Format.LIVEKIT,
    bot: Annotated[Path, typer.Option(help="For Pipecat, the bot that its manifest starts.")] = Path("bot.py"),
    limit: Annotated[int, typer.Option(min=1, max=_MOST_CALLS, help="How many of the newest calls to take.")] = 40,
    agent: filters.Agents = None,
    version: filters.Versions = None,
    account: filters.Account = None,
    dimension: filters.Dimensions = None,
    since: filters.Since = None,
    before: filters.Before = None,
    status: filters.Statuses = None,
    end_reason: filters.EndReasons = None,
    goal: filters.Goal = None,
    verdict: filters.Verdict = None,
    search: filters.Search = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before the model is paid.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the cost. Write nothing.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Turn real calls into scenario files for LiveKit's simulations or Pipecat's evals, with invented callers."""

    async def main(client: "Client") -> None:
        from aftercall.cli.shipping import real_calls
        from aftercall.cli.shipping.scenario_files import LiveKitFiles, PipecatFiles

        settings = _settings(needs_key=not dry_run)
        calls = await real_calls.newest(client, filters.chosen(command), limit)
        agent_id = _only_agent(calls)
        _require_writable(folder)
        files = LiveKitFiles(folder, agent_id) if format is Format.LIVEKIT else PipecatFiles(folder, bot)
        calls = _usable(calls, limit, files.index.text)
        if calls:
            _preview(calls, settings)
        if dry_run or not calls:
            print("Nothing was written.")
            return
        if not yes:
            confirm("Go on?", otherwise="Nothing was written.")
        await _write_all(calls, settings, files, client)

    run_against(url, token, main)


def _settings(*, needs_key: bool) -> "Settings":
    from aftercall.schema.settings import load_settings

    settings = load_settings()
    if needs_key and not settings.openai_api_key:
        raise Rejected(
            "OPENAI_API_KEY is not set. This command asks the model itself, so it needs the judge's settings."
        )
    return settings


def _only_agent(calls: list["RealCall"]) -> str:
    if not calls:
        raise Rejected("No real call matches these filters.")
    if len(agents := sorted({call.agent_id for call in calls})) > 1:
        raise Rejected(f"Scenarios are for one agent. Choose one with --agent: {', '.join(agents[:10])}.")
    return agents[0]


def _require_writable(folder: Path) -> None:
    """This is checked before anything is paid for."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise Rejected(f"{existing} is not a folder that can be written to.")


def _usable(calls: list["RealCall"], limit: int, written: str) -> list["RealCall"]:
    marks = set(re.findall(r"-([a-z]+)", written))
    obstacles = [call.obstacle or ("the folder has a scenario of it" if call.mark in marks else "") for call in calls]
    print(f"Found {counted(len(calls))}." + " They are the newest, and --limit takes more." * (len(calls) == limit))
    for obstacle, count in Counter(filter(None, obstacles)).items():
        print(f"Left out {counted(count)} where {obstacle}.")
    return [call for call, obstacle in zip(calls, obstacles, strict=True) if not obstacle]


def _preview(calls: list["RealCall"], settings: "Settings") -> None:
    from aftercall.cli.shipping.describing import cost
    from aftercall.schema.features.jobs import MAX_ATTEMPTS

    planned = cost(calls, settings)
    model = f"{settings.judge_model} at {settings.openai_base_url.host}"
    tokens = f"about {planned.input_tokens:,} tokens in and {planned.output_tokens:,} out"
    print(
        f"{counted(len(calls), 'transcript')} will be sent to {model}: {tokens}.{at_list_price(planned.in_usd())}",
        f"An answer that copies from its call is asked for again, so a call may take {MAX_ATTEMPTS} requests.",
        sep="\n",
        flush=True,
    )


async def _write_all(
    calls: list["RealCall"], settings: "Settings", files: "LiveKitFiles | PipecatFiles", client: "Client"
) -> None:
    """Whatever stops the run, what was paid for until then is written."""
    import asyncio

    from aftercall.cli.shipping.describing import Describer
    from aftercall.judge.errors import BadAnswer, JudgeError, Refused
    from aftercall.judge.provider import Provider

    provider, queue = Provider(settings), iter(calls)
    describer = Describer(provider, settings)
    written = outages = 0

    async def work() -> None:
        nonlocal written, outages
        while outages < _FAILURES_IN_A_ROW and (call := next(queue, None)):
            link = client.link(page_path("calls", call=call.id))
            try:
                scenario = await describer.describe(call)
            except JudgeError as error:
                outages += not isinstance(error, BadAnswer | Refused)
                print(f"No scenario from {link}: {printable(str(error))}", file=sys.stderr, flush=True)
            else:
                files.add(scenario)
                written, outages = written + 1, 0
                print(f"{scenario.name}  from {link}{'  (a goal was reworded)' * scenario.is_reworded}", flush=True)

    try:
        await asyncio.gather(*(work() for _ in range(settings.judge_concurrency)))
    finally:
        if written:
            files.index.save()
            tokens = sum(usage.input_tokens + usage.output_tokens for usage in describer.spent)
            print(f"Wrote {counted(written, 'scenario')} to {files.index.path.parent}, for {tokens:,} tokens.")
            print("Read them before you commit them. No check can tell whether a story still points to someone.")
            print(f"Run them with: {files.command}")
        await provider.close()
    if written < len(calls):
        raise Rejected(f"{counted(len(calls) - written)} gave no scenario. Run this again to try only those.")
