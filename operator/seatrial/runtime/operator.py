"""The operator's process: it serves health and metrics, takes the Lease, and then runs kopf."""

import asyncio
import logging
import os
import signal
import socket
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from seatrial.kube.client import connect
from seatrial.kube.login import Login
from seatrial.runtime import health
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import Controller
from seatrial.runtime.crds import Crds
from seatrial.runtime.deep_json import limit_json_depth
from seatrial.runtime.gc_tuning import tune_garbage_collector
from seatrial.runtime.grant_cleanup import clean_up_grants
from seatrial.runtime.kopf_setup import run_kopf
from seatrial.runtime.lease import Lease
from seatrial.runtime.metrics import LEADER
from seatrial.runtime.retries import retry_forever
from seatrial.runtime.tasks import background, first_of

log = logging.getLogger(__name__)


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
    limit_json_depth()
    tune_garbage_collector()
    login = Login(options.kubeconfig, options.context)
    # The Lease has a connection pool of its own, so that no amount of work delays a renewal.
    async with connect(login) as lease_client:
        identity = f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}"
        lease = Lease(lease_client, options.namespace, identity)
        crds = Crds(lease_client, controllers)

        def why_not_ready() -> str | None:
            return crds.problem() if lease.reachable else "cannot read the Lease"

        async with (
            connect(login, may_write=lease.is_held) as client,
            health.serving(options.host, options.port, why_not_ready),
        ):
            await crds.check()  # A broken install should fail now, not when this replica leads.
            cluster = Cluster(client, options.namespace, options.image, options.pull_secrets)
            async with (
                background(crds.monitor()),
                background(_stop_signal()) as stopping,
                background(_lead(lease, crds, controllers, cluster, login)) as leading,
            ):
                await first_of(stopping, leading)


async def _stop_signal() -> None:
    """Return on SIGINT or SIGTERM, until kopf starts and takes these signals over."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await stop.wait()


async def _lead(
    lease: Lease, crds: Crds, controllers: Sequence[Controller], cluster: Cluster, login: Login
) -> None:
    log.info("Waiting for the Lease")
    await lease.acquire()
    try:
        async with background(_renew_or_exit(lease)):
            await crds.check()  # A standby may have waited for days since the last check.
            await crds.release_terminating(cluster)
            async with (
                background(_delete_orphans(controllers, cluster)),
                background(retry_forever(partial(clean_up_grants, cluster), "Cleaning up grants")),
            ):
                await run_kopf(controllers, cluster, login)
    finally:
        await lease.release()


async def _delete_orphans(controllers: Sequence[Controller], cluster: Cluster) -> None:
    for controller in controllers:
        delete = partial(controller.delete_orphans, cluster)
        await retry_forever(delete, f"Cleaning up after deleted {controller.kind.plural}")


async def _renew_or_exit(lease: Lease) -> None:
    log.info("Leading")
    LEADER.set(1)
    try:
        await lease.keep()
    except Exception:
        log.exception("The renewals of the Lease have stopped")
    # Exit at once, because an orderly shutdown would go on writing while another replica leads.
    log.critical("Lost the Lease")
    os._exit(1)
