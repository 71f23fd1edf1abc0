"""Helpers for running asyncio tasks side by side, so that no task's failure is lost."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


@asynccontextmanager
async def background(work: Coroutine[Any, Any, T]) -> AsyncIterator[asyncio.Task[T]]:
    """Run `work` beside the block, and cancel it when the block ends.

    If `work` raises, the block is interrupted and the `async with` raises the same exception.
    A TaskGroup would do this too, but in Python 3.11 it loses a cancellation that coincides with
    a failure, and a deleted resource would then go on being reconciled.
    """
    block, is_open = asyncio.timeout(None), True

    def interrupt_block(task: asyncio.Task[T]) -> None:
        if is_open and not task.cancelled() and task.exception():
            block.reschedule(0)

    task = asyncio.create_task(work)
    task.add_done_callback(interrupt_block)
    try:
        async with block:
            yield task
    except TimeoutError:
        if not block.expired():
            raise
    finally:
        is_open = False
        task.cancel()
        await asyncio.wait([task])
    if not task.cancelled():
        task.result()


async def first_of(*tasks: asyncio.Task[Any], seconds: float | None = None) -> None:
    """Wait until one of the tasks ends, or for `seconds`."""
    await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)


async def gather_limited(
    work: Callable[[T], Awaitable[R]], items: Iterable[T], *, at_once: int
) -> list[R]:
    """Call `work` on every item, `at_once` at a time, and return the results in order.

    The first failure cancels the other calls. It is raised by itself, not in an ExceptionGroup.
    """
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
