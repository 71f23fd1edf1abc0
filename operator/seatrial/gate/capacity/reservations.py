"""Builds the pods that keep a new database's capacity until its own pods arrive. No I/O.

A GatedDatabaseCluster ("gate") proves capacity with placeholder pods, and deletes them before it
creates the database. Three kinds of pod keep other gates and autoscalers from taking that capacity
in the meantime.

A *reservation* is never scheduled, but is nominated to a node. The scheduler counts a nominated pod
only against pods of equal or lower priority. So the capacity is taken for every placeholder, and
free for the database. Kubernetes does not promise that anyone but the scheduler may nominate a pod.
If nominations are ignored, the database's pods preempt any placeholders in their way.

A *holder* runs on that node and requests no resources. It keeps autoscalers from removing the node.
Its preferred affinity, which the scheduler scores both ways, attracts the database's pods.

A *forecast* is added on Karpenter's nodes. Karpenter ignores nominated pods, so it would consider
the node empty and consolidate running pods onto it. But it does count Unschedulable pods. So a
forecast has the reservation's size, is never scheduled, and is marked Unschedulable.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from seatrial.gate.capacity.affinity import crosses_namespaces, node_terms, repels, restricted_to
from seatrial.gate.capacity.placeholders import POOL_LABEL, idle_pod, resources_of
from seatrial.gate.capacity.pools import ContainerResources, Pool, total
from seatrial.gate.capacity.registry import Allocation
from seatrial.gate.profiles.placement import HOSTNAME, PREFERRED
from seatrial.gate.queries import FORECAST, HOLDER, RESERVATION
from seatrial.gate.resource import Gate
from seatrial.gate.templates import digest_of
from seatrial.kube.objects import condition_of, dig, label_of, labels_of, name_of
from seatrial.model.base import GROUP, ROLE_LABEL, Json
from seatrial.runtime.pods import on_node

RESERVED = "seatrial-reserved"
"""The PriorityClass of these pods. Its value is -1, and it never preempts."""

_NODE, _ORDINAL, _REPLACES = (f"{GROUP}/{each}" for each in ("node", "ordinal", "replaces"))
_NEVER_SCHEDULED = {"schedulingGates": [{"name": f"{GROUP}/{RESERVATION}"}]}
_NODE_POOL = "karpenter.sh/nodepool"
_NO_REQUESTS = {
    "requests": {"cpu": "0", "memory": "0"},
    "limits": {"cpu": "100m", "memory": "32Mi"},
}


@dataclass(frozen=True)
class ReservationInfo:
    """The labels and annotations that say which database pod one of these pods stands for."""

    node: str
    pool: str
    ordinal: int
    """The pod is deleted once more than this many of the pool's pods are on the node."""
    replaces: bool
    """Whether the awaited pod replaces a running one."""

    @classmethod
    def of(cls, pod: Json) -> "ReservationInfo":
        notes = dig(pod, "metadata", "annotations") or {}
        pool = label_of(pod, POOL_LABEL) or ""
        return cls(notes.get(_NODE, ""), pool, int(notes.get(_ORDINAL, 0)), _REPLACES in notes)


def pods_for(gate: Gate, allocations: Iterable[Allocation], *, replacing: bool) -> Iterator[Json]:
    """A reservation and a holder for each allocation, unless it would block the database's pod."""
    numbered: Counter[tuple[str, str]] = Counter()
    for node, pool, _ in allocations:
        info = ReservationInfo(node, pool.name, numbered[node, pool.name], replacing)
        numbered[node, pool.name] += 1
        rules = pool.rules("tolerations", "schedulerName")
        if pool.priority >= 0:
            size = resources_of(ContainerResources(total([pool.requests, pool.overhead]), {}))
            yield _pod(gate, RESERVATION, info, size, rules | _NEVER_SCHEDULED)
        affinity = on_node(node) | _affinity_to_database(pool, gate.namespace)
        holder = _pod(gate, HOLDER, info, _NO_REQUESTS, rules | {"affinity": affinity})
        if not (crosses_namespaces(pool) and repels(pool, labels_of(holder), gate.namespace)):
            yield holder


def forecast_for(gate: Gate, reservation: Json, pool: Pool, node: Json) -> Json | None:
    """The forecast for a reservation, or None if Karpenter does not manage the node."""
    if not label_of(node, _NODE_POOL):
        return None
    # Require a Karpenter node, so that no other autoscaler adds one for this pod. Prefer the
    # reserved node, so that Karpenter counts the pod there.
    own = Pool("", 1, placement=pool.rules("nodeSelector", "tolerations"))
    karpenters = {"matchExpressions": [{"key": _NODE_POOL, "operator": "Exists"}]}
    rules = restricted_to(restricted_to(own, node_terms(pool)), [karpenters]).placement
    host = {
        "key": HOSTNAME,
        "operator": "In",
        "values": [label_of(node, HOSTNAME) or name_of(node)],
    }
    rules["affinity"]["nodeAffinity"][PREFERRED] = [
        {"weight": 100, "preference": {"matchExpressions": [host]}}
    ]
    # A webhook may have injected a sidecar, and will inject it into the forecast too.
    size = next(
        it["resources"] for it in reservation["spec"]["containers"] if it["name"] == RESERVATION
    )
    return _pod(gate, FORECAST, ReservationInfo.of(reservation), size, rules | _NEVER_SCHEDULED)


def role_of(pod: Json) -> str | None:
    return label_of(pod, ROLE_LABEL)


def by_gate_namespace(pod: Json) -> list[str]:
    """Index reservations by the namespace of their gate."""
    gate = dig(pod, "metadata", "annotations", f"{GROUP}/gate") or ""
    return [gate.partition("/")[0]] if role_of(pod) == RESERVATION else []


def status_patch(pod: Json) -> Json | None:
    """The status patch that a reservation or forecast still needs to take effect, if any."""
    node = ReservationInfo.of(pod).node
    if role_of(pod) == RESERVATION:
        is_done = dig(pod, "status", "nominatedNodeName") == node
        return None if is_done else {"status": {"nominatedNodeName": node}}
    if condition_of(pod, "PodScheduled").get("reason") == "Unschedulable":
        return None
    message = f"This pod tells Karpenter that a database pod will soon need the node {node}."
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return {"status": {"conditions": [condition | {"message": message}]}}


def _pod(gate: Gate, role: str, info: ReservationInfo, resources: Json, spec: Json) -> Json:
    """A reservation, holder or forecast. Its name is deterministic, so a restart finds it again."""
    pod = idle_pod(role, gate.image, RESERVED)
    # All gates' pods share one namespace, so the name depends on the gate's whole UID.
    allocation = digest_of(
        [gate.uid, gate.generation, info.node, info.pool, info.ordinal, resources]
    )
    metadata = pod["metadata"]
    metadata["name"] = f"{gate.prefix}{role}-{allocation[:12]}"
    metadata["labels"][POOL_LABEL] = info.pool
    metadata["annotations"] |= {
        f"{GROUP}/gate": f"{gate.namespace}/{gate.name}",
        _NODE: info.node,
        _ORDINAL: str(info.ordinal),
        **({_REPLACES: "true"} if info.replaces else {}),
    }
    pod["spec"] |= spec
    pod["spec"]["containers"][0]["resources"] = resources
    return pod


def _affinity_to_database(pool: Pool, namespace: str) -> Json:
    """The holder's affinity, which attracts the pool's pods to its node.

    It attracts Job pods too, because a volume is bound where its first pod runs.
    """
    where = {"namespaces": [namespace], "topologyKey": HOSTNAME}
    terms = [
        {"weight": 100, "podAffinityTerm": {"labelSelector": it, **where}} for it in pool.selectors
    ]
    return {"podAffinity": {PREFERRED: terms}} if terms else {}
