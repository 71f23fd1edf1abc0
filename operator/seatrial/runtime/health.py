"""The health and metrics endpoints."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import hdrs, web
from prometheus_client import REGISTRY
from prometheus_client.exposition import choose_encoder

from seatrial.runtime.metrics import TASKS


@asynccontextmanager
async def serving(
    host: str | None, port: int, why_not_ready: Callable[[], str | None]
) -> AsyncIterator[None]:
    """Serve /healthz, /readyz and /metrics. /healthz shows only that the event loop runs."""
    one_scrape = asyncio.Lock()

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if problem := why_not_ready():
            return web.Response(status=503, text=f"{problem}\n")
        return web.Response(text="ok\n")

    async def metrics(request: web.Request) -> web.Response:
        TASKS.set(len(asyncio.all_tasks()))
        # The library's own handler would block the event loop, and so distort measured times.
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
