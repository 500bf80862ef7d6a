"""Lets one thread stop all writes to the embedded store for a moment."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aftercall.schema.errors import Unavailable

_ATTEMPTS = 5


class WriteGate:
    def __init__(self, patience_seconds: float = 1) -> None:
        """New writes wait at most that long for those that are running to end."""
        self._patience = patience_seconds
        self._changed = threading.Condition()
        self._writers = 0
        self._holder: int | None = None

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Each write runs inside this. It waits while another thread holds the gate."""
        with self._changed:
            self._changed.wait_for(lambda: self._holder in (None, threading.get_ident()))
            self._writers += 1
        try:
            yield
        finally:
            with self._changed:
                self._writers -= 1
                self._changed.notify_all()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Inside, no write is half done and only this thread can start one."""
        for _ in range(_ATTEMPTS):
            with self._shut():
                if self._drained():
                    yield
                    return
            # Rewriting files after an erasure can take minutes, and ingest must not queue up behind it.
            time.sleep(self._patience)
        raise Unavailable("The store is busy with a long write. Try again soon.")

    @contextmanager
    def _shut(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._holder is None)
            self._holder = threading.get_ident()
        try:
            yield
        finally:
            with self._changed:
                self._holder = None
                self._changed.notify_all()

    def _drained(self) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._writers, self._patience)
