"""`aftercall reread`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aftercall.cli.filters import Before, Since
from aftercall.cli.remote import Token, Url, at_list_price, run_against, typed_time, will_be_judged
from aftercall.cli.terminal import confirm, progress_bar
from aftercall.schema.errors import Rejected
from aftercall.schema.text import counted

if TYPE_CHECKING:
    from aftercall.cli.client import Client

_STARTED = "{ reread { id } userErrors { message } }"
_PREVIEW = f"""mutation($agent: ID, $since: DateTime, $before: DateTime) {{
    rereadPreview(agentId: $agent, startedFrom: $since, startedBefore: $before) {_STARTED} }}"""
_APPLY = f"mutation($id: ID!) {{ rereadApply(previewId: $id) {_STARTED} }}"
_CANCEL = f"mutation($id: ID!) {{ rereadCancel(id: $id) {_STARTED} }}"
_PROGRESS = """query($id: ID) { reread(id: $id) { status totalCalls finishedCalls changedCalls newTranscripts
    withheldCalls expiredCalls skippedCalls cost { modelRequests judgeModel costUsd } } }"""
_POLL_SECONDS = 0.5


def reread(
    agent: Annotated[str | None, typer.Option(metavar="ID", help="Only this agent's calls.")] = None,
    since: Since = None,
    before: Before = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before calls are changed.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what would change. Change nothing.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Rebuild a running server's stored calls from their telemetry, to mend what an earlier release misread."""

    async def main(client: "Client") -> None:
        period = {"since": typed_time("--since", since), "before": typed_time("--before", before)}
        if not (await client.graphql("{ analyzer { leader } }"))["leader"]:
            raise Rejected("No analyzer is running. Start `aftercall worker`.")
        preview_id = (await client.graphql(_PREVIEW, agent=agent, **period))["reread"]["id"]
        preview = await _follow(client, preview_id, "Checking")
        print(*_describe(preview), sep="\n", flush=True)
        if dry_run or not preview["changedCalls"]:
            print("Nothing was changed.")
            return
        if not yes:
            confirm("Change them?", otherwise="Nothing was changed.")
        done = await _follow(client, (await client.graphql(_APPLY, id=preview_id))["reread"]["id"], "Reading")
        print(f"Changed {counted(done['changedCalls'])}.")
        if (more := done["skippedCalls"] - preview["skippedCalls"]) > 0:
            print(f"Left out {counted(more)} that changed meanwhile. Run this again for the rest.")

    run_against(url, token, main)


async def _follow(client: "Client", id: str, title: str) -> Any:
    """Ctrl-C stops the server's work too."""
    import asyncio

    with progress_bar() as bar:
        task = bar.add_task(title)
        try:
            while (state := await client.graphql(_PROGRESS, id=id))["status"] == "RUNNING":
                bar.update(task, total=state["totalCalls"], completed=state["finishedCalls"])
                await asyncio.sleep(_POLL_SECONDS)
        except asyncio.CancelledError:
            await client.graphql(_CANCEL, id=id)
            raise
    if state["status"] == "CANCELLED":
        raise Rejected(f"Someone else stopped it, after {counted(state['finishedCalls'])}.")
    return state


def _describe(preview: Any) -> Iterator[str]:
    yield f"Of {counted(preview['totalCalls'])}, {preview['changedCalls']:,} will change."
    details = {
        "newTranscripts": "will get another transcript.",
        "withheldCalls": "can no longer be judged, as when words are missing, and will lose any verdicts.",
        "expiredCalls": "cannot be read again, since the telemetry has expired.",
        "skippedCalls": "cannot be read again, being too large or unreadable.",
    }
    yield from (f"{counted(preview[name])} {what}" for name, what in details.items() if preview[name])
    cost = preview["cost"]
    yield will_be_judged(cost["modelRequests"], cost["judgeModel"]) + at_list_price(cost["costUsd"])
