"""Leader election with a Lease, so that only one replica of the operator acts.

The Kubernetes client's own elector never releases the Lease and puts no timeout on a renewal, and
kopf's peering is not a lock. As in client-go, no replica trusts another's clock: a Lease has
expired when it has stayed unchanged for its duration.
"""

import asyncio
import logging
import math
import time
from contextlib import suppress
from datetime import UTC, datetime

from seatrial.kube.client import Client
from seatrial.kube.errors import Conflict, Denied, KubeError, NotFound
from seatrial.kube.resources import LEASES
from seatrial.model.base import Json

log = logging.getLogger(__name__)

NAME = "seatrial"
_DURATION_SECONDS = 15
_RENEW_DEADLINE_SECONDS = 10  # The holder gives up well before another replica may take over.
_PERIOD_SECONDS = 2
_TRY_SECONDS = 4  # If a connection goes silent, there is still time for a second request.


class Lease:
    def __init__(self, client: Client, namespace: str, identity: str) -> None:
        self.reachable = False
        """Whether this replica has been able to read the Lease. It is not ready until then."""
        self._client = client
        self._namespace = namespace
        self._identity = identity
        self._seen_version: str | None = None
        self._seen_at = 0.0
        self._held: Json | None = None
        self._renewed_at = -math.inf

    async def acquire(self) -> None:
        """Look at the Lease every few seconds, and return once this replica holds it."""
        while True:
            try:
                async with asyncio.timeout(_RENEW_DEADLINE_SECONDS):
                    if await self._try_to_hold():
                        return
            except (Denied, NotFound):
                raise  # The install is wrong, and waiting will not fix it.
            except (KubeError, TimeoutError) as problem:
                log.warning("Cannot read the Lease: %s", str(problem) or "no answer")
            await asyncio.sleep(_PERIOD_SECONDS)

    def is_held(self) -> bool:
        """This goes by the clock, so it is right even just after the process was frozen."""
        return self._seconds_left() > 0

    async def keep(self) -> None:
        """Renew the Lease, and return when it is lost."""
        while self.is_held():
            due = self._renewed_at + _PERIOD_SECONDS - time.monotonic()
            await asyncio.sleep(max(due, _PERIOD_SECONDS / 10))
            try:
                async with asyncio.timeout(min(_TRY_SECONDS, self._seconds_left())):
                    if not self.is_held() or not await self._try_to_hold():
                        return
            except (KubeError, TimeoutError) as problem:
                log.warning("Cannot renew the Lease: %s", str(problem) or "no answer")

    async def release(self) -> None:
        """Let a standby take over at once. If this fails the Lease expires by itself."""
        with suppress(KubeError, TimeoutError):
            async with asyncio.timeout(_PERIOD_SECONDS):
                lease = await self._client.get(LEASES, self._namespace, NAME)
                if lease and lease["spec"].pop("holderIdentity", None) == self._identity:
                    await self._client.update(LEASES, lease)

    def _seconds_left(self) -> float:
        return self._renewed_at + _RENEW_DEADLINE_SECONDS - time.monotonic()

    async def _try_to_hold(self) -> bool:
        began = time.monotonic()
        lease = self._held or await self._client.get(LEASES, self._namespace, NAME)
        self._held = None
        self.reachable = True
        if lease and self._belongs_to_another(lease):
            return False
        spec = self._claim(lease["spec"] if lease else {})
        try:
            if lease:
                self._held = await self._client.update(LEASES, {**lease, "spec": spec})
            else:
                fresh = {"metadata": {"name": NAME}, "spec": spec}
                self._held = await self._client.create(LEASES, self._namespace, fresh)
        except Conflict:  # Another replica wrote, or our own write landed and its reply was lost.
            return await self._try_to_hold()
        self._renewed_at = began
        return True

    def _belongs_to_another(self, lease: Json) -> bool:
        if lease["metadata"]["resourceVersion"] != self._seen_version:
            self._seen_version = lease["metadata"]["resourceVersion"]
            self._seen_at = time.monotonic()
        duration = lease["spec"].get("leaseDurationSeconds", _DURATION_SECONDS)
        expired = time.monotonic() - self._seen_at > duration
        return lease["spec"].get("holderIdentity") not in (None, "", self._identity) and not expired

    def _claim(self, before: Json) -> Json:
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {**before, "renewTime": stamp, "leaseDurationSeconds": _DURATION_SECONDS}
        if before.get("holderIdentity") != self._identity:
            transitions = before.get("leaseTransitions", -1) + 1
            spec.update(
                holderIdentity=self._identity, acquireTime=stamp, leaseTransitions=transitions
            )
        return spec
