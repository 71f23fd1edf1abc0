"""Checks that the operator can serve its four kinds, and lets a Terminating CRD finish."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pydantic import ValidationError

from seatrial.kube.client import Client, Query
from seatrial.kube.errors import UnknownKind
from seatrial.kube.informer import Informer, until
from seatrial.kube.objects import is_deleting
from seatrial.kube.resources import CRDS, Resource
from seatrial.model.base import FINALIZER, Json
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import Controller, ReconcileContext
from seatrial.runtime.retries import retry_forever
from seatrial.runtime.tasks import gather_limited

log = logging.getLogger(__name__)

_AT_ONCE = 8


class Crds:
    """kopf ignores a kind whose CRD is missing or Terminating when it starts, and it retries a
    forbidden watch without end. In each case the operator would look healthy and do nothing.
    """

    def __init__(self, client: Client, controllers: Sequence[Controller]) -> None:
        self._client = client
        self._controllers = controllers
        self._terminating: list[Controller] = []
        self._informers: dict[str, Informer] = {}

    def problem(self) -> str | None:
        """Say why a kind cannot be served. This sends no request."""
        for controller in self._controllers:
            kind, informer = controller.kind.name, self._informers.get(controller.kind.name)
            if controller in self._terminating:
                return f"the CRD of {kind} is being deleted"
            if not informer or not informer.synced or informer.failure:
                return f"cannot watch {kind}: {(informer and informer.failure) or 'not yet listed'}"
        return None

    async def check(self) -> None:
        """Raise if a kind is missing or forbidden, unless a Terminating CRD needs us first."""
        names = [controller.kind.crd_name for controller in self._controllers]
        crds = [await self._client.get(CRDS, None, name) for name in names]
        found = zip(self._controllers, crds, strict=True)
        self._terminating = [controller for controller, crd in found if crd and is_deleting(crd)]
        if not self._terminating:
            for controller in self._controllers:
                try:
                    await self._client.list_all(_no_objects(controller))
                except UnknownKind:
                    kind = controller.kind.name
                    message = f"the cluster has no kind {kind}. Install Seatrial's CRDs first."
                    raise UnknownKind(message) from None

    async def monitor(self) -> None:
        """Keep `problem` current, with one watch for each kind, until cancelled."""

        async def watch(controller: Controller) -> None:
            informer = Informer(self._client, _no_objects(controller))
            self._informers[controller.kind.name] = informer
            await informer.follow()  # It returns only when the API server refuses the watch.
            await until(lambda: None, informer)  # This raises that refusal.

        async def keep_watching(controller: Controller) -> None:
            await retry_forever(partial(watch, controller), f"The watch of {controller.kind.name}")

        await gather_limited(keep_watching, self._controllers, at_once=len(self._controllers))

    async def release_terminating(self, cluster: Cluster) -> None:
        """Remove our finalizer from the resources of each Terminating CRD, and then raise.

        The operator cannot go on without those CRDs. Gates leave their databases in place.
        """
        for controller in self._terminating:
            log.warning("Releasing the CRD %s, which is being deleted", controller.kind.crd_name)
            release = partial(_release_all, cluster, controller)
            await retry_forever(release, f"Releasing {controller.kind.crd_name}")
        if names := ", ".join(controller.kind.crd_name for controller in self._terminating):
            raise UnknownKind(f"somebody deleted these CRDs: {names}. Install them again.")


def _no_objects(controller: Controller) -> Query:
    """A query that needs the kind and the right to read it, but that matches nothing."""
    return Query(Resource.of(controller.kind), fields="metadata.name=-", metadata_only=True)


async def _release_all(cluster: Cluster, controller: Controller) -> None:
    resource = Resource.of(controller.kind)

    async def release(body: Json) -> None:
        if FINALIZER in (finalizers := body["metadata"].get("finalizers", [])):
            # The garbage collector removes whatever an invalid spec keeps us from removing.
            with suppress(ValidationError):
                await controller.finalize_removed(ReconcileContext(cluster, controller.kind, body))
            path = f"/metadata/finalizers/{finalizers.index(FINALIZER)}"
            patch: list[Json] = [
                {"op": "test", "path": path, "value": FINALIZER},
                {"op": "remove", "path": path},
            ]
            await cluster.client.json_patch(resource, body, patch)

    with suppress(UnknownKind):  # The CRD goes as soon as its last resource has.
        bodies, _ = await cluster.client.list_all(Query(resource))
        await gather_limited(release, bodies, at_once=_AT_ONCE)
