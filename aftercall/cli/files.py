"""The files that commands are given. A pipe will do for one, and `-` is the standard stream."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO

from aftercall.schema.errors import Rejected

STANDARD_STREAM = Path("-")
OTHER_FORMATS = (".tsv", ".xlsx", ".parquet", ".gz", ".zip", ".zst")
"""Endings that people try, and that aftercall neither reads nor writes calls in."""


@contextmanager
def rereadable(path: Path) -> Iterator[IO[bytes]]:
    """A pipe is first copied to a file that has no name."""
    with ExitStack() as stack:
        try:
            source: IO[bytes] = sys.stdin.buffer if path == STANDARD_STREAM else stack.enter_context(path.open("rb"))
            if not source.seekable():
                pipe, source = source, stack.enter_context(TemporaryFile())
                shutil.copyfileobj(pipe, source)
        except OSError as error:
            sys.exit(f"aftercall: {path}: {error.strerror}.")
        yield source


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A file appears only once it is whole, so a failed download leaves an earlier one as it was."""
    try:
        if path == STANDARD_STREAM:
            yield sys.stdout.buffer
            sys.stdout.flush()
        elif path.exists() and not path.is_file():
            with path.open("wb") as pipe:
                yield pipe
        else:
            target = path.resolve()
            with NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as draft:
                try:
                    yield draft
                    draft.flush()
                    os.fsync(draft.fileno())
                    Path(draft.name).replace(target)
                finally:
                    Path(draft.name).unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Rejected(f"{path}: {error.strerror}.") from None
