"""How commands ask, show progress and print tables. `rich` is imported on use, so that `--help` is instant."""

import signal
import sys
from typing import TYPE_CHECKING, TextIO

import typer

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress, ProgressColumn


def progress_bar(*columns: "str | ProgressColumn", hidden: bool = False) -> "Progress":
    """It shows only when standard error is a terminal, and leaves nothing behind."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, disable=hidden or not console.is_terminal)


def plain_console(stream: TextIO, *, width_of_a_pipe: int) -> "Console":
    """It prints users' text as it is, and never reads it as markup."""
    from rich.console import Console

    console = Console(file=stream, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = width_of_a_pipe
    return console


def confirm(question: str, *, otherwise: str) -> None:
    """Exits unless the answer is yes."""
    # The event loop's own handler would leave Ctrl-C unheard until the next Enter.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        sys.exit(f"\naftercall: {otherwise} To go on without being asked, pass --yes.")
    finally:
        signal.signal(signal.SIGINT, handler)
    if not agreed:
        sys.exit(f"aftercall: {otherwise}")
