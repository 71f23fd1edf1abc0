"""Creating, watching and removing objects for one resource, as its namespace's runner."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractAsyncContextManager, suppress

from seatrial.kube.client import Query
from seatrial.kube.errors import AlreadyExists, Expired, UnknownKind
from seatrial.kube.informer import Informer, within
from seatrial.kube.objects import is_deleting, label_of, name_of, owners_of, uid_of
from seatrial.kube.resources import PODS, Resource
from seatrial.model.base import AUDIT_NAMESPACE, OWNER_LABEL, RUNNER, Json
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.pruning import LABELS_AND_ANNOTATIONS, with_prune_protection, without_tracking
from seatrial.runtime.rate_limits import RateLimiter
from seatrial.runtime.tasks import gather_limited

_DELETES_AT_ONCE = 8
_REMOVAL_SECONDS = 120


class Owner:
    def __init__(self, cluster: Cluster, body: Json, prefix: str) -> None:
        self.uid = uid_of(body)
        self.namespace: str = body["metadata"].get("namespace", AUDIT_NAMESPACE)
        self.runner = cluster.client.acting_as(self.namespace, RUNNER)
        self.reference = {
            "apiVersion": body["apiVersion"],
            "kind": body["kind"],
            "name": name_of(body),
            "uid": self.uid,
            "controller": True,
        }
        stem = re.sub("[^a-z0-9]+", "-", name_of(body)[:24]).strip("-")
        self._stem = f"{prefix}-{stem}-{self.uid[:6]}"
        self._cluster = cluster
        self._was_granted = False
        self._creating: set[asyncio.Task[Json]] = set()
        self._swept: set[Resource] = set()
        """Kinds of which it is known to have no dependents."""

    async def confirm_grant(self) -> None:
        """Raises Denied until the operator has once been able to act as the runner."""
        if not self._was_granted:
            await self.runner.may("create", PODS, self.namespace)
            self._was_granted = True

    def name(self, suffix: str) -> str:
        """A name for one of its objects: a DNS label, given a suffix of up to 27 characters."""
        return f"{self._stem}-{suffix}"

    def owns(self, obj: Json) -> bool:
        return label_of(obj, OWNER_LABEL) == self.uid

    def with_ownership(self, obj: Json, *, dependent: bool = True) -> Json:
        """A copy with the owner's label and, if it is to die with its owner, a reference.

        No GitOps tool prunes it as a stray.
        """
        metadata = {**obj["metadata"]}
        if not all(
            isinstance(metadata.get(field), dict | None) for field in LABELS_AND_ANNOTATIONS
        ):
            return obj  # the API server refuses it, and names the field
        metadata |= {
            field: without_tracking(metadata.get(field)) for field in LABELS_AND_ANNOTATIONS
        }
        metadata["labels"][OWNER_LABEL] = self.uid
        if dependent:
            metadata["ownerReferences"] = [self.reference]
        else:
            # A pasted one names an owner that is not here, and the garbage collector would act.
            metadata.pop("ownerReferences", None)
            metadata["annotations"] = with_prune_protection(metadata["annotations"])
        return {**obj, "metadata": metadata}

    async def create(self, resource: Resource, obj: Json, *, dependent: bool = True) -> Json:
        """POST, so that nothing is taken over. Raises AlreadyExists for a stranger's object."""
        self._swept.clear()  # all kinds, since a pod may create others
        task = asyncio.create_task(
            self._create(resource, self.with_ownership(obj, dependent=dependent))
        )
        self._creating.add(task)
        task.add_done_callback(self._creating.discard)
        # A request that is abandoned halfway could land after the sweep has looked.
        return await asyncio.shield(task)

    async def _create(self, resource: Resource, obj: Json) -> Json:
        namespace = obj["metadata"].get("namespace") or self.namespace
        try:
            return await self.runner.create(resource, namespace, obj)
        except AlreadyExists:
            existing = await self.runner.get(resource, namespace, name_of(obj))
            if existing and self.owns(existing):
                return existing  # ours: an earlier try succeeded, and its reply was lost
            raise

    def watch(self, resource: Resource) -> AbstractAsyncContextManager[Informer]:
        """All that Seatrial made in this namespace. Its resources share the watch: see `owns`."""
        return self.watch_query(Query(resource, self.namespace, labels=OWNER_LABEL))

    def watch_query(self, query: Query) -> AbstractAsyncContextManager[Informer]:
        return self._cluster.watches.open(self.runner, query)

    async def delete_dependents(
        self, resources: Iterable[Resource], *, per_second: float | None = None
    ) -> list[str]:
        """Delete its dependents, kind by kind. Returns the names of those that will not go."""
        if self._creating:
            await asyncio.wait(self._creating)
        unswept = [resource for resource in resources if resource not in self._swept]
        left: list[str] = []
        for resource in unswept:
            query = Query(resource, self.namespace, f"{OWNER_LABEL}={self.uid}", metadata_only=True)
            with suppress(UnknownKind):  # a kind with no CRD has no objects
                found = await self._thin_out(query, RateLimiter(per_second) if per_second else None)
                # Most are gone with the reply, and a watch would cost a connection. What is made
                # by the thousand comes from a pod, whose last write may land after the first look.
                if (found or per_second) and await self._has_dependents(query):
                    left += await self._sweep(query)
        if not left:
            self._swept.update(unswept)
        return left

    async def _thin_out(self, query: Query, pace: RateLimiter | None) -> bool:
        """Whether there were any. Page by page, so that memory does not grow with their number."""

        async def delete(obj: Json) -> None:
            if not is_deleting(obj):
                if pace:
                    await pace.wait()
                await self.runner.delete(query.resource, obj)

        found = False
        while True:
            with suppress(Expired):
                async for page in self.runner.pages(query):
                    dependents = list(filter(self._is_dependent, page["items"] or []))
                    found = found or bool(dependents)
                    await gather_limited(delete, dependents, at_once=_DELETES_AT_ONCE)
                return found

    async def _has_dependents(self, query: Query) -> bool:
        try:
            async for page in self.runner.pages(query):
                if any(map(self._is_dependent, page["items"] or [])):
                    return True
        except Expired:
            return True
        return False

    async def _sweep(self, query: Query) -> list[str]:
        resource = query.resource
        asked: set[str] = set()
        async with self.watch_query(query) as informer:

            def remaining() -> Iterator[Json]:
                return filter(self._is_dependent, informer)

            def doomed() -> list[Json]:
                return [obj for obj in remaining() if uid_of(obj) not in asked]

            async def delete(obj: Json) -> None:
                asked.add(uid_of(obj))
                if not is_deleting(obj):
                    await self.runner.delete(resource, obj)

            # More than one round, since a pod's last write can land after the pod is gone.
            while batch := doomed():
                await gather_limited(delete, batch, at_once=_DELETES_AT_ONCE)
                await within(_REMOVAL_SECONDS, lambda: doomed() or not any(remaining()), informer)
            return [f"{resource.kind}/{name_of(obj)}" for obj in remaining()]

    def _is_dependent(self, obj: Json) -> bool:
        # The label alone is not enough: a database has it, and so has any copy of our objects.
        return self.uid in owners_of(obj)
