"""One request for all who ask the same question while it is under way."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from functools import partial
from typing import Any, Generic, TypeVar

from seatrial.kube.transport import shared_context

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """No answer is kept, so none is older than one request."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    async def join(self, question: Hashable, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if (task := self._tasks.get(question)) is None:
            task = self._tasks[question] = asyncio.create_task(ask(), context=shared_context())
            task.add_done_callback(partial(self._forget, question))
        return await asyncio.shield(task)  # the one who began it may be deleted meanwhile

    def _forget(self, question: Hashable, task: asyncio.Task[T]) -> None:
        del self._tasks[question]
        if not task.cancelled():
            task.exception()  # or asyncio logs it, if all who asked have left
