"""Handles together the requests that arrive while earlier ones are being handled."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from anyio import to_thread

from farm.records.errors import LabError

Q = TypeVar("Q")
A = TypeVar("A")


class Batcher(Generic[Q, A]):
    """A lone request waits for nothing. The busier a lab is, the more share each query and each commit.

    `handle` runs on a thread and answers each request. If it raises, it must be safe to call again.
    """

    def __init__(self, handle: Callable[[Sequence[Q]], Sequence[A]]) -> None:
        self._handle = handle
        self._waiting: list[tuple[Q, asyncio.Future[A]]] = []
        self._task: asyncio.Task[None] | None = None

    async def ask(self, request: Q) -> A:
        answer: asyncio.Future[A] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, answer))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work_off())
        return await asyncio.shield(answer)

    async def _work_off(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._settle(batch)

    async def _settle(self, batch: list[tuple[Q, asyncio.Future[A]]]) -> None:
        try:
            answers = await to_thread.run_sync(self._handle, [request for request, _ in batch])
        except Exception as error:
            if len(batch) == 1 or isinstance(error, LabError):
                for _, future in batch:
                    future.set_exception(error)
            else:
                # One request may be to blame, and must not take the others with it.
                for one in batch:
                    await self._settle([one])
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.set_result(answer)
