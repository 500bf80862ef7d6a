"""The flags that choose calls, for the commands that read an export. Each is named as the route's parameter is."""

from typing import Annotated

import typer

Agents = Annotated[list[str] | None, typer.Option(help="An agent's id. May be repeated.")]
Versions = Annotated[list[str] | None, typer.Option(help="A prompt version of --agent. May be repeated.")]
Account = Annotated[str | None, typer.Option(help="An account's id.")]
Dimensions = Annotated[list[str] | None, typer.Option(help="Such as language=es. May be repeated.")]
Since = Annotated[str | None, typer.Option(help="Started at or after this ISO date or time. UTC by default.")]
Before = Annotated[str | None, typer.Option(help="Started before this ISO date or time.")]
Statuses = Annotated[list[str] | None, typer.Option(help="Such as judged or failed. May be repeated.")]
EndReasons = Annotated[list[str] | None, typer.Option(help="Such as transferred. May be repeated.")]
Goal = Annotated[str | None, typer.Option(help="Calls that declare this goal.")]
Verdict = Annotated[str | None, typer.Option(help="met or unmet: on --goal, or on any goal.")]
Search = Annotated[str | None, typer.Option(help="Text in the transcript, in any case, or an id.")]

Query = dict[str, str | list[str]]

_NAMES = (
    *("agent", "version", "account", "dimension", "since", "before"),
    *("status", "end_reason", "goal", "verdict", "search"),
)


def chosen(command: typer.Context) -> Query:
    given = ((name, command.params[name]) for name in _NAMES)
    return {name: value if isinstance(value, str) else [*value] for name, value in given if value or value == ""}
