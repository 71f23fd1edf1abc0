"""The objects that last only as long as a check, and the removal of those that a killed one left.

Each has a deadline in an annotation, which its check keeps moving ahead. A deadline that has passed
therefore means that the check is gone. It is read and written by the API server's clock, so
colleagues' clocks need not agree.
"""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from seatrial.kube.client import Query
from seatrial.kube.errors import AlreadyExists, Denied, KubeError
from seatrial.kube.informer import within
from seatrial.kube.objects import dig, is_deleting, name_of
from seatrial.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    CONFIG_MAPS,
    NAMESPACES,
    PRIORITY_CLASSES,
    Resource,
)
from seatrial.model.base import GROUP, Json
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.errors import missing_grant
from seatrial.runtime.tasks import background

log = logging.getLogger(__name__)

CHECK_LABEL = f"{GROUP}/check"
DEADLINE_ANNOTATION = f"{GROUP}/deadline"

VERBS = ("create", "patch", "delete")
"""What a user must be allowed to do with a temporary object."""

_CLUSTER_SCOPED = (CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, NAMESPACES, PRIORITY_CLASSES)
_PREFIX = "seatrial-check-"
_LIFETIME = timedelta(minutes=5)
_RENEWAL_SECONDS = 60
_REMOVAL_SECONDS = 60


def new_name() -> str:
    return f"{_PREFIX}{secrets.token_hex(4)}"


def has_expired(obj: Json, now: datetime) -> bool:
    """An object with another name, or with no readable deadline, is never taken for a leftover."""
    deadline = dig(obj, "metadata", "annotations", DEADLINE_ANNOTATION)
    with suppress(TypeError, ValueError):
        return name_of(obj).startswith(_PREFIX) and datetime.fromisoformat(deadline) < now
    return False


@dataclass(frozen=True)
class TemporaryObjects:
    cluster: Cluster
    warn: Callable[[str], None]
    """Tells the user about a leftover."""

    @asynccontextmanager
    async def create(self, resource: Resource, obj: Json) -> AsyncIterator[Json]:
        """Create the object, keep its deadline ahead during the block, and then delete it."""
        client, metadata = self.cluster.client, obj["metadata"]
        namespace = metadata.get("namespace")
        await self.require(resource, namespace, *VERBS)
        labels = {**metadata.get("labels", {}), CHECK_LABEL: "true"}
        obj = {**obj, "metadata": {**metadata, "labels": labels, **await self._deadline()}}
        try:
            created = await client.create(resource, namespace, obj)
        except AlreadyExists:  # The name is random, so an earlier try succeeded unanswered.
            if not (existing := await client.get(resource, namespace, name_of(obj))):
                raise
            created = existing
        log.debug("Created the temporary %s %s", resource.kind, name_of(obj))
        try:
            async with background(self._renew(resource, created)):
                yield created
        finally:
            await self.delete(resource, created)

    async def require(self, resource: Resource, namespace: str | None, *verbs: str) -> None:
        """Raise MissingRight, so that nothing is created that could not be deleted."""
        for verb in verbs:
            if not await self.cluster.client.may(verb, resource, namespace):
                place = f" in {namespace}" if namespace else ""
                raise missing_grant("", f"it may not {verb} {resource.plural}{place}")

    async def delete(self, resource: Resource, obj: Json) -> None:
        """Wait until it is gone. A failure is only a warning, so that no verdict is lost."""
        client, name = self.cluster.client, name_of(obj)
        try:
            await client.delete(resource, obj)
            namespace = obj["metadata"].get("namespace")
            with suppress(Denied):  # A user may be allowed to delete what they may not watch.
                if not await client.get(resource, namespace, name):
                    return
                query = Query(resource, namespace, fields=f"metadata.name={name}")
                async with (
                    asyncio.timeout(2 * _REMOVAL_SECONDS),
                    self.cluster.watches.open(client, query) as found,
                ):
                    if not await within(_REMOVAL_SECONDS, lambda: not found.get(name), found):
                        raise TimeoutError
        except TimeoutError:
            self.warn(f"{resource.kind}/{name} is still terminating. See why with kubectl describe")
        except KubeError as problem:
            self.warn(f"{resource.kind}/{name} is left for a later check to remove: {problem}")

    async def remove_leftovers(self, namespace: str | None) -> None:
        """Look in one namespace, or in the whole cluster. The garbage collector does the rest."""
        client = self.cluster.client
        now = await client.server_time()
        kinds = [CONFIG_MAPS] if namespace else [CONFIG_MAPS, *_CLUSTER_SCOPED]
        removed = []
        for resource in kinds:
            try:
                query = Query(resource, namespace, CHECK_LABEL, metadata_only=True)
                for each in (await client.list_all(query))[0]:
                    if has_expired(each, now) and not is_deleting(each):
                        await client.delete(resource, each)
                        removed.append(f"{resource.kind}/{name_of(each)}")
            except KubeError as problem:
                log.debug("Cannot remove leftover %s: %s", resource.plural, problem)
        if removed:
            self.warn(f"deleted what an earlier check had left: {', '.join(removed)}")

    async def _deadline(self) -> Json:
        deadline = await self.cluster.client.server_time() + _LIFETIME
        return {"annotations": {DEADLINE_ANNOTATION: deadline.strftime("%Y-%m-%dT%H:%M:%SZ")}}

    async def _renew(self, resource: Resource, obj: Json) -> None:
        while True:
            await asyncio.sleep(_RENEWAL_SECONDS)
            try:
                await self.cluster.client.patch(resource, obj, {"metadata": await self._deadline()})
            except KubeError as problem:
                log.debug("Cannot renew the deadline of %s: %s", name_of(obj), problem)
