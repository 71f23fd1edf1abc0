"""Shares one informer among all callers that have the same query and the same user."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from prometheus_client import Gauge

from seatrial.kube.client import Client, Query
from seatrial.kube.informer import Informer, until
from seatrial.kube.transport import shared_context

WATCHES = Gauge("seatrial_watches", "Watches that are open, apart from kopf's.", ["resource"])

_Key = tuple[str | None, Query]
"""The impersonated user, and the query."""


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
            # Without its own context, its log lines would name the resource that opened it first.
            following = asyncio.create_task(_follow(informer), context=shared_context())
            shared = self._open[key] = _Shared(informer, following)

        shared.users += 1
        try:
            await until(lambda: shared.informer.live, shared.informer)
            yield shared.informer
        finally:
            if linger:
                asyncio.get_running_loop().call_later(linger, self._release, key, shared)
            else:
                self._release(key, shared)

    def _release(self, key: _Key, shared: _Shared) -> None:
        shared.users -= 1
        if not shared.users:
            shared.task.cancel()
            if self._open.get(key) is shared:
                del self._open[key]


async def _follow(informer: Informer) -> None:
    with WATCHES.labels(informer.query.resource.plural).track_inprogress():
        try:
            await informer.follow()
        except asyncio.CancelledError as cancelled:
            # Its traceback is a reference cycle, which would keep the whole cache in memory.
            cancelled.__traceback__ = None
