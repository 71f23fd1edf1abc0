"""Connections that stay open through the changes: WebSockets, and keep-alive connections."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import aiohttp
from yarl import URL

from seatrial.ingress.pod.orders import Orders, Replica
from seatrial.ingress.pod.prober.asking import (
    ANY_CERTIFICATE,
    REQUEST_SECONDS,
    RESET,
    SERVED,
    connect,
    exchange,
    spoilt,
)
from seatrial.ingress.pod.prober.traffic import judged
from seatrial.ingress.pod.records import Tally, bucket_ms, ms
from seatrial.ingress.pod.routes import STEADY, token
from seatrial.runtime.stalls import Stalls

_BEAT_SECONDS = 1  # or a proxy's idle timeout would look like a reload's doing
_SILENCE_SECONDS = 30


class HeldConnections:
    def __init__(self, orders: Orders, stalls: Stalls, tally: Callable[[Tally], None]) -> None:
        self._orders, self._stalls, self._tally = orders, stalls, tally
        self._first_change: dict[int, float | None] = {}
        """For each open connection, when the first change in its life was written."""
        self._changing = False

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Routes change during this block, also for connections that are opened meanwhile."""
        now, self._changing = time.monotonic(), True
        self._first_change = {number: at or now for number, at in self._first_change.items()}
        try:
            yield
        finally:
            self._changing = False

    async def run(self) -> None:
        """Until cancelled."""
        connector = aiohttp.TCPConnector(limit=0, ssl=ANY_CERTIFICATE)
        async with aiohttp.ClientSession(connector=connector) as http, asyncio.TaskGroup() as tasks:
            for number in range(self._orders.held_connections):
                tasks.create_task(self._keep_holding(http, number))

    async def _keep_holding(self, http: aiohttp.ClientSession, number: int) -> None:
        replica = self._orders.replicas[number // 2 % len(self._orders.replicas)]
        while True:
            # Whether new connections can be made is for the steady traffic to judge.
            with suppress(OSError, aiohttp.ClientError):
                if number % 2:
                    await self._hold_keep_alive(number, replica)
                else:
                    await self._hold_websocket(http, number, replica)
            self._first_change.pop(number, None)
            await asyncio.sleep(_BEAT_SECONDS)

    async def _hold_websocket(
        self, http: aiohttp.ClientSession, number: int, replica: Replica
    ) -> None:
        routes = self._orders.routes
        host, path = routes.host(STEADY), routes.path(STEADY)
        scheme = "https" if routes.tls else "http"
        url = URL.build(scheme=scheme, host=replica.address, port=replica.port, path=path)
        async with asyncio.timeout(REQUEST_SECONDS):
            socket = await http.ws_connect(
                url, headers={"Host": host}, server_hostname=host if routes.tls else None
            )
        async with socket:
            self._note_opened(number)
            with suppress(OSError):
                while await _beats(socket, token(routes.key, path)):
                    if changed := self._first_change[number]:
                        self._tally(Tally(held_after_change_ms=ms(time.monotonic() - changed)))
            self._drop(number, "WebSocket")

    async def _hold_keep_alive(self, number: int, replica: Replica) -> None:
        async with asyncio.timeout(REQUEST_SECONDS):
            reader, writer = await connect(self._orders.routes, replica, STEADY)
        with closing(writer):
            self._note_opened(number)
            while not reader.at_eof() and not reader.exception():
                sent = time.monotonic()
                try:
                    async with asyncio.timeout(REQUEST_SECONDS):
                        answer = await exchange(
                            self._orders.routes, STEADY, (reader, writer), "keep-alive"
                        )
                except TimeoutError:
                    if not spoilt(self._stalls, sent, REQUEST_SECONDS):
                        self._drop(number, "KeepAlive")
                    return
                if answer == RESET:
                    # It may only have crossed an idle close, after which clients try again.
                    self._drop(number, "KeepAlive")
                    return
                self._tally(judged(replica, answer))
                if answer != SERVED:
                    return
                await asyncio.sleep(_BEAT_SECONDS)
            self._tally(Tally(idle_closes=1))

    def _note_opened(self, number: int) -> None:
        self._first_change[number] = time.monotonic() if self._changing else None

    def _drop(self, number: int, kind: str) -> None:
        changed = self._first_change[number]
        after = {bucket_ms(time.monotonic() - changed): 1} if changed else {}
        self._tally(Tally(dropped={kind: 1}, dropped_after_ms=after))


async def _beats(socket: aiohttp.ClientWebSocketResponse, expected: str) -> bool:
    """Whether it answers, and then stays open until the next beat is due."""
    await socket.send_str("beat")
    if (await socket.receive(_SILENCE_SECONDS)).data != expected:
        return False
    try:
        await socket.receive(_BEAT_SECONDS)
    except TimeoutError:
        return True
    return False
