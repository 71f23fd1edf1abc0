"""Creates, watches and deletes the objects that belong to one Seatrial resource.

Every request impersonates the runner, the ServiceAccount that `seatrial grant` creates in the
resource's namespace. A spec can therefore do nothing that this account may not do. Only
`seatrial check` names another runner, which is its user.
"""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, suppress

from seatrial.kube.client import Client, Query
from seatrial.kube.errors import AlreadyExists, Expired, UnknownKind
from seatrial.kube.informer import Informer, within
from seatrial.kube.objects import is_deleting, label_of, name_of, owners_of, uid_of
from seatrial.kube.resources import PODS, Resource
from seatrial.model.base import AUDIT_NAMESPACE, OWNER_LABEL, RUNNER, Json
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.pod_identity import create_pod
from seatrial.runtime.pruning import LABELS_AND_ANNOTATIONS, with_prune_protection, without_tracking
from seatrial.runtime.rate_limits import RateLimiter
from seatrial.runtime.tasks import gather_limited

_DELETES_AT_ONCE = 8
_REMOVAL_SECONDS = 120


class Owner:
    def __init__(
        self,
        cluster: Cluster,
        body: Json,
        prefix: str,
        runner: Client | None = None,
        adapt_pod: Callable[[Json], Json] = lambda pod: pod,
    ) -> None:
        """`body` is the owning object. Each pod passes through `adapt_pod` as it is created."""
        self.uid = uid_of(body)
        self.namespace: str = body["metadata"].get("namespace", AUDIT_NAMESPACE)
        self.runner = runner or cluster.client.acting_as(self.namespace, RUNNER)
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
        self._adapt_pod = adapt_pod
        self._was_granted = False
        self._creating: set[asyncio.Task[Json]] = set()
        self._empty_kinds: set[Resource] = set()
        """The kinds of which the resource is known to own no objects."""

    async def confirm_grant(self) -> None:
        """Raise Denied if the operator may not impersonate the runner. It remembers a success."""
        if not self._was_granted:
            await self.runner.may("create", PODS, self.namespace)
            self._was_granted = True

    def name(self, suffix: str) -> str:
        """Name an owned object. The name is a DNS label if `suffix` has up to 27 characters."""
        return f"{self._stem}-{suffix}"

    def owns(self, obj: Json) -> bool:
        return label_of(obj, OWNER_LABEL) == self.uid

    def with_ownership(self, obj: Json, *, dependent: bool = True) -> Json:
        """Return a copy with the owner label, which GitOps tools will not prune.

        A `dependent` object also gets an owner reference, so that it is deleted with the resource.
        """
        metadata = {**obj["metadata"]}
        if not all(
            isinstance(metadata.get(field), dict | None) for field in LABELS_AND_ANNOTATIONS
        ):
            return obj  # The API server will refuse it, and name the malformed field.
        metadata |= {
            field: without_tracking(metadata.get(field)) for field in LABELS_AND_ANNOTATIONS
        }
        metadata["labels"][OWNER_LABEL] = self.uid
        if dependent:
            metadata["ownerReferences"] = [self.reference]
        else:
            # A pasted reference names a missing owner, so the garbage collector would delete it.
            metadata.pop("ownerReferences", None)
            metadata["annotations"] = with_prune_protection(metadata["annotations"])
        return {**obj, "metadata": metadata}

    async def create(self, resource: Resource, obj: Json, *, dependent: bool = True) -> Json:
        """POST it, which raises AlreadyExists rather than take over another's object."""
        self._empty_kinds.clear()  # Forget every kind, since a pod may create other objects.
        if resource == PODS:
            obj = self._adapt_pod(obj)
        task = asyncio.create_task(
            self._create(resource, self.with_ownership(obj, dependent=dependent))
        )
        self._creating.add(task)
        task.add_done_callback(self._creating.discard)
        # If the request were cancelled, it could still land after the cleanup has listed objects.
        return await asyncio.shield(task)

    async def _create(self, resource: Resource, obj: Json) -> Json:
        namespace = obj["metadata"].get("namespace") or self.namespace
        try:
            if resource == PODS:
                return await create_pod(self.runner, namespace, obj)
            return await self.runner.create(resource, namespace, obj)
        except AlreadyExists:
            existing = await self.runner.get(resource, namespace, name_of(obj))
            if existing and self.owns(existing):
                return existing  # An earlier try succeeded, and its reply was lost.
            raise

    def watch(self, resource: Resource) -> AbstractAsyncContextManager[Informer]:
        """Watch what any Seatrial resource created in this namespace. Filter with `owns`."""
        return self.watch_query(Query(resource, self.namespace, labels=OWNER_LABEL))

    def watch_query(self, query: Query) -> AbstractAsyncContextManager[Informer]:
        return self._cluster.watches.open(self.runner, query)

    async def delete_dependents(
        self, resources: Iterable[Resource], *, per_second: float | None = None
    ) -> list[str]:
        """Delete the owned objects kind by kind, and return the names of those that remain."""
        if self._creating:
            await asyncio.wait(self._creating)
        unchecked = [resource for resource in resources if resource not in self._empty_kinds]
        left: list[str] = []
        for resource in unchecked:
            query = Query(resource, self.namespace, f"{OWNER_LABEL}={self.uid}", metadata_only=True)
            with suppress(UnknownKind):  # A kind with no CRD has no objects.
                found = await self._delete_listed(
                    query, RateLimiter(per_second) if per_second else None
                )
                # Most objects are gone at once, so list again before opening a watch. A rate
                # limit means that a pod created them, and its last write may follow the first list.
                if (found or per_second) and await self._has_dependents(query):
                    left += await self._delete_and_wait(query)
        if not left:
            self._empty_kinds.update(unchecked)
        return left

    async def _delete_listed(self, query: Query, limiter: RateLimiter | None) -> bool:
        """Return whether there were any. It goes page by page, to keep memory bounded."""

        async def delete(obj: Json) -> None:
            if not is_deleting(obj):
                if limiter:
                    await limiter.wait()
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

    async def _delete_and_wait(self, query: Query) -> list[str]:
        resource = query.resource
        deleted: set[str] = set()
        async with self.watch_query(query) as informer:

            def remaining() -> Iterator[Json]:
                return filter(self._is_dependent, informer)

            def undeleted() -> list[Json]:
                return [obj for obj in remaining() if uid_of(obj) not in deleted]

            async def delete(obj: Json) -> None:
                deleted.add(uid_of(obj))
                if not is_deleting(obj):
                    await self.runner.delete(resource, obj)

            # Repeat, because a pod's last write can land after the pod is gone.
            while batch := undeleted():
                await gather_limited(delete, batch, at_once=_DELETES_AT_ONCE)
                await within(
                    _REMOVAL_SECONDS, lambda: undeleted() or not any(remaining()), informer
                )
            return [f"{resource.kind}/{name_of(obj)}" for obj in remaining()]

    def _is_dependent(self, obj: Json) -> bool:
        # The label alone is not enough: a database has it, and so has any copy of our objects.
        return self.uid in owners_of(obj)
