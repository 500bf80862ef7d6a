"""The demo's temporary data folder."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

_PREFIX = "aftercall-demo-"
_LOCK = "demo.lock"


@contextmanager
def temporary_store() -> Iterator[Path]:
    """A demo that is killed cannot delete its folder, so the next one does."""
    _delete_abandoned()
    with TemporaryDirectory(prefix=_PREFIX) as name, (draft := Path(name, f"{_LOCK}.new")).open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # It gets its name once it is held, so that a demo that is starting never looks abandoned.
        draft.rename(draft.with_name(_LOCK))
        yield Path(name)


def _delete_abandoned() -> None:
    for path in Path(gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):  # its demo still runs, or another is deleting it
            if path.parent.lstat().st_uid == os.getuid():
                with path.open("rb") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(path.parent)
