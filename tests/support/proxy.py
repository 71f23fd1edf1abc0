"""A TCP relay on loopback, in front of the lab's API server, that can break connections."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from seatrial.kube.client import connect
from seatrial.kube.login import Login


class Relay:
    def __init__(self, target):
        self.down = False
        self.drop_next_reply = False
        self.refused = asyncio.Event()
        self._target = target
        self._writers = set()

    def cut(self):
        """Break every connection, and refuse new ones until `down` is cleared."""
        self.down = True
        for writer in self._writers:
            writer.transport.abort()

    async def serve(self, reader, writer):
        if self.down:
            writer.transport.abort()
            self.refused.set()
            return
        far_reader, far_writer = await asyncio.open_connection(
            self._target.hostname, self._target.port
        )
        self._writers |= {writer, far_writer}
        await asyncio.gather(
            self._copy(reader, far_writer), self._copy(far_reader, writer, is_reply=True)
        )

    async def _copy(self, reader, writer, is_reply=False):
        with suppress(OSError):
            while data := await reader.read(65536):
                if is_reply and self.drop_next_reply:
                    self.drop_next_reply = False
                    break
                writer.write(data)
        writer.transport.abort()


@asynccontextmanager
async def relayed_client(lab):
    """An administrator's client, and the relay that its requests pass through."""
    login = Login(lab.kubeconfig)
    relay = Relay(urlsplit(login.address))
    server = await asyncio.start_server(relay.serve, "127.0.0.1", 0)
    login.server_name = urlsplit(login.address).hostname
    login.address = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        async with connect(login) as client:
            yield client, relay
    finally:
        relay.cut()
        server.close()
