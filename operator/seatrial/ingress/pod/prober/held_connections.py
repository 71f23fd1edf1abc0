"""Keeps WebSockets and keep-alive connections open through the ingress controller during a scale
test.

It counts those that the controller drops, and how long after a route change that happens.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import aiohttp
from yarl import URL

from seatrial.ingress.pod.config import ProberConfig, Replica
from seatrial.ingress.pod.prober.backend_monitor import BackendMonitor
from seatrial.ingress.pod.prober.http_request import (
    ANY_CERTIFICATE,
    REQUEST_SECONDS,
    RESET,
    SERVED,
    connect,
    exchange,
    is_distorted,
)
from seatrial.ingress.pod.prober.traffic import count_request
from seatrial.ingress.pod.records import TIMEOUT, TrafficCounts, bucket_ms, ms
from seatrial.ingress.pod.routes import STEADY, token
from seatrial.runtime.stalls import Stalls

# Each connection is used this often. Otherwise a proxy's idle timeout would be blamed on a reload.
_PING_SECONDS = 1
_SILENCE_SECONDS = 30
# A proxy that closes a connection this soon after a request was sent had not taken the request.
_CROSSING_SECONDS = 1


class HeldConnections:
    def __init__(
        self,
        config: ProberConfig,
        stalls: Stalls,
        backend: BackendMonitor,
        add_counts: Callable[[TrafficCounts], None],
    ) -> None:
        self._backend = backend
        self._config, self._stalls, self._add_counts = config, stalls, add_counts
        self._first_change: dict[int, float | None] = {}
        """For each open connection, the time of the first route change since it was opened."""
        self._changing = False

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Mark a block that changes routes. It also applies to connections opened during it."""
        now, self._changing = time.monotonic(), True
        self._first_change = {number: at or now for number, at in self._first_change.items()}
        try:
            yield
        finally:
            self._changing = False

    async def run(self) -> None:
        """Hold the connections until cancelled, and reopen each one that closes."""
        connector = aiohttp.TCPConnector(limit=0, ssl=ANY_CERTIFICATE)
        async with aiohttp.ClientSession(connector=connector) as http, asyncio.TaskGroup() as tasks:
            for number in range(self._config.held_connections):
                tasks.create_task(self._keep_holding(http, number))

    async def _keep_holding(self, http: aiohttp.ClientSession, number: int) -> None:
        replica = self._config.replicas[number // 2 % len(self._config.replicas)]
        while True:
            # Ignore a failure to connect: the background traffic already counts those.
            with suppress(OSError, aiohttp.ClientError):
                if number % 2:
                    await self._hold_keep_alive(number, replica)
                else:
                    await self._hold_websocket(http, number, replica)
            self._first_change.pop(number, None)
            await asyncio.sleep(_PING_SECONDS)

    async def _hold_websocket(
        self, http: aiohttp.ClientSession, number: int, replica: Replica
    ) -> None:
        routes = self._config.routes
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
                while await _answers_ping(socket, token(routes.key, path)):
                    if changed := self._first_change[number]:
                        self._add_counts(
                            TrafficCounts(held_after_change_ms=ms(time.monotonic() - changed))
                        )
            self._drop(number, "WebSocket")

    async def _hold_keep_alive(self, number: int, replica: Replica) -> None:
        async with asyncio.timeout(REQUEST_SECONDS):
            reader, writer = await connect(self._config.routes, replica, STEADY)
        with closing(writer):
            self._note_opened(number)
            was_idle = False
            while not reader.at_eof() and not reader.exception():
                sent, answer = time.monotonic(), TIMEOUT
                with suppress(TimeoutError):
                    async with asyncio.timeout(REQUEST_SECONDS):
                        answer = await exchange(
                            self._config.routes, STEADY, (reader, writer), "keep-alive"
                        )
                waited = time.monotonic() - sent - self._stalls.lost_since(sent)
                if answer == RESET and was_idle and waited < _CROSSING_SECONDS:
                    # The proxy closed an idle connection just as the request left. HTTP allows
                    # that, and real clients send the request again.
                    break
                self._count_keep_alive(number, replica, answer, sent)
                if answer != SERVED:
                    return
                was_idle = True
                await asyncio.sleep(_PING_SECONDS)
            self._add_counts(TrafficCounts(idle_closes=1))

    def _count_keep_alive(self, number: int, replica: Replica, answer: str, sent: float) -> None:
        if self._backend.excuses(answer, sent):
            self._add_counts(TrafficCounts(excused=1))
        elif answer not in (RESET, TIMEOUT):
            self._add_counts(count_request(replica, answer, sent))
        elif answer == RESET or not is_distorted(self._stalls, sent, REQUEST_SECONDS):
            self._drop(number, "KeepAlive")

    def _note_opened(self, number: int) -> None:
        self._first_change[number] = time.monotonic() if self._changing else None

    def _drop(self, number: int, kind: str) -> None:
        changed = self._first_change[number]
        after = {bucket_ms(time.monotonic() - changed): 1} if changed else {}
        self._add_counts(TrafficCounts(dropped={kind: 1}, dropped_after_ms=after))


async def _answers_ping(socket: aiohttp.ClientWebSocketResponse, expected: str) -> bool:
    """Send one message. Return whether the socket answers, and stays open until the next is due."""
    await socket.send_str("beat")
    if (await socket.receive(_SILENCE_SECONDS)).data != expected:
        return False
    try:
        await socket.receive(_PING_SECONDS)
    except TimeoutError:
        return True
    return False
