"""The health and metrics endpoints."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import hdrs, web
from prometheus_client import REGISTRY
from prometheus_client.exposition import choose_encoder

from seatrial.runtime.metrics import TASKS


@asynccontextmanager
async def serving(host: str | None, port: int, ready: Callable[[], bool]) -> AsyncIterator[None]:
    """Serve /healthz (the event loop turns), /readyz and /metrics."""
    one_scrape = asyncio.Lock()

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if ready():
            return web.Response(text="ok\n")
        return web.Response(status=503, text="cannot read the Lease\n")

    async def metrics(request: web.Request) -> web.Response:
        TASKS.set(len(asyncio.all_tasks()))
        # The library's own handler would stall the loop, and with it the stamps of measurements.
        encode, content_type = choose_encoder(request.headers.get(hdrs.ACCEPT, ""))
        async with one_scrape:
            page = await asyncio.to_thread(encode, REGISTRY)
        response = web.Response(body=page, headers={hdrs.CONTENT_TYPE: content_type})
        response.enable_compression()
        return response

    app = web.Application()
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
    app.router.add_get("/metrics", metrics)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield
    finally:
        await runner.cleanup()
