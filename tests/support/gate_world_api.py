"""The model world's clock and API server, which the real client reaches through a stand-in."""

import asyncio
import json
import random
import re
import selectors
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from seatrial.kube.errors import AlreadyExists, Conflict, Expired, NotFound, Unavailable
from seatrial.kube.objects import labels_of, name_of, owners_of, uid_of
from seatrial.kube.resources import Resource

EPOCH = 1_800_000_000

_PATH = re.compile(
    r"/apis?(?:/[^/]+)?/v1\w*(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/status)?"
)
_TERM = re.compile(r"([^,= ]+)(?:=([^,]*)| in \(([^)]*)\))?")


class Clock(selectors.SelectSelector):
    """A selector that advances virtual time instead of waiting."""

    now = 0.0

    def select(self, timeout=None):
        self.now += timeout + 1e-6
        return []


class Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = Clock()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now


def plural_of(kind):
    return kind.lower() + ("es" if kind.endswith("s") else "s")


def merged(obj, patch):
    if not (isinstance(obj, dict) and isinstance(patch, dict)):
        return patch
    both = obj | {key: merged(obj.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in both.items() if value is not None}


class Store:
    """The stored objects. None is ever changed in place, so their history stays accurate."""

    def __init__(self, loop):
        self.loop, self.version = loop, 100
        self.objects = defaultdict(dict)
        self.history = defaultdict(list)
        self.forgotten = 0
        """No watch can start from a version below this one."""
        self.listeners = defaultdict(list)
        self.admission = []
        self.created = Counter()

    def stamp(self):
        return f"{datetime.fromtimestamp(EPOCH + int(self.loop.time()), UTC):%Y-%m-%dT%H:%M:%SZ}"

    def all(self, plural, namespace=None):
        return [it for (at, _), it in self.objects[plural].items() if namespace in (None, at)]

    def get(self, plural, namespace, name):
        return self.objects[plural].get((namespace, name))

    def latest(self, obj):
        found = self.objects[plural_of(obj["kind"])].get(_key(obj))
        return found if found and uid_of(found) == uid_of(obj) else None

    def create(self, obj, *, dry_run=False):
        if _key(obj) in self.objects[plural_of(obj["kind"])]:
            raise AlreadyExists(f"{name_of(obj)} already exists")
        uid = f"{self.version:06x}-uid"
        metadata = {"uid": uid, "creationTimestamp": self.stamp(), "generation": 1}
        obj = obj | {"metadata": metadata | obj["metadata"]}
        for admit in self.admission:
            obj = admit(obj)
        if dry_run:
            return obj
        self.created[obj["kind"], *_key(obj)] += 1
        return self._write("ADDED", obj)

    def patch(self, obj, changes):
        return self.replace(merged(self.latest(obj), changes))

    def replace(self, obj):
        before = self.latest(obj)
        if obj.get("spec") != before.get("spec"):
            obj = merged(obj, {"metadata": {"generation": before["metadata"]["generation"] + 1}})
        return before if obj == before else self._write("MODIFIED", obj)

    def delete(self, obj):
        """The garbage collector follows a moment later."""
        if obj := self.latest(obj):
            self._write("DELETED", obj)
            if obj["kind"] != "Pod":
                self.loop.call_later(0.1, self._collect, uid_of(obj))

    def _collect(self, owner):
        everything = [it for objects in self.objects.values() for it in objects.values()]
        for each in everything:
            if owner in owners_of(each):
                self.delete(each)

    def _write(self, change, obj):
        self.version += 1
        obj = obj | {"metadata": obj["metadata"] | {"resourceVersion": str(self.version)}}
        plural = plural_of(obj["kind"])
        self.objects[plural][_key(obj)] = obj
        if change == "DELETED":
            del self.objects[plural][_key(obj)]
        self.history[plural].append((self.version, change, obj))
        for listener in list(self.listeners[plural]):
            listener(change, obj)
        return obj


@dataclass
class Network:
    """The connection between the operator and the store. It survives the operator's restarts."""

    store: Store
    lag: float = 0.004
    """How late a watch reports a change."""
    pod_lag: float = 0
    """The additional delay with which a watch reports a pod's change."""
    is_watch_broken: bool = False
    around_write: Callable = lambda method, plural, body, land: land()
    """Tests replace it to lose a request or its reply, or to kill the operator."""
    requests: int = 0

    def break_watches(self):
        self.is_watch_broken = True
        for listeners in self.store.listeners.values():
            for each in listeners:
                getattr(each, "cut", lambda: None)()


@dataclass(frozen=True)
class Transport:
    """Stands in for the real transport. A failure here is one that has used up its retries."""

    network: Network
    life: asyncio.Future
    """Done once the operator process that uses this transport has been killed."""
    user: str | None = None

    async def call(self, method, path, params=None, body=None, headers=None, **_):
        self.network.requests += 1
        await asyncio.sleep(random.uniform(0.002, 0.01))
        if self.life.done():
            raise asyncio.CancelledError
        namespace, plural, name = _PATH.fullmatch(path).groups()
        body, params = json.loads(json.dumps(body)), params or {}

        def land():
            serve = getattr(self, f"_{method.lower()}")
            return json.loads(json.dumps(serve(plural, namespace, name, params, body)))

        if plural == "selfsubjectaccessreviews":
            return {"status": {"allowed": True}}
        if method == "GET" or params.get("dryRun") or plural == "events":
            return land()
        return self.network.around_write(method, plural, body, land)

    @asynccontextmanager
    async def open(self, method, path, params, *_):
        store, since = self.network.store, int(params["resourceVersion"])
        if self.network.is_watch_broken:
            raise Unavailable("the watch is broken")
        if since < store.forgotten:
            raise Expired("too old resource version")
        namespace, plural, _ = _PATH.fullmatch(path).groups()
        stream = _Stream(self.network, namespace, params)
        for version, change, obj in store.history[plural]:
            if version > since:
                stream(change, obj)
        store.listeners[plural].append(stream)
        ending = store.loop.call_later(params["timeoutSeconds"], stream.cut)
        try:
            yield stream
        finally:
            ending.cancel()
            store.listeners[plural].remove(stream)

    def _get(self, plural, namespace, name, params, _):
        store = self.network.store
        if name is None:
            items = [it for it in store.all(plural, namespace) if _selects(params, it)]
            return {"items": items, "metadata": {"resourceVersion": str(store.version)}}
        if (obj := store.get(plural, namespace, name)) is None:
            raise NotFound(f"{name} not found")
        return obj

    def _post(self, plural, namespace, _, params, body):
        store = self.network.store
        metadata = {"name": f"generated-{store.version}", "namespace": namespace} | body["metadata"]
        return store.create(body | {"metadata": metadata}, dry_run=bool(params.get("dryRun")))

    def _patch(self, plural, namespace, name, params, body):
        obj, store = self._get(plural, namespace, name, {}, None), self.network.store
        if isinstance(body, list):
            return store.replace(obj | {"status": body[-1]["value"]})
        if body["metadata"]["uid"] != uid_of(obj):
            raise Conflict("it has another UID")
        return merged(obj, body) if params.get("dryRun") else store.patch(obj, body)

    def _delete(self, plural, namespace, name, _, body):
        obj = self._get(plural, namespace, name, {}, None)
        if body["preconditions"]["uid"] != uid_of(obj):
            raise Conflict("it has another UID")
        if not body.get("dryRun"):
            self.network.store.delete(obj)


class Kinds:
    """It stands for discovery. Every kind is served, and only a Widget's schema has a status."""

    async def find(self, api_version, kind):
        return Resource(api_version, kind, plural_of(kind))

    async def declares_status(self, resource):
        return resource.kind == "Widget"


class _Stream:
    """The response to one watch."""

    def __init__(self, network, namespace, params):
        self._network, self._namespace, self._params = network, namespace, params
        self._lines, self._due = asyncio.Queue(), 0

    def __call__(self, change, obj):
        if self._namespace in (None, _key(obj)[0]) and _selects(self._params, obj):
            loop, line = self._network.store.loop, json.dumps({"type": change, "object": obj})
            lag = self._network.lag + self._network.pod_lag * (obj["kind"] == "Pod")
            self._due = max(self._due + 1e-7, loop.time() + lag)
            loop.call_at(self._due, self._lines.put_nowait, line.encode())

    def cut(self):
        self._lines.put_nowait(None)

    async def lines(self):
        while line := await self._lines.get():
            yield line


def _key(obj):
    return obj["metadata"].get("namespace"), name_of(obj)


@cache
def _terms(selector):
    return [
        (key, set(filter(None, f"{a},{b}".split(",")))) for key, a, b in _TERM.findall(selector)
    ]


def _selects(params, obj):
    def holds(selector, facts):
        return all(
            facts.get(key) in some if some else key in facts for key, some in _terms(selector)
        )

    if not holds(params.get("labelSelector") or "", labels_of(obj)):
        return False
    fields = {
        "metadata.name": name_of(obj),
        "source": obj.get("source", {}).get("component"),
        "involvedObject.kind": obj.get("involvedObject", {}).get("kind"),
        "involvedObject.name": obj.get("involvedObject", {}).get("name"),
    }
    return holds(params.get("fieldSelector") or "", fields)
