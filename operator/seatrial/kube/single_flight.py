"""Lets concurrent callers with the same key share one request, like Go's singleflight."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from functools import partial
from typing import Any, Generic, TypeVar

from seatrial.kube.transport import shared_context

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """Results are not cached, so a result is never older than one request."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    async def join(self, key: Hashable, request: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if (task := self._tasks.get(key)) is None:
            task = self._tasks[key] = asyncio.create_task(request(), context=shared_context())
            task.add_done_callback(partial(self._forget, key))
        return await asyncio.shield(task)  # a caller that is cancelled must not stop the others

    def _forget(self, key: Hashable, task: asyncio.Task[T]) -> None:
        del self._tasks[key]
        if not task.cancelled():
            task.exception()  # the callers get it; asyncio would log it if they have all left
