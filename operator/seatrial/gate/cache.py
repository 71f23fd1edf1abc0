"""The cache from which one GatedDatabaseCluster's ("gate's") reconcile reads.

A reconcile does no I/O. It calls `read` with a key, which stands for objects from a shared
informer, for other gates' entries in the capacity registry, or for a one-off lookup. On a miss
`read` raises CacheMiss, and the controller calls `load` and reconciles again. The gate is woken
only by changes to what its last reconcile read.
"""

import asyncio
import math
import time
from collections.abc import Hashable, Mapping
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from seatrial.gate.actions import Delete, Write
from seatrial.gate.api import Api, ObjectRef
from seatrial.gate.capacity.nodes import has_changed
from seatrial.gate.capacity.registry import CapacityRegistry, TopicKey
from seatrial.gate.errors import BLOCKING_ERRORS
from seatrial.gate.lookups import Evaluate, Get
from seatrial.gate.queries import RESERVED_PODS
from seatrial.gate.snapshot import CacheMiss, InformersSynced, Lookup, Watch, WatchResult, by_name
from seatrial.kube.client import Query
from seatrial.kube.errors import Unavailable
from seatrial.kube.informer import Change, Informer
from seatrial.kube.objects import is_deleting, is_later, label_of, name_of, uid_of, version_of
from seatrial.kube.resources import NODES, Resource
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.runtime.retries import backoff

# Keep an unused informer open this long, so that the next gate need not list again.
_LINGER_SECONDS = 5
_CATCH_UP_SECONDS, _ASK_AGAIN_SECONDS = 3, 0.3
"""How long to wait for informers to catch up, and how often to check them meanwhile."""
# How long the gate's own write overrides an informer's view. By then even an informer whose
# connection went silent has reconnected.
_OWN_WRITE_SECONDS = 120

_Source = Query | Resource


@dataclass
class _Subscription:
    """Wakes the gate on changes until `stack` is closed."""

    stack: ExitStack = field(default_factory=ExitStack)
    last_deleted: Json | None = None


class SnapshotCache:
    """Keeps only the informers, subscriptions and results that the last reconcile used."""

    def __init__(self, registry: CapacityRegistry, uid: str) -> None:
        self.changed = asyncio.Event()
        """Set when something that the last reconcile read has changed."""
        self.retry_at = math.inf
        """When the controller should call `invalidate`, so that failed reads are tried again."""
        self._registry, self._uid = registry, uid
        self._informers: dict[_Source, tuple[Informer, AsyncExitStack]] = {}
        self._subscriptions: dict[Watch | TopicKey, _Subscription] = {}
        self._results: dict[Hashable, Any] = {}
        self._failures = 0
        self._used: set[Hashable] = set()
        self._seen: dict[Watch, WatchResult] = {}
        self._replies: dict[ObjectRef, tuple[float, Json]] = {}
        """Replies to the gate's own requests. Each is used until the informer has that version."""
        self._deleted: dict[str, float] = {}
        """When the gate deleted each object, by UID."""

    def read(self, wanted: Any) -> Any:
        """Return the cached value for a key.

        Raises CacheMiss, or the error that its read raised.
        """
        self._used.add(wanted)
        if isinstance(wanted, Watch):
            if wanted not in self._seen:
                self._seen[wanted] = self._watch(wanted)
            return self._seen[wanted]
        if isinstance(wanted, TopicKey):
            if wanted not in self._subscriptions:
                subscribed = self._registry.subscribed(self._uid, wanted.topic, self.changed.set)
                self._subscriptions[wanted] = subscription = _Subscription()
                subscription.stack.enter_context(subscribed)
            return self._registry.others(self._uid, wanted.topic)
        return self._cached(wanted, wanted)

    def refresh(self) -> None:
        """Make the next reconcile see the informers' current contents."""
        self._seen.clear()
        self._used.clear()
        self.changed.clear()

    async def load(self, api: Api, wanted: Watch | InformersSynced | Lookup[Any]) -> None:
        """Fetch what a reconcile found missing. An API error is cached like a result."""
        try:
            if isinstance(wanted, Watch):
                await self._open(api, wanted.source)
            elif isinstance(wanted, InformersSynced):
                await self._catch_up(wanted)
                self._results[wanted] = None
            else:
                answer = self._results[wanted] = await wanted.fetch(api)
                if isinstance(wanted, Get) and answer:
                    self._replies[wanted.ref] = time.time(), answer
        except BLOCKING_ERRORS as problem:
            self._fail(wanted.source if isinstance(wanted, Watch) else wanted, problem)
        # After evaluating an expression, keep the same view. Otherwise an object that changes
        # faster than the expression is evaluated would never get a result.
        if not isinstance(wanted, Evaluate):
            self.refresh()

    def record_write(self, action: Write, outcome: Json | Exception | None) -> None:
        """Make the next snapshot show the gate's own write, even if the informer lags."""
        self._results.pop(Get(action.ref), None)
        if isinstance(outcome, dict):
            self._results[Get(action.ref)] = outcome
            self._replies[action.ref] = time.time(), outcome
        elif isinstance(action, Delete) and outcome is None:
            self._deleted[uid_of(action.obj)] = time.time()

    def invalidate(self, *, everything: bool) -> None:
        """Drop the cached errors, or every cached result, so that they are fetched again."""
        failed = [key for key, answer in self._results.items() if isinstance(answer, Exception)]
        for key in list(self._results) if everything else failed:
            del self._results[key]
        self.retry_at = math.inf

    async def release_unused(self) -> None:
        """After a complete reconcile, close or drop everything that it did not read."""
        used, recent = self._used, time.time() - _OWN_WRITE_SECONDS
        for key in self._subscriptions.keys() - used:
            self._subscriptions.pop(key).stack.close()
        sources = {each.source for each in used if isinstance(each, Watch)}
        kept = used | sources
        self._results = {key: answer for key, answer in self._results.items() if key in kept}
        if not any(isinstance(each, Exception) for each in self._results.values()):
            self._failures, self.retry_at = 0, math.inf
        self._replies = {key: it for key, it in self._replies.items() if it[0] > recent}
        self._deleted = {uid: at for uid, at in self._deleted.items() if at > recent}
        self._seen, self._used = {}, set()
        for source in self._informers.keys() - sources:
            await self._informers.pop(source)[1].aclose()

    async def aclose(self) -> None:
        self._used.clear()
        await self.release_unused()

    def _cached(self, key: Hashable, wanted: Any) -> Any:
        if key not in self._results:
            raise CacheMiss(wanted)
        if isinstance(answer := self._results[key], Exception):
            raise answer.with_traceback(None)
        return answer

    def _fail(self, key: Hashable, problem: Exception) -> None:
        self._results[key] = problem
        if self.retry_at == math.inf:
            self._failures += 1
            self.retry_at = time.time() + backoff(self._failures)

    async def _open(self, api: Api, source: _Source) -> None:
        """Start or join the shared informer for a query or a kind."""
        if source in self._informers:  # The informer has failed, so replace it.
            for watch in [each for each in self._subscriptions if isinstance(each, Watch)]:
                if watch.source == source:
                    self._subscriptions.pop(watch).stack.close()
            await self._informers.pop(source)[1].aclose()
        cluster, stack = api.context.cluster, AsyncExitStack()
        if isinstance(source, Resource):
            opening = cluster.watch(source)
        else:
            client = api.client(reserved=source == RESERVED_PODS)
            opening = cluster.watches.open(client, source, _LINGER_SECONDS)
        informer = await stack.enter_async_context(opening)
        informer.on_failure.add(self.changed.set)
        stack.callback(informer.on_failure.discard, self.changed.set)
        self._informers[source] = informer, stack

    def _watch(self, watch: Watch) -> WatchResult:
        """Read from an informer, and subscribe to changes of what was read."""
        informer, _ = self._informers.get(watch.source, (None, None))
        if informer is None or informer.failure:
            self._cached(watch.source, watch)  # This raises CacheMiss or the cached error.
        assert informer is not None
        if watch not in self._subscriptions:
            subscription = self._subscriptions[watch] = _Subscription()
            bucket = (watch.index, watch.key) if watch.index else None
            on_change = partial(self._on_change, watch, subscription)
            subscription.stack.enter_context(informer.subscribed(on_change, bucket))
        objects = list(informer.index(watch.index)[watch.key] if watch.index else informer)
        if isinstance(watch.source, Query):
            objects = self._with_own_writes(watch, informer, objects)
        if watch.index is by_name:  # The items of a list response have no apiVersion or kind.
            resource = informer.query.resource
            header = {"apiVersion": resource.api_version, "kind": resource.kind}
            objects = [header | each for each in objects]
        return WatchResult(objects, self._subscriptions[watch].last_deleted)

    def _on_change(self, watch: Watch, subscription: _Subscription, change: Change) -> None:
        if change.type == "DELETED" and watch.index is by_name and watch.source != NODES:
            subscription.last_deleted = change.object
        if watch.source != NODES or has_changed(change):
            self.changed.set()

    def _with_own_writes(self, watch: Watch, informer: Informer, objects: list[Json]) -> list[Json]:
        """Overlay the gate's recent writes and deletions on what the informer has."""
        query, found = informer.query, {name_of(each): each for each in objects}
        for ref, (_, reply) in list(self._replies.items()):
            if (ref.resource, ref.namespace) != (query.resource, query.namespace):
                continue
            # An informer with a label selector never sees an object that lacks the owner label.
            selected = not query.labels or label_of(reply, OWNER_LABEL)
            if not (selected and watch.index and watch.key in watch.index(reply)):
                continue
            if is_later(version_of(reply), informer.version):
                found[ref.name] = query.transform({**reply, "metadata": {**reply["metadata"]}})
            else:
                del self._replies[ref]
        return [_with_deletion(each, self._deleted) for each in found.values()]

    async def _catch_up(self, wanted: InformersSynced) -> None:
        """Wait until the informers have seen every change up to a moment, or raise Unavailable."""
        moment = wanted.moment + time.monotonic() - time.time()
        informers = [it for key, (it, _) in self._informers.items() if wanted.only in (None, key)]
        with suppress(TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                # Use a list so that `all` asks every informer, which makes each renew its watch.
                while not all([each.is_current_as_of(moment) for each in informers]):  # noqa: ASYNC110, C419
                    await asyncio.sleep(_ASK_AGAIN_SECONDS)
                return
        raise Unavailable("a watch is broken")


def _with_deletion(obj: Json, deleted: Mapping[str, float]) -> Json:
    """Show an object that the gate has deleted as terminating, even if the informer lags."""
    if uid_of(obj) not in deleted or is_deleting(obj):
        return obj
    return {**obj, "metadata": {**obj["metadata"], "deletionTimestamp": "requested"}}
