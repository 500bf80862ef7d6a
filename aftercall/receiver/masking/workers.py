"""Runs masking in processes of its own. In a thread, it would keep the interpreter's lock from every other sender."""

import asyncio
import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.process import BaseProcess
from typing import cast

from more_itertools import constrained_batches

from aftercall.schema.errors import Unavailable

Texts = tuple[str, ...]

_JOB_CHARACTERS = 32 << 10
# One value cannot be split, so jobs of each size have their own processes, and none waits behind a far larger one.
_PROCESSES_BY_JOB_SIZE = {_JOB_CHARACTERS: 2, 256 << 10: 1, 2 << 20: 1, math.inf: 1}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Workers:
    """A process starts when it is first needed, or on `start`."""

    def __init__(self) -> None:
        self._pools: dict[float, ProcessPoolExecutor] = {}

    def start(self, mask: Callable[..., str]) -> None:
        """Has a process for small jobs load `mask` now, so that the first sender does not wait for that."""
        _submit(self._pool(_JOB_CHARACTERS), mask, [])

    async def map(self, mask: Callable[..., str], arguments: Sequence[Texts]) -> list[str]:
        """A request has one job in line at a time, so requests take turns."""
        masked: list[str] = []
        for job in constrained_batches(arguments, _JOB_CHARACTERS, get_len=_characters, strict=False):
            size = sum(map(_characters, job))
            masked += await self._run(mask, job, next(most for most in _PROCESSES_BY_JOB_SIZE if size <= most))
        return masked

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)
        self._pools.clear()
        # Python would wait at exit for a job whose sender is gone.
        for process in multiprocessing.active_children():
            process.kill()

    def _pool(self, most: float) -> ProcessPoolExecutor:
        if most not in self._pools:
            spawn = multiprocessing.get_context("spawn")  # a fork would copy the store's threads and locks
            self._pools[most] = ProcessPoolExecutor(_PROCESSES_BY_JOB_SIZE[most], spawn, _end_with_the_server)
        return self._pools[most]

    async def _run(self, mask: Callable[..., str], job: Sequence[Texts], most: float) -> list[str]:
        pool = self._pool(most)
        try:
            return await asyncio.wrap_future(_submit(pool, mask, job))
        except BrokenProcessPool:
            if self._pools.get(most) is pool:
                del self._pools[most]
            raise Unavailable("A masking process stopped. Send the request again.") from None


def _characters(texts: Texts) -> int:
    return len(texts[-1])


def _submit(pool: ProcessPoolExecutor, mask: Callable[..., str], job: Sequence[Texts]) -> Future[list[str]]:
    """A process that this starts inherits the blocked signals, so a Ctrl-C cannot break into its imports."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        return pool.submit(_mask_each, mask, job)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _mask_each(mask: Callable[..., str], job: Sequence[Texts]) -> list[str]:
    return [mask(*texts) for texts in job]


def _end_with_the_server() -> None:
    """Not before it, since it drains after a signal to its whole group, and not after it, even if it is killed."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)

    def watch() -> None:
        cast(BaseProcess, multiprocessing.parent_process()).join()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
