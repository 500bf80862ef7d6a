"""Turns many small writes into few. There is no timer: what arrived during one commit is the next batch."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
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
    ) -> None:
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
        backlog = self._waiting_size >= self._batch_size // 2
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
                await self._commit_next_batch()
                if len(self._workers) > 1 and self._waiting_size < self._batch_size // 4:
                    break
        finally:
            self._workers.remove(asyncio.current_task())  # type: ignore[arg-type]

    async def _commit_next_batch(self) -> None:
        batch, size = [], 0
        while self._waiting and size < self._batch_size:
            batch.append(self._waiting.popleft())
            size += self._size_of(batch[-1][0])
        self._waiting_size -= size
        try:
            results = await self._commit([item for item, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, future), result in zip(batch, results, strict=True):
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
