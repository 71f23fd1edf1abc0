"""Informers shared among everything that asks the same question as the same user."""

import asyncio
from asyncio import CancelledError
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from prometheus_client import Gauge

from seatrial.kube.client import Client, Query
from seatrial.kube.informer import Informer, until
from seatrial.kube.transport import shared_context

WATCHES = Gauge("seatrial_watches", "Watches that are open, apart from kopf's.", ["resource"])

_Key = tuple[str | None, Query]
"""Who asks, and what."""


@dataclass
class _Shared:
    informer: Informer
    task: asyncio.Task[None]
    users: int = 0


class Watches:
    def __init__(self) -> None:
        self._open: dict[_Key, _Shared] = {}

    @asynccontextmanager
    async def open(
        self, client: Client, query: Query, linger: float = 0
    ) -> AsyncIterator[Informer]:
        """A live informer. Its watch lasts until `linger` seconds after the last user has left."""
        key = (client.user, query)
        shared = self._open.get(key)
        if shared is None or shared.informer.failure:
            informer = Informer(client, query)
            # A context of its own, or the log would put it down to the resource that came first.
            following = asyncio.create_task(_follow(informer), context=shared_context())
            shared = self._open[key] = _Shared(informer, following)

        shared.users += 1
        try:
            await until(lambda: shared.informer.live, shared.informer)
            yield shared.informer
        finally:
            if linger:
                asyncio.get_running_loop().call_later(linger, self._leave, key, shared)
            else:
                self._leave(key, shared)

    def _leave(self, key: _Key, shared: _Shared) -> None:
        shared.users -= 1
        if not shared.users:
            shared.task.cancel()
            if self._open.get(key) is shared:
                del self._open[key]


async def _follow(informer: Informer) -> None:
    # A task that ends cancelled keeps its traceback, a cycle that holds the informer's objects.
    with (
        WATCHES.labels(informer.query.resource.plural).track_inprogress(),
        suppress(CancelledError),
    ):
        await informer.follow()
