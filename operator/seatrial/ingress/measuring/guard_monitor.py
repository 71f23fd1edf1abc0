"""Applies a scale test's safety guards to the pods and nodes that the operator watches.

The guards themselves are in `guards.py`. This module runs them whenever an informer has a change.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from seatrial.ingress.facts import Controller, GuardViolation
from seatrial.ingress.measuring import guards
from seatrial.ingress.measuring.discovery import (
    ControllerSearch,
    active_pods,
    is_reachable,
    replicas,
)
from seatrial.ingress.measuring.guards import NodeProblem, ReplicaGuard
from seatrial.ingress.measuring.probe_events import find_liveness_kill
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
class GuardMonitor:
    search: ControllerSearch
    pods: Informer
    """The pods that Seatrial created in the test's namespace."""
    nodes: Informer
    proxies: Informer | None
    """The controller's pods. None if the test sends its requests to spec.controller.address."""
    backend: Json

    async def wait_for_violation(self, guard: ReplicaGuard, prober: Json) -> GuardViolation:
        """Wait until a replica violates a guard. Raise CannotMeasure if a pod or node is lost."""
        latest_backend, latest_prober = tracker(self.pods, self.backend), tracker(self.pods, prober)

        def find_violation() -> GuardViolation | None:
            guards.inspect_backend(latest_backend())
            # If the prober's node dies, its log only falls silent, so the pod is checked here.
            guards.inspect_node(latest_prober())
            return self._inspect(guard, self.proxies or [])

        return await until(find_violation, *self._informers)

    async def recheck(self, guard: ReplicaGuard, runner: Client) -> GuardViolation | None:
        """Check the guards once with direct reads, because a broken watch shows no changes."""
        name = name_of(self.backend)
        backend = await runner.get(PODS, self.pods.query.namespace, name)
        if backend is None or is_deleting(backend):
            message, remedy = "Something else deleted the backend.", "Run it again."
            raise CannotMeasure(CommonCode.POD_LOST, f"Pod/{name}", message, remedy)
        guards.inspect_backend(backend)
        if self.proxies is None:
            return None
        pods, _ = await runner.list_all(query := self.proxies.query)
        return self._inspect(guard, pods) or await find_liveness_kill(
            runner, str(query.namespace), filter(self.search.is_proxy, pods)
        )

    async def wait_for_size(
        self, controller: Controller, count: int
    ) -> Controller | GuardViolation:
        """Wait for `count` Ready replicas.

        Return the resized controller, or a guard's violation.
        """
        guard, serve_timeout = ReplicaGuard(controller), self.search.spec.serve_timeout

        def present() -> list[Json]:
            return active_pods(
                filter(self.search.is_proxy, self.proxies or []), controller.selector
            )

        def settled() -> GuardViolation | bool:
            violation = self._inspect(guard, self.proxies or [], scaling=True)
            return violation or (len(present()) == count and all(map(is_reachable, present())))

        outcome = await within(serve_timeout, settled, *self._informers)
        if isinstance(outcome, GuardViolation):
            return outcome
        if outcome:
            return replace(controller, pods=replicas(present(), self.search))
        why = next(filter(None, map(why_waiting, present())), "")
        message = (
            f"After {format_duration(serve_timeout)} the controller has"
            f" {sum(map(is_reachable, present()))} Ready replicas, and not {count}. {why}"
        )
        remedy = "Free capacity for them, and pause whatever else sets the controller's size."
        raise CannotMeasure(IngressCode.REPLICA_NOT_READY, "spec.replicas", message.strip(), remedy)

    @property
    def _informers(self) -> list[Informer]:
        return [self.pods, self.nodes, *([self.proxies] if self.proxies else [])]

    def _inspect(
        self, guard: ReplicaGuard, pods: Iterable[Json], *, scaling: bool = False
    ) -> GuardViolation | None:
        # The controller's control plane pods can have the same labels as its proxies.
        proxies = list(filter(self.search.is_proxy, pods))
        in_use = {dig(pod, "spec", "nodeName") for pod in proxies}
        violation = guard.inspect(proxies, scaling=scaling)
        pressure = self.search.spec.guards.node_pressure and guards.pressure_on(in_use, self.nodes)
        if pressure and not violation:
            raise NodeProblem(
                IngressCode.NODE_PRESSURE, pressure.subject, pressure.message, pressure.remedy
            )
        return violation
