"""Facts of an IngressScaleTest, and proxies on loopback that behave as a test tells them to."""

import asyncio
import re
from contextlib import asynccontextmanager, closing

from seatrial.ingress.facts import Controller, ControllerPod, Facts, Target
from seatrial.ingress.pod.config import ProberConfig, Replica, ScaleTestReference
from seatrial.ingress.pod.prober.headroom import Headroom
from seatrial.ingress.pod.routes import BACKEND_PORT, RouteSet, token
from seatrial.ingress.profiles import profile_of
from seatrial.kube.client import Query
from seatrial.kube.informer import Change, Informer
from seatrial.kube.resources import PODS

NGINX, TRAEFIK = "k8s.io/ingress-nginx", "traefik.io/ingress-controller"
ROUTES = RouteSet("nginx", "seatrial.test", "0a1b", "key", "team", "ist-edge-", {}, {}, {})
SCALE_TEST = ScaleTestReference("seatrial.dev/v1alpha1", "team", "edge", "uid-edge")
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\n\r\n"


def facts_of(controller=NGINX, replicas=("a", "b"), memory_limit=None):
    pods = [
        ControllerPod(
            Replica(name, "127.0.0.1", 80),
            f"uid-{name}",
            "proxy",
            "proxy:1",
            0,
            "node",
            memory_limit,
        )
        for name in replicas
    ]
    found = Controller("edge", {"matchLabels": {"app": "proxy"}}, pods)
    return Facts(
        "v1.34.0", Target("IngressClass", "nginx", controller), profile_of(controller), found
    )


def unguarded():
    """The headroom of a controller that does not reload."""
    return Headroom(ProberConfig(SCALE_TEST, ROUTES, [], Replica("b", "", 0), [1], 1, 1, 1), print)


def good_answer(route, port=BACKEND_PORT):
    return b"HTTP/1.1 200 OK\r\n\r\n" + token(ROUTES.key, ROUTES.path(route), port).encode()


@asynccontextmanager
async def listening(handle, name="a"):
    async with await asyncio.start_server(handle, "127.0.0.1", 0) as server:
        yield Replica(name, "127.0.0.1", server.sockets[0].getsockname()[1])


def proxy(answer, name="a"):
    """A replica that replies with the bytes that `await answer(route)` gives."""

    async def handle(reader, writer):
        with closing(writer):
            if route := re.match(rb"GET /([^/]+)/", await reader.read(4096)):
                writer.write(await answer(route[1].decode()))

    return listening(handle, name)


class Watches:
    """Takes the place of the prober's client, with watches whose events a test sends."""

    def __init__(self):
        self.opened = 0
        self._events = asyncio.Queue()
        self.scale_test_events = asyncio.Queue()
        self.send_scale_test()

    def send_scale_test(self, kind="MODIFIED", metadata=None, **fields):
        obj = {"metadata": {"uid": SCALE_TEST.uid, **(metadata or {})}, **fields}
        self.scale_test_events.put_nowait({"type": kind, "object": obj})

    def send_event(self, kind, obj):
        self._events.put_nowait({"type": kind, "object": obj})

    def end(self):
        """End the watches early, as an API server does when it shuts down."""
        self._events.put_nowait(None)

    async def send(self, method, path):
        return {"items": []}

    @asynccontextmanager
    async def watch(self, path, selectors, seconds):
        async def events(queue):
            while event := await queue.get():
                yield event

        if path == SCALE_TEST.collection:
            yield events(self.scale_test_events)
            return
        self.opened += 1
        self._events = asyncio.Queue()
        yield events(self._events)


def informer_of(*pods):
    informer = Informer(None, Query(PODS))
    for each in pods:
        informer._apply(Change("ADDED", each, 0))
    return informer


def pod(name, container=None, **status):
    ports = [{"name": "metrics", "containerPort": 9000}, {"name": "web", "containerPort": 8000}]
    containers = [{"name": "side", "image": "s"}, {"name": "proxy", "image": "p", "ports": ports}]
    return {
        "metadata": {"name": name, "uid": f"uid-{name}", "labels": {"app": "proxy"}},
        "spec": {"containers": containers},
        "status": {
            "phase": "Running",
            "podIP": "127.0.0.1",
            "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [
                {"restartCount": 0, "state": {"running": {}}, **(container or {})}
            ],
            **status,
        },
    }
