"""Holding the watched pods and nodes against the guards, while a run goes on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from seatrial.ingress.facts import Controller, Trip
from seatrial.ingress.measuring import guards
from seatrial.ingress.measuring.discovery import Search, is_reachable, replicas, serving
from seatrial.ingress.measuring.guards import NodeTrouble, ReplicaGuard
from seatrial.kube.client import Client
from seatrial.kube.informer import Informer, until, within
from seatrial.kube.objects import dig, is_deleting, name_of
from seatrial.kube.resources import PODS
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_duration
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.pods import tracker, why_waiting


@dataclass(frozen=True)
class Lookout:
    search: Search
    pods: Informer
    """Seatrial's own."""
    nodes: Informer
    proxies: Informer | None
    """None for a controller that is asked by address."""
    backend: Json

    async def await_trip(self, guard: ReplicaGuard, prober: Json) -> Trip:
        """Raises CannotMeasure if a pod or a node is taken away first."""
        latest_backend, latest_prober = tracker(self.pods, self.backend), tracker(self.pods, prober)

        def tripped() -> Trip | None:
            guards.inspect_backend(latest_backend())
            guards.inspect_node(latest_prober())  # whose log would only fall silent
            return self._inspect(guard, self.proxies or [])

        return await until(tripped, *self._informers)

    async def look_afresh(self, guard: ReplicaGuard, runner: Client) -> Trip | None:
        """The same once more, without the watches: one that is broken or silent shows no change."""
        name = name_of(self.backend)
        backend = await runner.get(PODS, self.pods.query.namespace, name)
        if backend is None or is_deleting(backend):
            message, remedy = "Something else deleted the backend.", "Run it again."
            raise CannotMeasure(CommonCode.POD_LOST, f"Pod/{name}", message, remedy)
        guards.inspect_backend(backend)
        pods = (await runner.list_all(self.proxies.query))[0] if self.proxies else []
        return self._inspect(guard, pods)

    async def await_size(self, controller: Controller, count: int) -> Controller | Trip:
        """The controller once it has that many Ready replicas, unless a guard trips first."""
        guard, patience = ReplicaGuard(controller), self.search.spec.patience

        def present() -> list[Json]:
            return serving(filter(self.search.is_proxy, self.proxies or []), controller.selector)

        def settled() -> Trip | bool:
            trip = self._inspect(guard, self.proxies or [], scaling=True)
            return trip or (len(present()) == count and all(map(is_reachable, present())))

        outcome = await within(patience, settled, *self._informers)
        if isinstance(outcome, Trip):
            return outcome
        if outcome:
            return replace(controller, pods=replicas(present(), self.search))
        why = next(filter(None, map(why_waiting, present())), "")
        message = (
            f"After {format_duration(patience)} the controller has"
            f" {sum(map(is_reachable, present()))} Ready replicas, and not {count}. {why}"
        )
        remedy = "Make room for them, and pause whatever else sets the controller's size."
        raise CannotMeasure(IngressCode.REPLICA_NOT_READY, "spec.replicas", message.strip(), remedy)

    @property
    def _informers(self) -> list[Informer]:
        return [self.pods, self.nodes, *([self.proxies] if self.proxies else [])]

    def _inspect(
        self, guard: ReplicaGuard, pods: Iterable[Json], *, scaling: bool = False
    ) -> Trip | None:
        proxies = list(filter(self.search.is_proxy, pods))  # a control plane can have their labels
        in_use = {dig(pod, "spec", "nodeName") for pod in proxies}
        trip = guard.inspect(proxies, scaling=scaling)
        pressure = self.search.spec.guards.node_pressure and guards.pressure_on(in_use, self.nodes)
        if pressure and not trip:
            raise NodeTrouble(
                IngressCode.NODE_PRESSURE, pressure.subject, pressure.message, pressure.remedy
            )
        return trip
