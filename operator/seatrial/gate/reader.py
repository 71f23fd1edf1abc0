"""Filling one gate's snapshots from shared informers, the board and the API server."""

import asyncio
import math
import time
from collections.abc import Hashable, Mapping
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from seatrial.gate.actions import Delete, Write
from seatrial.gate.api import Api, Place
from seatrial.gate.capacity.board import Board, Posts
from seatrial.gate.capacity.nodes import has_changed
from seatrial.gate.errors import HOLD_UPS
from seatrial.gate.queries import RESERVED_PODS
from seatrial.gate.questions import Evaluate, Get
from seatrial.gate.snapshot import CaughtUp, Question, Seen, Unanswered, Watch, by_name
from seatrial.kube.client import Query
from seatrial.kube.errors import Unavailable
from seatrial.kube.informer import Change, Informer
from seatrial.kube.objects import is_deleting, is_later, label_of, name_of, uid_of, version_of
from seatrial.kube.resources import NODES, Resource
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.runtime.retries import backoff

_LINGER_SECONDS = 5  # Gates that start one after another would otherwise each list it anew.
_CATCH_UP_SECONDS, _ASK_AGAIN_SECONDS = 3, 0.3
_STAND_IN_SECONDS = 120  # By then even an informer whose connection went silent has caught up.

_Source = Query | Resource


@dataclass
class _Subscription:
    stack: ExitStack = field(default_factory=ExitStack)
    gone: Json | None = None


class Reader:
    """It keeps open only the informers, subscriptions and answers that the last reconcile used."""

    def __init__(self, board: Board, uid: str) -> None:
        self.changed = asyncio.Event()
        """Set when something that has been read is no longer so."""
        self.retry_at = math.inf
        """When to `forget` the reads that have failed."""
        self._board, self._uid = board, uid
        self._informers: dict[_Source, tuple[Informer, AsyncExitStack]] = {}
        self._subscriptions: dict[Watch | Posts, _Subscription] = {}
        self._answers: dict[Hashable, Any] = {}
        self._failures = 0
        self._used: set[Hashable] = set()
        self._seen: dict[Watch, Seen] = {}
        self._replies: dict[Place, tuple[float, Json]] = {}
        """Each stands in for its object until the informer has reached its version."""
        self._deleted: dict[str, float] = {}

    def read(self, wanted: Any) -> Any:
        """A snapshot's `read`."""
        self._used.add(wanted)
        if isinstance(wanted, Watch):
            if wanted not in self._seen:
                self._seen[wanted] = self._watch(wanted)
            return self._seen[wanted]
        if isinstance(wanted, Posts):
            if wanted not in self._subscriptions:
                subscribed = self._board.subscribed(self._uid, wanted.topic, self.changed.set)
                self._subscriptions[wanted] = subscription = _Subscription()
                subscription.stack.enter_context(subscribed)
            return self._board.others(self._uid, wanted.topic)
        return self._answer_to(wanted, wanted)

    def refresh(self) -> None:
        """Have the next reconcile read the informers as they are then."""
        self._seen.clear()
        self._used.clear()
        self.changed.clear()

    async def load(self, api: Api, wanted: Watch | CaughtUp | Question[Any]) -> None:
        """Fetch what a reconcile has found missing. A refusal is an answer too."""
        try:
            if isinstance(wanted, Watch):
                await self._open(api, wanted.source)
            elif isinstance(wanted, CaughtUp):
                await self._catch_up(wanted)
                self._answers[wanted] = None
            else:
                answer = self._answers[wanted] = await wanted.answer(api)
                if isinstance(wanted, Get) and answer:
                    self._replies[wanted.place] = time.time(), answer
        except HOLD_UPS as problem:
            self._fail(wanted.source if isinstance(wanted, Watch) else wanted, problem)
        # An object that changes faster than an expression is evaluated would never be judged.
        if not isinstance(wanted, Evaluate):
            self.refresh()

    def note(self, action: Write, outcome: Json | Exception | None) -> None:
        """Have the next snapshot show the gate's own write."""
        self._answers.pop(Get(action.place), None)
        if isinstance(outcome, dict):
            self._answers[Get(action.place)] = outcome
            self._replies[action.place] = time.time(), outcome
        elif isinstance(action, Delete) and outcome is None:
            self._deleted[uid_of(action.obj)] = time.time()

    def forget(self, *, everything: bool) -> None:
        """Have the reads that failed, or all questions, asked again."""
        failed = [key for key, answer in self._answers.items() if isinstance(answer, Exception)]
        for key in list(self._answers) if everything else failed:
            del self._answers[key]
        self.retry_at = math.inf

    async def settle(self) -> None:
        """After a complete reconcile, let go of all that it did not read."""
        used, recent = self._used, time.time() - _STAND_IN_SECONDS
        for key in self._subscriptions.keys() - used:
            self._subscriptions.pop(key).stack.close()
        sources = {each.source for each in used if isinstance(each, Watch)}
        kept = used | sources
        self._answers = {key: answer for key, answer in self._answers.items() if key in kept}
        if not any(isinstance(each, Exception) for each in self._answers.values()):
            self._failures, self.retry_at = 0, math.inf
        self._replies = {key: it for key, it in self._replies.items() if it[0] > recent}
        self._deleted = {uid: at for uid, at in self._deleted.items() if at > recent}
        self._seen, self._used = {}, set()
        for source in self._informers.keys() - sources:
            await self._informers.pop(source)[1].aclose()

    async def aclose(self) -> None:
        self._used.clear()
        await self.settle()

    def _answer_to(self, key: Hashable, wanted: Any) -> Any:
        if key not in self._answers:
            raise Unanswered(wanted)
        if isinstance(answer := self._answers[key], Exception):
            raise answer.with_traceback(None)
        return answer

    def _fail(self, key: Hashable, problem: Exception) -> None:
        self._answers[key] = problem
        if self.retry_at == math.inf:
            self._failures += 1
            self.retry_at = time.time() + backoff(self._failures)

    async def _open(self, api: Api, source: _Source) -> None:
        if source in self._informers:  # It has failed.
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

    def _watch(self, watch: Watch) -> Seen:
        informer, _ = self._informers.get(watch.source, (None, None))
        if informer is None or informer.failure:
            self._answer_to(watch.source, watch)  # It raises.
        assert informer is not None
        if watch not in self._subscriptions:
            subscription = self._subscriptions[watch] = _Subscription()
            bucket = (watch.index, watch.key) if watch.index else None
            hear = partial(self._hear, watch, subscription)
            subscription.stack.enter_context(informer.subscribed(hear, bucket))
        objects = list(informer.index(watch.index)[watch.key] if watch.index else informer)
        if isinstance(watch.source, Query):
            objects = self._with_own_writes(watch, informer, objects)
        if watch.index is by_name:  # The items of a list do not say what they are.
            resource = informer.query.resource
            header = {"apiVersion": resource.api_version, "kind": resource.kind}
            objects = [header | each for each in objects]
        return Seen(objects, self._subscriptions[watch].gone)

    def _hear(self, watch: Watch, subscription: _Subscription, change: Change) -> None:
        if change.type == "DELETED" and watch.index is by_name and watch.source != NODES:
            subscription.gone = change.object
        if watch.source != NODES or has_changed(change):
            self.changed.set()

    def _with_own_writes(self, watch: Watch, informer: Informer, objects: list[Json]) -> list[Json]:
        query, found = informer.query, {name_of(each): each for each in objects}
        for place, (_, reply) in list(self._replies.items()):
            if (place.resource, place.namespace) != (query.resource, query.namespace):
                continue
            # An informer that selects by label never reports an object without the owner's.
            selected = not query.labels or label_of(reply, OWNER_LABEL)
            if not (selected and watch.index and watch.key in watch.index(reply)):
                continue
            if is_later(version_of(reply), informer.version):
                found[place.name] = query.transform({**reply, "metadata": {**reply["metadata"]}})
            else:
                del self._replies[place]
        return [_marked_if_in(each, self._deleted) for each in found.values()]

    async def _catch_up(self, wanted: CaughtUp) -> None:
        moment = wanted.moment + time.monotonic() - time.time()
        informers = [it for key, (it, _) in self._informers.items() if wanted.only in (None, key)]
        with suppress(TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                # A list, so that each informer is asked, which makes it renew its watch.
                while not all([each.is_current_as_of(moment) for each in informers]):  # noqa: ASYNC110, C419
                    await asyncio.sleep(_ASK_AGAIN_SECONDS)
                return
        raise Unavailable("a watch is broken")


def _marked_if_in(obj: Json, deleted: Mapping[str, float]) -> Json:
    if uid_of(obj) not in deleted or is_deleting(obj):
        return obj
    return {**obj, "metadata": {**obj["metadata"], "deletionTimestamp": "requested"}}
