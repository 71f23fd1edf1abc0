"""The prober's own small client, with which it acts as the runner."""

import json
import os
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL

from seatrial.kube.errors import Unavailable, error_from

REQUEST_SECONDS = 35  # admission webhooks may take 30

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_WATCH_SECONDS = 60
_TOKEN_SECONDS = 30


class ServerError(Unavailable):
    """A 5xx, as from a webhook that timed out."""


@dataclass(frozen=True)
class Api:
    session: aiohttp.ClientSession
    bearer: Callable[[], str]
    trust: ssl.SSLContext
    """The cluster's CA."""

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.bearer()}", "User-Agent": "seatrial"}

    async def send(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        headers = self.headers
        if method == "PATCH":
            headers["Content-Type"] = "application/merge-patch+json"
        async with self._open(method, path, json=body, headers=headers) as response:
            reply: dict[str, Any] = json.loads(await response.read())
            return reply

    async def watch(self, path: str, selector: str) -> AsyncIterator[dict[str, Any]]:
        """Each object as it is, and then at each change, for a while."""
        params = {"watch": "true", "labelSelector": selector, "timeoutSeconds": _WATCH_SECONDS}
        limit = aiohttp.ClientTimeout(total=_WATCH_SECONDS + 10)
        options = {"params": params, "headers": self.headers, "timeout": limit}
        async with self._open("GET", path, read_bufsize=2**20, **options) as response:
            async for line in response.content:
                if (event := json.loads(line))["type"] in ("ADDED", "MODIFIED"):
                    yield event["object"]

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self.session.request(method, path, **options) as response:
                if response.status >= 300:
                    retry_after = response.headers.get("Retry-After", "")
                    problem = error_from(response.status, await response.read(), retry_after)
                    if isinstance(problem, Unavailable) and response.status >= 500:
                        raise ServerError(str(problem), problem.retry_after)
                    raise problem
                yield response
        except (aiohttp.ClientError, OSError) as problem:
            detail = str(problem) or type(problem).__name__
            raise Unavailable(f"no answer from the API server: {detail}") from problem


@lru_cache(maxsize=1)
def _token(_period: float) -> str:
    """Read again in each period, since the kubelet renews it."""
    return (_ACCOUNT / "token").read_text()


@asynccontextmanager
async def in_cluster() -> AsyncIterator[Api]:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    trust = ssl.create_default_context(cafile=_ACCOUNT / "ca.crt")
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as kubectl, for the CAs of older clusters
    async with aiohttp.ClientSession(
        URL.build(scheme="https", host=host, port=port),
        connector=aiohttp.TCPConnector(ssl=trust),
        timeout=aiohttp.ClientTimeout(total=REQUEST_SECONDS),
    ) as session:
        yield Api(session, lambda: _token(time.monotonic() // _TOKEN_SECONDS), trust)
