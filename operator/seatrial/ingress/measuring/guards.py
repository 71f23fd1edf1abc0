"""The safety guards of a scale test: checks that detect when its load is doing harm.

They look at the ingress controller's pods, at their nodes, and at the test's own backend pod. A
problem of the controller is returned as a GuardViolation, which fails the test. Any other problem
is raised as CannotMeasure.
"""

from collections.abc import Iterable
from dataclasses import replace

from seatrial.ingress.facts import LOST_READINESS, RESTARTED, Controller, GuardViolation
from seatrial.ingress.measuring.discovery import active_pods, restarts_of
from seatrial.ingress.measuring.probe_events import running_since
from seatrial.ingress.pod.records import Reading, memory_of
from seatrial.kube.objects import condition_of, dig, is_deleting, is_ready, name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.quantity import format_mebibytes
from seatrial.model.status import Finding
from seatrial.model.verdict import warning
from seatrial.runtime.errors import CannotMeasure

# Values of a pod's status.reason after its node has shut down or stopped reporting.
_NODE_GONE = ("Terminated", "NodeShutdown", "NodeLost")
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")


class NodeProblem(CannotMeasure):
    """A node was lost or is under resource pressure. The test's load may have caused that."""


class ReplicaGuard:
    """Detects replicas of the controller that restart or lose Ready during one round."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._joined: set[str] = set()
        """The UIDs of those later replicas that have been Ready at some time."""
        self.later: set[str] = set()
        """The names of replicas that were still pending at the start, or came later."""

    def inspect(self, pods: Iterable[Json], *, scaling: bool = False) -> GuardViolation | None:
        """Return a violation if any replica has restarted or lost Ready.

        Raise CannotMeasure if a replica was deleted, unless the test itself is `scaling` them.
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
        later = active_pods(present.values(), self._controller.selector)
        self.later.update(map(name_of, later))
        self._joined.update(uid_of(pod) for pod in later if is_ready(pod))
        watched += [(pod, 0) for uid, pod in present.items() if uid in self._joined]
        for pod, _ in watched:
            inspect_node(pod)
        starting = [(pod, 0) for pod in later if uid_of(pod) not in self._joined]
        for pod, restarts_before in watched + starting:
            if violation := _crash_violation(pod, restarts_before):
                return violation
        # The prober connects to pod IPs, so its requests still succeed on a pod that is not Ready.
        # Only this check notices that real traffic no longer reaches the pod.
        if unready := next((pod for pod, _ in watched if not is_ready(pod)), None):
            evidence = "lost Ready, and so left its Service"
            return GuardViolation(
                LOST_READINESS, name_of(unready), evidence, uid_of(unready), running_since(unready)
            )
        return None


def inspect_memory(controller: Controller, reading: Reading, percent: int) -> GuardViolation | None:
    """Return a violation if the reading is above `percent` of the replica's memory limit."""
    used = memory_of(reading) or 0
    for pod in controller.pods:
        limit = pod.memory_limit
        if pod.replica.name == reading.replica and limit and used * 100 > limit * percent:
            evidence = f"used {format_mebibytes(used)} of its limit of {format_mebibytes(limit)}"
            return GuardViolation(
                IngressCode.NEAR_MEMORY_LIMIT, reading.replica, evidence, short_of_memory=True
            )
    return None


def pressure_on(names: set[str], nodes: Iterable[Json]) -> Finding | None:
    """Return a finding if one of the named nodes reports memory, disk or PID pressure."""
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
    """Raise CannotMeasure if the test's backend pod has crashed or lost its node."""
    inspect_node(pod)
    if violation := _crash_violation(pod, 0):
        message = (
            f"The test's own backend {violation.evidence}, which is no fault of the controller."
        )
        remedy = "Check the node that it ran on, and run it again."
        raise CannotMeasure(CommonCode.POD_LOST, f"Pod/{name_of(pod)}", message, remedy)


def inspect_node(pod: Json) -> None:
    """Raise NodeTrouble if the pod's status shows that its node is gone."""
    # When a node stops reporting, the control plane sets Ready to false and leaves ContainersReady
    # true. A live kubelet would change both, unless a readiness gate is the reason.
    silent = (
        not is_ready(pod)
        and condition_of(pod, "ContainersReady").get("status") == "True"
        and condition_of(pod, "Ready").get("reason") != "ReadinessGatesNotReady"
    )
    if silent or dig(pod, "status", "reason") in _NODE_GONE:
        raise node_lost(name_of(pod), dig(pod, "spec", "nodeName"))


def node_lost(pod: str, node: str) -> NodeProblem:
    message = f"The node {node} went away during the run, with the pod {pod}."
    remedy = "Find out why, and whether it ran out of memory, before you run it again."
    return NodeProblem(IngressCode.NODE_LOST, f"Node/{node}", message, remedy)


def _crash_violation(pod: Json, restarts_before: int) -> GuardViolation | None:
    """Return a violation if the pod has failed, or one of its containers has ended or restarted."""

    def violation(why: str) -> GuardViolation:
        return GuardViolation(RESTARTED, name_of(pod), f"went down ({why})", uid_of(pod))

    if reason := dig(pod, "status", "phase") == "Failed" and dig(pod, "status", "reason"):
        return violation(reason)
    containers = dig(pod, "status", "containerStatuses") or []
    ends = [dig(each, "state", "terminated") for each in containers]
    # A crashed container is waiting until it starts again, and restartCount rises only then.
    restarted = restarts_of(pod) > restarts_before
    for each in containers:
        if restarted or dig(each, "state", "waiting"):
            ends.append(dig(each, "lastState", "terminated"))
    if end := max(filter(None, ends), key=lambda each: each.get("finishedAt") or "", default=None):
        oom_killed = end.get("reason") == "OOMKilled"
        return replace(
            violation(f"{end.get('reason')}, exit code {end.get('exitCode')}"),
            started_at=end.get("startedAt") or "",
            exit_code=end.get("exitCode"),
            oom_killed=oom_killed,
            short_of_memory=oom_killed,
        )
    return violation("no reason is given") if restarted else None
