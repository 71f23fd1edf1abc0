"""An HTTPS proxy between an operator and the lab's API server, which injects faults."""

import asyncio
import json
import ssl
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import aiohttp
import yaml
from aiohttp import web
from yarl import URL

_PASSED_ON = ("Accept", "Authorization", "Content-Type", "Impersonate-User", "User-Agent")


class FaultProxy:
    """A test sets the attributes from its own thread. `done` counts the faults injected so far."""

    def __init__(self, lab, random):
        self.failing = 0
        """The share of requests that get a 429 or a 500, and never reach the server."""
        self.losing = 0
        """The share of writes that land, and whose reply is lost."""
        self.on_reply = lambda: None
        """Called after the server has answered, and before the operator gets that answer."""
        self.done = Counter()
        self.url = None
        self._pki, self._random = lab.folder / "pki", random
        self._server = yaml.safe_load(lab.kubeconfig.read_text())["clusters"][0]["cluster"][
            "server"
        ]
        self._connections, self._silenced, self._watches = set(), set(), {}
        self._holding_watches = False
        self._loop = asyncio.new_event_loop()

    @contextmanager
    def running(self):
        ready, stop = threading.Event(), asyncio.Event()
        serving = self._serve(ready, stop)
        thread = threading.Thread(target=self._loop.run_until_complete, args=(serving,))
        thread.start()
        try:
            assert ready.wait(30)
            yield self
        finally:
            self._loop.call_soon_threadsafe(stop.set)
            thread.join()
            self._loop.close()

    def silence(self):
        """Every connection that is open stays open, and never carries another byte."""
        self._loop.call_soon_threadsafe(lambda: self._silenced.update(self._connections))

    def silence_watches(self, plural):
        """Like `silence`, but only for the open watches of that resource."""
        watches = dict(self._watches)
        self._silenced.update(each for each in watches if watches[each].endswith(f"/{plural}"))

    @contextmanager
    def holding_watches(self):
        """Every watch breaks, and none resumes until the block ends."""
        self._holding_watches = True
        self._loop.call_soon_threadsafe(lambda: [each.abort() for each in list(self._watches)])
        try:
            yield
        finally:
            self._holding_watches = False

    async def _serve(self, ready, stop):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(self._pki / "server.crt", self._pki / "server.key")
        trust = ssl.create_default_context(cafile=self._pki / "ca.crt")
        connector = aiohttp.TCPConnector(ssl=trust, limit=0)
        host = urlsplit(self._server).hostname
        runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1
        )
        async with aiohttp.ClientSession(
            connector=connector, timeout=aiohttp.ClientTimeout()
        ) as self._session:
            await runner.setup()
            await web.TCPSite(runner, host, 0, ssl_context=tls).start()
            self.url = f"https://{host}:{runner.addresses[0][1]}"
            ready.set()
            await stop.wait()
            await runner.cleanup()

    async def _handle(self, request):
        connection, is_watch = request.transport, request.query.get("watch") == "true"
        self._connections.add(connection)
        await self._unless_silenced(connection)
        if self._random.random() < self.failing:
            return self._failure(self._random.choice([429, 500]))
        while is_watch and self._holding_watches:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        if is_watch:
            self._watches[connection] = request.path
        try:
            with suppress(aiohttp.ClientError, ConnectionError):
                if response := await self._relay(request, connection):
                    return response
        finally:
            self._watches.pop(connection, None)
        connection.abort()
        return web.Response()

    async def _relay(self, request, connection):
        """Pass the request on, and stream the reply back.

        Returns None if the reply is to be lost.
        """
        async with self._session.request(
            request.method,
            URL(self._server + request.raw_path, encoded=True),
            headers={name: request.headers[name] for name in _PASSED_ON if name in request.headers},
            data=await request.content.read() or None,
        ) as reply:
            self.done[reply.status] += reply.status == 401
            if "/leases" not in request.path:
                self.on_reply()
            if request.method != "GET" and reply.ok and self._random.random() < self.losing:
                self.done["lost"] += 1
                return None
            kept = {name: reply.headers.get(name) for name in ("Content-Type", "Retry-After")}
            response = web.StreamResponse(
                status=reply.status, headers={name: it for name, it in kept.items() if it}
            )
            await self._unless_silenced(connection)
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                self.done[410] += b'"code":410' in chunk
                await self._unless_silenced(connection)
                await response.write(chunk)
            await self._unless_silenced(connection)
            return response

    async def _unless_silenced(self, connection):
        if connection in self._silenced:
            self.done["silenced"] += 1
            await asyncio.Event().wait()  # until the operator hangs up

    def _failure(self, code):
        self.done[code] += 1
        status = {"kind": "Status", "code": code, "message": "injected fault"}
        headers = {"Retry-After": "1"} if code == 429 else {}
        return web.json_response(text=json.dumps(status), status=code, headers=headers)
