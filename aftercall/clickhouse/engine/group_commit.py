"""Turns many small writes into few. What arrived during one commit is the next batch."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class GroupCommit(Generic[Item, Result]):
    """`commit` gives one result, or one error, for each item of a batch."""

    def __init__(
        self,
        commit: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]],
        *,
        batch_size: int,
        size_of: Callable[[Item], int] = lambda _: 1,
        workers: int = 1,
        patience_seconds: float = 0,
    ) -> None:
        """With patience, a batch waits that long for as many items as were lately in flight. One sender never waits."""
        self._patience_seconds = patience_seconds
        self._expected = 0
        self._ready = asyncio.Event()
        self._commit = commit
        self._batch_size = batch_size
        self._size_of = size_of
        self._max_workers = workers
        self._waiting: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._waiting_size = 0
        self._workers: set[asyncio.Task[None]] = set()

    def submit(self, item: Item) -> asyncio.Future[Result]:
        """The item is committed even if its sender stops waiting."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        self._waiting_size += self._size_of(item)
        # A second worker helps only with a backlog. Before that, it would just halve the batches.
        backlog = self._has_backlog()
        if self._is_ready():
            self._ready.set()
        if not self._workers or (backlog and len(self._workers) < self._max_workers):
            self._workers.add(asyncio.create_task(self._work()))
        return future

    async def drain(self) -> None:
        while self._workers:
            await asyncio.wait(self._workers)

    def cancel(self) -> None:
        self._waiting.clear()
        for worker in self._workers:
            worker.cancel()

    async def _work(self) -> None:
        try:
            while self._waiting:
                await self._wait_for_the_others()
                await self._commit_next_batch()
                if len(self._workers) > 1 and self._waiting_size < self._batch_size // 4:
                    break
        finally:
            self._workers.remove(asyncio.current_task())  # type: ignore[arg-type]

    def _has_backlog(self) -> bool:
        return self._waiting_size >= self._batch_size // 2

    def _is_ready(self) -> bool:
        return len(self._waiting) >= self._expected or self._has_backlog()

    async def _wait_for_the_others(self) -> None:
        """A commit costs much the same at any size, and those just answered are about to send again."""
        if self._patience_seconds and not self._is_ready():
            self._ready.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ready.wait(), self._patience_seconds)

    async def _commit_next_batch(self) -> None:
        if not self._waiting:  # the other worker took it
            return
        batch, size = [], 0
        while self._waiting and size < self._batch_size:
            batch.append(self._waiting.popleft())
            size += self._size_of(batch[-1][0])
        self._waiting_size -= size
        try:
            results = await self._commit([item for item, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        # Large items make efficient batches by themselves, and waiting would only leave the disk idle.
        self._expected = len(batch) + len(self._waiting) if size < self._batch_size // 4 else 0
        for (_, future), result in zip(batch, results, strict=True):
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
