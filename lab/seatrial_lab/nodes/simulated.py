"""Stand-ins for nodes, where real ones cannot run. They report pods as running, and run nothing."""

import threading
from contextlib import suppress

from seatrial.kube.errors import Conflict, NotFound
from seatrial.kube.objects import dig, is_deleting, uid_of
from seatrial.model.base import Json
from seatrial.model.status import now
from seatrial_lab.api import named
from seatrial_lab.lab import Lab
from seatrial_lab.nodes.spec import GROUP_LABEL, NodeSpec

_ROOM = {"cpu": "2", "memory": "8Gi", "pods": "110"}


class SimulatedFleet:
    def __init__(self, lab: Lab) -> None:
        self._api = lab.api()
        self._running: list[NodeSpec] = []
        threading.Thread(target=self._play_kubelets, daemon=True).start()

    def nodes(self) -> list[NodeSpec]:
        return list(self._running)

    def start(self, node: NodeSpec) -> None:
        obj = named("Node", node.name)
        obj["metadata"]["labels"] = {
            GROUP_LABEL: node.group,
            "kubernetes.io/hostname": node.name,
            "kubernetes.io/os": "linux",
        }
        ready = {"type": "Ready", "status": "True", "reason": "Simulated"}
        self._api.create({**obj, "status": {"capacity": _ROOM, "conditions": [ready]}})
        self._api.patch(obj, {"spec": {"taints": node.taints}})  # admission has added not-ready
        self._running.append(node)

    def stop(self, node: NodeSpec) -> None:
        self._running.remove(node)
        self._api.delete(named("Node", node.name))

    def _play_kubelets(self) -> None:
        for change, pod in self._api.watch("Pod", fieldSelector="spec.nodeName!="):
            with suppress(NotFound, Conflict):
                if change != "DELETED" and is_deleting(pod):
                    # A StatefulSet may have given its name to the next pod already.
                    self._api.delete(pod, gracePeriodSeconds=0, preconditions={"uid": uid_of(pod)})
                elif change != "DELETED" and pod["status"]["phase"] == "Pending":
                    self._api.patch(pod, {"status": _started(pod)}, "status")


def _started(pod: Json) -> Json:
    if any(owner["kind"] == "Job" for owner in dig(pod, "metadata", "ownerReferences") or []):
        return {"phase": "Succeeded"}
    since = {"status": "True", "lastTransitionTime": now().isoformat()}
    conditions = [{"type": name, **since} for name in ("PodScheduled", "ContainersReady", "Ready")]
    return {"phase": "Running", "conditions": conditions}
