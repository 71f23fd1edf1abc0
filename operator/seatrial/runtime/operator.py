"""The operator's process: serve health, take the Lease, then run kopf."""

import asyncio
import itertools
import logging
import os
import signal
import socket
import uuid
from asyncio import sslproto
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from seatrial.kube.client import Client, Query, connect
from seatrial.kube.errors import UnknownKind
from seatrial.kube.login import load_login
from seatrial.model.base import API_VERSION
from seatrial.runtime import health
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import Controller
from seatrial.runtime.deep_json import limit_json_depth
from seatrial.runtime.framework import run_kopf
from seatrial.runtime.gc_tuning import tune_garbage_collector
from seatrial.runtime.lease import Lease
from seatrial.runtime.metrics import LEADER
from seatrial.runtime.tasks import background, backoff, first_of

log = logging.getLogger(__name__)

_TLS_BUFFER_BYTES = 32 * 1024


@dataclass(frozen=True)
class Options:
    image: str
    namespace: str
    host: str | None
    port: int
    kubeconfig: Path | None = None
    context: str | None = None
    pull_secrets: Sequence[str] = ()


async def operate(controllers: Sequence[Controller], options: Options) -> None:
    # asyncio gives every TLS connection 256 KiB to read into, and every watch is a connection.
    sslproto.SSLProtocol.max_size = _TLS_BUFFER_BYTES
    limit_json_depth()
    tune_garbage_collector()
    login = await load_login(options.kubeconfig, options.context)
    # The Lease has a connection pool of its own, so that no amount of work delays a renewal.
    async with connect(login) as lease_client:
        identity = f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}"
        lease = Lease(lease_client, options.namespace, identity)
        async with (
            connect(login, may_write=lease.is_held) as client,
            health.serving(options.host, options.port, lambda: lease.reachable),
        ):
            await _require_crds(client, controllers)
            if not await _acquire(lease):
                return
            cluster = Cluster(client, options.namespace, options.image, options.pull_secrets)
            try:
                async with background(_lead(lease)), background(_sweep(controllers, cluster)):
                    await run_kopf(controllers, cluster, login)
            finally:
                await lease.release()


async def _require_crds(client: Client, controllers: Sequence[Controller]) -> None:
    """kopf would ignore a kind that is missing when it starts, and wait for a missing right."""
    for controller in controllers:
        try:
            resource = await client.kinds.find(API_VERSION, controller.kind.name)
            await client.list_all(Query(resource, fields="metadata.name=-", metadata_only=True))
        except UnknownKind as problem:
            raise UnknownKind(f"{problem}. Install Seatrial's CRDs first.") from None


async def _sweep(controllers: Sequence[Controller], cluster: Cluster) -> None:
    for controller in controllers:
        for failures in itertools.count(1):
            try:
                await controller.delete_orphans(cluster)
                break
            except Exception as problem:
                log.warning(
                    "The sweep for %s will be tried again: %r", controller.kind.name, problem
                )
                await asyncio.sleep(backoff(failures))


async def _acquire(lease: Lease) -> bool:
    """False if the process was told to stop first. kopf handles signals from then on."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    log.info("Waiting for the Lease")
    async with background(lease.acquire()) as acquiring, background(stop.wait()) as stopping:
        await first_of(acquiring, stopping)
        if acquiring.done():
            acquiring.result()
    return not stop.is_set()


async def _lead(lease: Lease) -> None:
    log.info("Leading")
    LEADER.set(1)
    with suppress(Exception):  # whatever stops the renewals, the Lease is as good as lost
        await lease.keep()
    # An orderly shutdown would go on writing while another replica leads.
    log.critical("Lost the Lease")
    os._exit(1)
