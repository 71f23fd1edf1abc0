"""Reads a resource's stored status, and is the only code that writes it."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from typing import Any, Generic

from pydantic import ValidationError

from seatrial.kube.client import Client
from seatrial.kube.errors import NotFound
from seatrial.kube.objects import name_of
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.kind import Kind, StatusT
from seatrial.model.status import Status
from seatrial.model.trial import RETRYING
from seatrial.runtime.events import post_event, reference_to
from seatrial.runtime.gauges import Exporter, Sampler
from seatrial.runtime.metrics import forget_series
from seatrial.runtime.retries import retry_forever

log = logging.getLogger(__name__)

_PROGRESS_SECONDS = 1
_DEBOUNCE_SECONDS = 0.25  # Progress often changes again at once, and then one write is enough.
_COMMON_FIELDS = {field.alias for field in Status.model_fields.values()}


class StatusWriter(Generic[StatusT]):
    """Change `status` in place, then call `write` or `write_soon`.

    Each write also updates the resource's metrics, and a change of phase posts an Event.
    """

    def __init__(
        self, client: Client, kind: Kind[Any, StatusT], body: Json, samples: Sampler
    ) -> None:
        self.read_error: ValidationError | None = None
        self._unreadable: Json = {}
        """Fields that are written back unchanged, for the later release that can read them."""
        self.status = self._read(kind.status, body.get("status") or {})
        self.version: str = body["metadata"]["resourceVersion"]
        """The latest resource version that is known. A stale one costs two more requests."""
        self._client = client
        self._resource = Resource.of(kind)
        self._reference = reference_to(body)
        self._labels = (kind.name, body["metadata"].get("namespace", ""), name_of(body))
        self._written = json.dumps(self.status.to_json())  # Text takes less memory than a dict.
        self._written_at = 0.0
        self._announced = _phase_and_reason(self.status)
        self._exporter = Exporter(self._labels, samples, self.status)
        self._lock = asyncio.Lock()
        self._dirty = asyncio.Event()

    @property
    def is_in_doubt(self) -> bool:
        """Whether the stored status is unknown, because the last write failed or is in flight."""
        return not self._written

    async def write(self) -> None:
        """Store the status before returning. A write that would change nothing is skipped."""
        async with self._lock:
            if stored := await self._store():
                self._written_at = time.monotonic()
                await self._announce(stored)

    async def write_without_event(self) -> None:
        """Like `write`, but it posts no Event and does not delay the next `write_soon`."""
        async with self._lock:
            await self._store()

    def write_soon(self) -> None:
        """Have `run` store the status within about a second, and at most once a second."""
        self._dirty.set()

    async def run(self) -> None:
        """Carry out `write_soon`, and export the stored status as metrics, until cancelled."""
        self._exporter.start()
        try:
            while True:
                await self._dirty.wait()
                await asyncio.sleep(_DEBOUNCE_SECONDS)
                await asyncio.sleep(self._written_at + _PROGRESS_SECONDS - time.monotonic())
                self._dirty.clear()
                await retry_forever(self._write_unless_deleted, "Writing the status")
        finally:
            self._exporter.stop()
            forget_series(*self._labels)

    def _read(self, model: type[StatusT], stored: Json) -> StatusT:
        """Leave out the fields that this release cannot read, as it may not after a rollback."""
        try:
            return model.model_validate(stored)
        except ValidationError as problem:
            self.read_error = problem
            fields = {str(error["loc"][0]) for error in problem.errors()}
        self._unreadable = {name: stored[name] for name in fields - _COMMON_FIELDS}
        return model.model_validate({name: stored[name] for name in stored.keys() - fields})

    async def _write_unless_deleted(self) -> None:
        with suppress(NotFound):
            await self.write()

    async def _store(self) -> Status | None:
        """Return the status that was stored, or None if the cluster already had it."""
        # Validating again shortens any text that was assigned after the model was built.
        stored = self.status.model_validate(self.status.to_json())
        document = stored.to_json() | self._unreadable
        if (text := json.dumps(document)) == self._written:
            return None
        self._written = ""
        await self._send(document)
        self._written = text
        self._exporter.update(stored)
        return stored

    async def _send(self, document: Json) -> None:
        known = {"metadata": {**self._reference, "resourceVersion": self.version}}
        self.version = await self._client.replace_status(self._resource, known, document)

    async def _announce(self, stored: Status) -> None:
        if (latest := _phase_and_reason(stored)) == self._announced:
            return
        phase, reason = self._announced = latest
        summary = stored.summary or ""
        log.info("%s %s/%s is %s: %s", *self._labels, phase, summary)
        await post_event(
            self._client, self._reference, reason or str(phase), summary, warning=bool(reason)
        )


def _phase_and_reason(status: Status) -> tuple[str | None, str | None]:
    """There is a reason only if the resource is stalled, or waits to retry an inconclusive run."""
    stalled, finished = status.condition("Stalled"), status.condition("Finished")
    if finished and finished.reason == RETRYING:
        return status.phase, RETRYING
    # A repeat run keeps the Stalled condition of the last verdict, which has had its Event.
    current = stalled is not None and finished is not None and stalled.reason == finished.reason
    return status.phase, stalled.reason if stalled and current else None
