"""The HTTP server that all routes of a scale test point at.

It answers each path with a token that only it and the prober can compute. The token proves to the
prober that the ingress controller really forwarded the request.
"""

import asyncio
import sys
from functools import partial

from aiohttp import web

from seatrial.ingress.pod.routes import BACKEND_PORT, UPDATED_PORT, token
from seatrial.inpod import exit_on_sigterm


async def answer(key: str, port: int, request: web.BaseRequest) -> web.StreamResponse:
    """Reply with the path's token. On a WebSocket, reply with it to every message."""
    text = token(key, request.path, port)
    if "Upgrade" not in request.headers:
        return web.Response(text=text, headers={"Cache-Control": "no-store"})
    socket = web.WebSocketResponse(compress=False)
    await socket.prepare(request)
    async for _ in socket:
        await socket.send_str(text)
    return socket


async def serve(key: str) -> None:
    # The startup probe checks BACKEND_PORT, so that port is opened last.
    for port in (UPDATED_PORT, BACKEND_PORT):
        handler = web.Server(partial(answer, key, port), access_log=None)
        server = await asyncio.get_running_loop().create_server(handler, port=port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    exit_on_sigterm()
    asyncio.run(serve(sys.argv[1]))
