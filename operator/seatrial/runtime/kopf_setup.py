"""Runs kopf, the operator framework, with Seatrial's login, handlers and settings."""

import asyncio
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import aiohttp
import kopf

from seatrial.kube.errors import Unavailable
from seatrial.kube.login import CONNECT_SECONDS, Login
from seatrial.kube.replies import parse_reply
from seatrial.kube.session import open_session
from seatrial.kube.transport import JSON
from seatrial.model.base import FINALIZER, GROUP
from seatrial.runtime import handlers
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import Controller
from seatrial.runtime.retries import backoff


async def run_kopf(controllers: Sequence[Controller], cluster: Cluster, login: Login) -> None:
    registry = kopf.OperatorRegistry()
    for controller in controllers:
        handlers.register(registry, cluster, controller)
    logins = itertools.count()

    @kopf.on.login(registry=registry)
    async def log_in(**_: Any) -> kopf.AiohttpSession:
        # After a 401 kopf closes its session and asks for another, with no pause of its own.
        if next(logins):
            await asyncio.sleep(1)
        return kopf.AiohttpSession(server=login.address, aiohttp_session=kopf_session(login))

    await kopf.operator(
        registry=registry,
        settings=_settings(),
        clusterwide=True,
        standalone=True,
        # Only peering uses it, but kopf's default asks for a user name, which a container lacks.
        identity="seatrial",  # type: ignore[arg-type]
    )


def kopf_session(login: Login) -> aiohttp.ClientSession:
    """A session that reports a wrong reply as a connection error, which kopf retries.

    kopf would stop the operator over a 200 that is not JSON, and read `{}` as an empty list.
    """

    async def check_reply(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        response = await send(request)
        if not response.ok:
            return response
        try:
            if response.content_type != JSON:
                raise Unavailable(f"the server answers with {response.content_type}, not JSON")
            if "watch" not in request.url.query or response.content_length is not None:
                path = login.api_path(request.url.raw_path)
                parse_reply(request.method, path, await response.read())
        except (Unavailable, aiohttp.ClientPayloadError) as problem:
            response.close()
            raise aiohttp.ClientConnectionError(str(problem)) from None
        return response

    return open_session(login, check_reply)


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.persistence.finalizer = FINALIZER
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.persistence.progress_storage = _NoProgress(prefix=GROUP)
    settings.scanning.disabled = True  # it would need to watch all CRDs and namespaces
    settings.posting.enabled = False
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    settings.networking.connect_timeout = CONNECT_SECONDS
    settings.networking.request_timeout = 60
    settings.networking.error_backoffs = _EndlessBackoffs()
    settings.background.instant_exit_timeout = handlers.STOP_SECONDS
    return settings


class _EndlessBackoffs:
    """Makes kopf retry for ever. If it gave up, a resource could stay without its finalizer."""

    def __iter__(self) -> Iterator[float]:
        return map(backoff, itertools.count(1))


class _NoDiffBase(kopf.DiffBaseStorage):
    """Stops kopf from copying each spec into an annotation, where a large one would not fit.

    The copy serves only create and update handlers, which Seatrial does not have.
    """

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}  # the default makes a deep copy, twice for each event

    def fetch(self, *, body: kopf.Body) -> kopf.BodyEssence:
        return {}

    def store(self, *, body: kopf.Body, patch: kopf.Patch, essence: kopf.BodyEssence) -> None:
        pass


class _NoProgress(kopf.AnnotationsProgressStorage):
    """Stops kopf from storing its handlers' progress in annotations.

    The delete handler finishes in one call, so it needs none. On a resource whose annotations are
    full, the write would fail and block the deletion.
    """

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        pass
