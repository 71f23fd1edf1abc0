"""The HTTP server in the pods that a scale test replaces in its rollouts.

It has two ports, which differ once the pod terminates. CLOSING_PORT closes after the preStop delay,
as an application does, so it shows which requests a rollout loses. BACKEND_PORT answers for as long
as requests come, so it shows how long the ingress controller still sends them, even if the
controller hides failed ones by retrying.
"""

import asyncio
import signal
import sys
import time

from aiohttp import web

from seatrial.ingress.pod.backend import answer
from seatrial.ingress.pod.routes import BACKEND_PORT, CLOSING, CLOSING_PORT, ROLLING, UPDATED_PORT
from seatrial.runtime.tasks import background

_IDLE_SECONDS = 3


class RollingBackend:
    def __init__(self, key: str, generation: int, pre_stop: float) -> None:
        self._key, self._pre_stop = key, pre_stop
        # Successive pods answer with different tokens, so that the prober can tell them apart.
        self._token_port = UPDATED_PORT if generation % 2 else BACKEND_PORT
        self._last_request = -float(_IDLE_SECONDS)
        self.terminating = asyncio.Event()

    async def serve(self) -> None:
        """Return once the pod is terminating and gets no more requests."""
        loop = asyncio.get_running_loop()
        closing, lasting = (web.Server(self._answer, access_log=None) for _ in range(2))
        listener = await loop.create_server(closing, port=CLOSING_PORT, backlog=1024)
        # The startup probe checks BACKEND_PORT, so that port is opened last.
        await loop.create_server(lasting, port=BACKEND_PORT, backlog=1024)
        await self.terminating.wait()
        async with background(self._close_after_delay(listener, closing)):
            while (left := self._last_request + _IDLE_SECONDS - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(left)

    async def _close_after_delay(self, listener: asyncio.Server, handler: web.Server) -> None:
        await asyncio.sleep(self._pre_stop)
        listener.close()
        handler.pre_shutdown()
        await handler.shutdown(_IDLE_SECONDS)

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        # A health check must not keep the pod alive.
        if request.path.startswith((f"/{ROLLING}/", f"/{CLOSING}/")):
            self._last_request = time.monotonic()
        response = await answer(self._key, self._token_port, request)
        if self.terminating.is_set():
            # A proxy that connects through the Service's cluster IP would keep this connection, and
            # so this pod, for good.
            response.force_close()
        return response


async def main(key: str, generation: str, pre_stop: str) -> None:
    backend = RollingBackend(key, int(generation), float(pre_stop))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, backend.terminating.set)
    await backend.serve()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
