"""Stops the prober when its test is deleted or suspended, or when the operator stops supervising.

The prober puts load on a live controller, and only the operator can see that controller's replicas
restart or its nodes run short. So the prober must not rely on the operator to stop it. It watches
its own IngressScaleTest, in whose status the operator writes a heartbeat. Under `seatrial check`
it watches the run's ConfigMap instead, which has the heartbeat in its data.
"""

import asyncio

from seatrial.ingress.pod.config import ScaleTestReference
from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.watch import Watch, is_set_within
from seatrial.ingress.pod.records import ProberStopped, StopReason
from seatrial.ingress.pod.routes import Manifest

_HEARTBEAT_TIMEOUT_SECONDS = 30


class SupervisionCheck:
    def __init__(self, api: Api, test: ScaleTestReference) -> None:
        self.confirmed = asyncio.Event()
        """Set once the test has been seen, neither deleted nor suspended. Write nothing before."""
        self._uid = test.uid
        self._watch = Watch(api, test.collection, test.selectors, self._on_event)
        self._last_heartbeat: str | None = None
        self._new_heartbeat = asyncio.Event()

    async def run(self) -> None:
        """Run until cancelled. Raise an ExceptionGroup when the prober must stop."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch.run())
            while await is_set_within(_HEARTBEAT_TIMEOUT_SECONDS, self._new_heartbeat):
                self._new_heartbeat.clear()
            raise self._watch.error or ProberStopped(
                StopReason.INTERRUPTED,
                "The prober stopped because it saw no heartbeat from the operator for"
                f" {_HEARTBEAT_TIMEOUT_SECONDS} s.",
            )

    def _on_event(self, event: str, test: Manifest) -> None:
        metadata = test["metadata"]
        if event == "DELETED" or "deletionTimestamp" in metadata or metadata["uid"] != self._uid:
            raise ProberStopped(
                StopReason.INTERRUPTED, "The prober stopped because the test was deleted."
            )
        if test.get("spec", {}).get("suspend"):
            raise ProberStopped(
                StopReason.INTERRUPTED, "The prober stopped because the test was suspended."
            )
        self.confirmed.set()
        # Only a change of the timestamp counts, because the operator's clock may differ from ours.
        heartbeat = (test.get("status") or test.get("data") or {}).get("heartbeatAt")
        if heartbeat != self._last_heartbeat:
            self._last_heartbeat = heartbeat
            self._new_heartbeat.set()
