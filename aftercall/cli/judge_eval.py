"""`aftercall judge-eval`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from aftercall.cli.local import run
from aftercall.cli.terminal import plain_console
from aftercall.schema.errors import CannotStart, Rejected
from aftercall.schema.text import printable

if TYPE_CHECKING:
    from aftercall.judge.evaluation.labelled import Labelled
    from aftercall.schema.settings import Settings

_WIDTH_OF_A_PIPE = 120


def judge_eval(
    file: Annotated[Path, typer.Argument(help="Labelled conversations, one JSON object a line.")],
    sample: Annotated[int | None, typer.Option(min=1, help="Judge only this many, drawn at random.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed draws the same sample.")] = 0,
    max_characters: Annotated[int | None, typer.Option(min=1, help="First leave out longer conversations.")] = None,
    prompt: Annotated[Path | None, typer.Option(help="A text file to try in place of the system prompt.")] = None,
    output: Annotated[Path | None, typer.Option(help="Write each verdict here, one JSON object a line.")] = None,
) -> None:
    """Measure the judge model against conversations whose goals are already labelled."""

    async def main(settings: "Settings") -> None:
        from aftercall.judge.prompt import POLICY

        if not settings.openai_api_key:
            raise CannotStart("OPENAI_API_KEY is not set. For a local server, set OPENAI_BASE_URL and any key.")
        with _explaining(file):
            conversations = _choose(file, max_characters, sample, seed)
        with _explaining(prompt):
            policy = prompt.read_text(encoding="utf-8-sig").strip() if prompt else POLICY
        if not policy:
            raise CannotStart(f"{prompt} is empty.")
        if output and output.exists() and any(output.samefile(source) for source in (file, prompt) if source):
            raise CannotStart(f"--output would overwrite {output}, which is an input.")
        with _explaining(output), output.open("wb") if output else nullcontext() as verdicts:
            await _measure(settings, conversations, policy, verdicts)

    run(main)


@contextmanager
def _explaining(path: Path | None) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise CannotStart(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        if path is None or isinstance(error, BrokenPipeError):
            raise
        raise CannotStart(f"{path}: {error.strerror}.") from None


def _choose(file: Path, max_characters: int | None, sample: int | None, seed: int) -> list["Labelled"]:
    from aftercall.judge.evaluation import labelled

    chosen = labelled.read(file)
    steps = [f"{len(chosen):,} in the file"]
    if max_characters:
        chosen = [conversation for conversation in chosen if conversation.characters <= max_characters]
        if not chosen:
            raise Rejected(f"Every conversation in {file} is longer than {max_characters:,} characters.")
        steps.append(f"{len(chosen):,} of at most {max_characters:,} characters")
    if sample:
        chosen = labelled.sample(chosen, sample, seed)
        steps.append(f"{len(chosen):,} drawn with seed {seed}")
    print(f"Conversations: {', '.join(steps)}", flush=True)
    return chosen


async def _measure(
    settings: "Settings", conversations: list["Labelled"], policy: str, verdicts: BinaryIO | None
) -> None:
    """Whatever stops the run, what was judged until then is reported."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from aftercall.judge.errors import Suspect, Throttled
    from aftercall.judge.evaluation import report
    from aftercall.judge.evaluation.run import LabelResult, Run
    from aftercall.judge.provider import Provider

    notes = Console(stderr=True, markup=False, emoji=False, highlight=False)
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=notes, speed_estimate_period=600)
    task = bar.add_task("Judging", total=len(conversations))
    told_of_throttling = False

    def on_conversation(results: list[LabelResult]) -> None:
        if verdicts:
            verdicts.writelines(map(report.as_json_line, results))
            verdicts.flush()
        bar.update(task, advance=1, description="Judging")

    def on_throttle(error: Throttled) -> None:
        nonlocal told_of_throttling
        if not told_of_throttling:
            notes.print(f"{printable(str(error))}. Waiting; Ctrl-C reports what is done.", soft_wrap=True)
        told_of_throttling = True
        bar.update(task, description="Throttled")

    provider = Provider(settings)
    evaluation = Run(provider=provider, policy=policy, on_conversation=on_conversation, on_throttle=on_throttle)
    started = time.monotonic()
    try:
        with bar:
            await evaluation.judge_all(conversations, settings.judge_concurrency)
    except Suspect as error:
        raise CannotStart(printable(str(error))) from None
    finally:
        if evaluation.results:
            stdout = typer.get_text_stream("stdout", errors="replace")
            console = plain_console(stdout, width_of_a_pipe=_WIDTH_OF_A_PIPE)
            if not bar.finished:
                console.print(f"Stopped early: these figures cover only {bar.tasks[0].completed:,.0f} of them.")
            console.print(*report.summary(evaluation.results, evaluation.spent, time.monotonic() - started), sep="\n")
        await provider.close()
    if not any(result.answer for result in evaluation.results):
        raise CannotStart("No goal got a verdict.")
