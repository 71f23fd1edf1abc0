"""How kopf is set up: its login and its settings."""

import asyncio
import itertools
import ssl
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.request import getproxies

import kopf

from seatrial.kube.login import Login
from seatrial.kube.transport import CONNECT_SECONDS
from seatrial.model.base import FINALIZER, GROUP
from seatrial.runtime import handlers
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import Controller
from seatrial.runtime.retries import backoff

_LOGIN_LIFETIME = timedelta(minutes=10)


async def run_kopf(controllers: Sequence[Controller], cluster: Cluster, login: Login) -> None:
    registry = kopf.OperatorRegistry()
    for controller in controllers:
        handlers.register(registry, cluster, controller)
    expiration = datetime.now(UTC)

    @kopf.on.login(registry=registry)
    async def log_in(**_: Any) -> kopf.ConnectionInfo:
        nonlocal expiration
        if datetime.now(UTC) < expiration:  # so the token was rejected, and kopf would not pause
            await asyncio.sleep(1)
            await login.rejected()
        # kopf copies the token once, so have it come back for the renewed one.
        expiration = datetime.now(UTC) + _LOGIN_LIFETIME
        return _Connection(
            server=login.host,
            ca_path=login.ssl_ca_cert,
            insecure=not login.verify_ssl,
            token=await login.token(),
            certificate_path=login.cert_file,
            private_key_path=login.key_file,
            proxy_url=login.proxy,
            trust_env=bool(getproxies()),  # as in `kube.login`
            expiration=expiration,
        )

    await kopf.operator(
        registry=registry,
        settings=_settings(),
        clusterwide=True,
        standalone=True,
        # Only peering uses it, but kopf's default asks for a user name, which a container lacks.
        identity="seatrial",  # type: ignore[arg-type]
    )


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
    """Once its retries ran out, kopf would leave a resource without its finalizer for good."""

    def __iter__(self) -> Iterator[float]:
        return map(backoff, itertools.count(1))


class _NoDiffBase(kopf.DiffBaseStorage):
    """Tells kopf that nothing ever changes, so that it keeps no copy of a spec."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}  # the default makes a deep copy, twice for each event

    def fetch(self, *, body: kopf.Body) -> kopf.BodyEssence:
        return {}

    def store(self, *, body: kopf.Body, patch: kopf.Patch, essence: kopf.BodyEssence) -> None:
        pass


class _NoProgress(kopf.AnnotationsProgressStorage):
    """Our finalizer ends in one call, and a resource may have no room for a note of that."""

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        pass


class _Connection(kopf.ConnectionInfo):
    def as_ssl_context(self) -> ssl.SSLContext:
        context = super().as_ssl_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as in `kube.login`
        return context
