"""Keeps a failed write from destroying the definition of a table, which the engine replaces with the file cut short."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson

from aftercall.disk import sync

_COPY = "definitions_before_change.json"
_END_OF_TABLE = re.compile(rb"\nSETTINGS .*\n\Z")


@contextmanager
def changing(store: Path) -> Iterator[None]:
    """Unless the block ends well, the next start removes new definitions and mends those that were cut short."""
    texts = {str(file.relative_to(store)): file.read_text() for file in _files(store)}
    _replace(store / _COPY, orjson.dumps(texts))
    yield
    forget_copy(store)


def forget_copy(store: Path) -> None:
    if (store / _COPY).exists():
        (store / _COPY).unlink()
        # If a power cut brought the copy back, it would undo a change that later writes rely on.
        sync(store)


def roll_back(store: Path) -> bool:
    """Call it before the engine starts. False if no change was left unfinished."""
    if not (store / _COPY).exists():
        return False
    texts, changed = orjson.loads((store / _COPY).read_bytes()), False
    for file in _files(store):
        before = texts.get(str(file.relative_to(store)))
        if before is None:
            file.unlink()
            sync(file.parent)
        # A table that was altered whole stays so, since the engine may have begun to rewrite its parts.
        elif (after := file.read_bytes()) != before.encode() and not _END_OF_TABLE.search(after):
            _replace(file, before.encode())
        else:
            continue
        changed = True
    forget_copy(store)
    return changed


def _files(store: Path) -> list[Path]:
    """Each database has a file, and a link to the folder that holds the files of its tables."""
    return [*store.glob("metadata/*.sql"), *store.glob("metadata/*/*.sql")]


def _replace(file: Path, content: bytes) -> None:
    draft = file.with_name(f"{file.name}.tmp")
    draft.write_bytes(content)
    sync(draft)
    draft.replace(file)
