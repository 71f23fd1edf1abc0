"""Noticing, while a test runs, that the controller, its nodes or the backend are in trouble."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from seatrial.ingress.facts import LOST_READINESS, RESTARTED, Controller, Trip
from seatrial.ingress.measuring.discovery import restarts_of, serving
from seatrial.ingress.pod.records import Reading, memory_of
from seatrial.kube.client import Client, Query
from seatrial.kube.errors import KubeError
from seatrial.kube.objects import condition_of, dig, is_deleting, is_ready, name_of, uid_of
from seatrial.kube.resources import EVENTS
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.quantity import format_mebibytes
from seatrial.model.status import Finding
from seatrial.model.verdict import warning
from seatrial.runtime.errors import CannotMeasure

# A pod's status.reason, from a kubelet that shuts down or about one that has fallen silent.
_NODE_GONE = ("Terminated", "NodeShutdown", "NodeLost")
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
_KILLED = 137


class NodeTrouble(CannotMeasure):
    """A node went away or is short of something. The load may have had a part in that."""


class ReplicaGuard:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._joined: set[str] = set()
        """The UIDs of later replicas that have been Ready."""
        self.later: set[str] = set()
        """The names of replicas that were still pending at the start, or came later."""

    def inspect(self, pods: Iterable[Json], *, scaling: bool = False) -> Trip | None:
        """Whether any replica has restarted or lost Ready.

        Raises CannotMeasure if one was taken away, unless we are `scaling`.
        """
        present = {uid_of(pod): pod for pod in pods if not is_deleting(pod)}
        watched = []
        for known in self._controller.pods:
            name, pod = known.replica.name, present.pop(known.uid, None)
            if pod:
                watched.append((pod, known.restarts))
            elif not scaling:
                message = f"The controller's pod {name} was deleted or relabelled during the run."
                remedy = "Run it again when the controller is not being rolled out or drained."
                raise CannotMeasure(IngressCode.CONTROLLER_CHANGED, f"Pod/{name}", message, remedy)
        later = serving(present.values(), self._controller.selector)
        self.later.update(map(name_of, later))
        self._joined.update(uid_of(pod) for pod in later if is_ready(pod))
        watched += [(pod, 0) for uid, pod in present.items() if uid in self._joined]
        for pod, _ in watched:
            inspect_node(pod)
        starting = [(pod, 0) for pod in later if uid_of(pod) not in self._joined]
        for pod, restarts_before in watched + starting:
            if trip := _went_down(pod, restarts_before):
                return trip
        # The prober dials pods, so it still gets answers from one that the Service has dropped.
        unready = next((name_of(pod) for pod, _ in watched if not is_ready(pod)), None)
        return (
            Trip(LOST_READINESS, unready, "lost Ready, and so left its Service")
            if unready
            else None
        )


def inspect_memory(controller: Controller, reading: Reading, percent: int) -> Trip | None:
    used = memory_of(reading) or 0
    for pod in controller.pods:
        limit = pod.memory_limit
        if pod.replica.name == reading.replica and limit and used * 100 > limit * percent:
            evidence = f"used {format_mebibytes(used)} of its limit of {format_mebibytes(limit)}"
            return Trip(
                IngressCode.NEAR_MEMORY_LIMIT, reading.replica, evidence, short_of_memory=True
            )
    return None


def pressure_on(names: set[str], nodes: Iterable[Json]) -> Finding | None:
    for node in (each for each in nodes if name_of(each) in names):
        for pressure in _PRESSURES:
            if condition_of(node, pressure).get("status") == "True":
                message = f"The controller's node {name_of(node)} reports {pressure}."
                remedy = (
                    "Give the controller requests that cover its use, or make room on that node."
                )
                return warning(IngressCode.NODE_PRESSURE, f"Node/{name_of(node)}", message, remedy)
    return None


def inspect_backend(pod: Json) -> None:
    inspect_node(pod)
    if trip := _went_down(pod, 0):
        message = f"The test's own backend {trip.evidence}, which is no fault of the controller."
        remedy = "Check the node that it ran on, and run it again."
        raise CannotMeasure(CommonCode.POD_LOST, f"Pod/{name_of(pod)}", message, remedy)


async def with_cause(client: Client, namespace: str, trip: Trip) -> Trip:
    """A container's status does not tell that its liveness probe killed it. An Event does."""
    if trip.code != RESTARTED or trip.oom_killed:
        return trip
    query = Query(EVENTS, namespace, fields=f"involvedObject.uid={trip.uid},reason=Killing")
    with suppress(KubeError):
        for event in (await client.list_all(query))[0]:
            recent = (event.get("lastTimestamp") or "") >= trip.started_at
            if recent and "failed liveness probe" in event.get("message", ""):
                evidence = f"{trip.evidence} after failing its liveness probe"
                return replace(trip, evidence=evidence, by_liveness_probe=True)
    if trip.exit_code != _KILLED:
        return trip
    # A runtime can miss the kernel's notice, and then knows only of the SIGKILL.
    evidence = f"{trip.evidence}, suspected to be for lack of memory"
    return replace(trip, evidence=evidence, short_of_memory=True)


def inspect_node(pod: Json) -> None:
    # For a silent node the control plane withdraws Ready alone. A kubelet would say why.
    silent = (
        not is_ready(pod)
        and condition_of(pod, "ContainersReady").get("status") == "True"
        and condition_of(pod, "Ready").get("reason") != "ReadinessGatesNotReady"
    )
    if silent or dig(pod, "status", "reason") in _NODE_GONE:
        raise node_lost(name_of(pod), dig(pod, "spec", "nodeName"))


def node_lost(pod: str, node: str) -> NodeTrouble:
    message = f"The node {node} went away during the run, with the pod {pod}."
    remedy = "Find out why, and whether it ran out of memory, before you run it again."
    return NodeTrouble(IngressCode.NODE_LOST, f"Node/{node}", message, remedy)


def _went_down(pod: Json, restarts_before: int) -> Trip | None:
    def trip(why: str) -> Trip:
        return Trip(RESTARTED, name_of(pod), f"went down ({why})", uid_of(pod))

    if reason := dig(pod, "status", "phase") == "Failed" and dig(pod, "status", "reason"):
        return trip(reason)
    containers = dig(pod, "status", "containerStatuses") or []
    ends = [dig(each, "state", "terminated") for each in containers]
    # Between two starts a container is waiting, and its count has yet to rise.
    restarted = restarts_of(pod) > restarts_before
    for each in containers:
        if restarted or dig(each, "state", "waiting"):
            ends.append(dig(each, "lastState", "terminated"))
    if end := max(filter(None, ends), key=lambda each: each.get("finishedAt") or "", default=None):
        oom_killed = end.get("reason") == "OOMKilled"
        return replace(
            trip(f"{end.get('reason')}, exit code {end.get('exitCode')}"),
            started_at=end.get("startedAt") or "",
            exit_code=end.get("exitCode"),
            oom_killed=oom_killed,
            short_of_memory=oom_killed,
        )
    return trip("no reason is given") if restarted else None
