"""Small pieces of asyncio."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

MAX_BACKOFF_SECONDS = 10


@asynccontextmanager
async def background(work: Coroutine[Any, Any, T]) -> AsyncIterator[asyncio.Task[T]]:
    """A task that is cancelled, and has ended, when the block is left."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def first_of(*tasks: asyncio.Task[Any], seconds: float | None = None) -> None:
    await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)


async def gather_limited(
    work: Callable[[T], Awaitable[R]], items: Iterable[T], *, at_once: int
) -> list[R]:
    """Results in order. The first failure stops the rest and is raised as it is, not in a group."""
    pending = enumerate(items)
    results: dict[int, R] = {}

    async def worker(first: tuple[int, T]) -> None:
        for index, item in chain([first], pending):
            results[index] = await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for first in islice(pending, at_once):
                group.create_task(worker(first))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from failures
    return [results[index] for index in range(len(results))]


def backoff(failures: int) -> float:
    """Seconds to wait after that many failures in a row."""
    return min(2.0 ** min(failures - 1, 8), MAX_BACKOFF_SECONDS) * random.uniform(0.8, 1)
