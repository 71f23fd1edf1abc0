"""The one writer of a resource's status, which also announces each change of phase."""

import asyncio
import json
import logging
import time
from typing import Any

from seatrial.kube.client import Client
from seatrial.kube.errors import KubeError
from seatrial.kube.objects import name_of
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.kind import Kind
from seatrial.model.status import Status
from seatrial.model.trial import RETRYING
from seatrial.runtime.events import post_event, reference_to
from seatrial.runtime.gauges import Exporter, Sampler
from seatrial.runtime.metrics import forget_series

log = logging.getLogger(__name__)

_PROGRESS_SECONDS = 1
_SETTLE_SECONDS = 0.25  # progress that is overtaken this soon would only delay the next write


class StatusWriter:
    """Change `status` in place, then call `now` or `soon`."""

    def __init__(
        self, client: Client, kind: Kind[Any, Any], body: Json, status: Status, samples: Sampler
    ) -> None:
        self._client = client
        self._resource = Resource.of(kind)
        self._reference = reference_to(body)
        self.version: str = body["metadata"]["resourceVersion"]
        """The latest that is known of the resource. A wrong one costs two more requests."""
        self._labels = (kind.name, body["metadata"].get("namespace", ""), name_of(body))
        self._status = status
        self._written = json.dumps(status.to_json())  # as text, which takes less memory
        self._written_at = 0.0
        self._announced = _headline(status)
        self._exporter = Exporter(self._labels, samples, status)
        self._lock = asyncio.Lock()
        self._dirty = asyncio.Event()

    @property
    def is_in_doubt(self) -> bool:
        """Whether the last write has failed, or has had no reply yet."""
        return not self._written

    async def write(self) -> None:
        """The status is stored when this returns. A write that changes nothing is skipped."""
        async with self._lock:
            if stored := await self._store():
                self._written_at = time.monotonic()
                await self._announce(stored)

    async def write_without_event(self) -> None:
        """Like `now`, for what is no news: it posts no Event, and delays no `soon`."""
        async with self._lock:
            await self._store()

    def write_soon(self) -> None:
        """Write in about a second or less, and at most once a second."""
        self._dirty.set()

    async def serve(self) -> None:
        """Carry out `soon`, and export the stored status as metrics, until cancelled."""
        self._exporter.start()
        try:
            while True:
                await self._dirty.wait()
                await asyncio.sleep(_SETTLE_SECONDS)
                await asyncio.sleep(self._written_at + _PROGRESS_SECONDS - time.monotonic())
                self._dirty.clear()
                try:
                    await self.write()
                except KubeError as problem:
                    log.info("Could not write the status of %s %s/%s: %s", *self._labels, problem)
        finally:
            self._exporter.stop()
            forget_series(*self._labels)

    async def _store(self) -> Status | None:
        """What was stored, or None if that was there already."""
        # Validating again cuts texts that were assigned after the model was built.
        stored = self._status.model_validate(self._status.to_json())
        document = stored.to_json()
        if (text := json.dumps(document)) == self._written:
            return None
        self._written = ""  # until the reply comes, we do not know what is stored
        known = {"metadata": {**self._reference, "resourceVersion": self.version}}
        self.version = await self._client.replace_status(self._resource, known, document)
        self._written = text
        self._exporter.update(stored)
        return stored

    async def _announce(self, stored: Status) -> None:
        if (headline := _headline(stored)) == self._announced:
            return
        phase, reason = self._announced = headline
        summary = stored.summary or ""
        log.info("%s %s/%s is %s: %s", *self._labels, phase, summary)
        await post_event(
            self._client, self._reference, reason or str(phase), summary, warning=bool(reason)
        )


def _headline(status: Status) -> tuple[str | None, str | None]:
    """The phase, and the reason if this phase is stalled or follows an inconclusive try."""
    stalled, finished = status.condition("Stalled"), status.condition("Finished")
    if finished and finished.reason == RETRYING:
        return status.phase, RETRYING
    # A repeat run keeps the last verdict's Stalled, which is no news.
    current = stalled is not None and finished is not None and stalled.reason == finished.reason
    return status.phase, stalled.reason if stalled and current else None
