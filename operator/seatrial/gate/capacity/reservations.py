"""The pods that keep a database's room from the gate's opening until its own pods come. No I/O.

A reservation is never scheduled. It is nominated to a node, and the scheduler counts a nominated
pod against pods of equal or lower priority only. So its room is full for every placeholder, and
free for the database. Kubernetes does not promise that others than the scheduler may nominate a
pod. Where that counts for nothing, the database's pods preempt any placeholders in their way.

A holder runs on that node and takes no room. It keeps autoscalers from removing the node, and its
preferred affinity, which the scheduler scores both ways, draws the database's pods there.

Karpenter does not count nominated pods. It would take a held node for empty, and consolidate
running pods onto it. It does count Unschedulable pods, so on its nodes a reservation also gets a
forecast: a pod of the same size that is never scheduled either, and is marked Unschedulable.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from seatrial.gate.capacity.affinity import confined, crosses_namespaces, node_terms, repels
from seatrial.gate.capacity.board import Seat
from seatrial.gate.capacity.placeholders import POOL_LABEL, idle_pod, resources_of
from seatrial.gate.capacity.pools import Pool, Share, total
from seatrial.gate.profiles.placement import HOSTNAME, PREFERRED
from seatrial.gate.queries import FORECAST, HOLDER, RESERVATION
from seatrial.gate.resource import Gate
from seatrial.gate.templates import digest_of
from seatrial.kube.objects import condition_of, dig, label_of, labels_of, name_of
from seatrial.model.base import GROUP, ROLE_LABEL, Json
from seatrial.runtime.pods import on_node

RESERVED = "seatrial-reserved"
"""The PriorityClass of both: -1, and never preempting."""

_NODE, _ORDINAL, _REPLACES = (f"{GROUP}/{each}" for each in ("node", "ordinal", "replaces"))
_NEVER_SCHEDULED = {"schedulingGates": [{"name": f"{GROUP}/{RESERVATION}"}]}
_NODE_POOL = "karpenter.sh/nodepool"
_WEIGHTLESS = {"requests": {"cpu": "0", "memory": "0"}, "limits": {"cpu": "100m", "memory": "32Mi"}}


@dataclass(frozen=True)
class Hold:
    """What a reservation or a holder says of itself."""

    node: str
    pool: str
    ordinal: int
    """It is released once more than this many of the pool's pods have come to the node."""
    replaces: bool
    """Whether the pod that it waits for replaces one that is running."""

    @classmethod
    def of(cls, pod: Json) -> "Hold":
        notes = dig(pod, "metadata", "annotations") or {}
        pool = label_of(pod, POOL_LABEL) or ""
        return cls(notes.get(_NODE, ""), pool, int(notes.get(_ORDINAL, 0)), _REPLACES in notes)


def pods_for(gate: Gate, seats: Iterable[Seat], *, replacing: bool) -> Iterator[Json]:
    """A reservation and a holder for each seat, unless either would stand in the pod's own way."""
    numbered: Counter[tuple[str, str]] = Counter()
    for node, pool, _ in seats:
        hold = Hold(node, pool.name, numbered[node, pool.name], replacing)
        numbered[node, pool.name] += 1
        rules = pool.rules("tolerations", "schedulerName")
        if pool.priority >= 0:
            size = resources_of(Share(total([pool.requests, pool.overhead]), {}))
            yield _pod(gate, RESERVATION, hold, size, rules | _NEVER_SCHEDULED)
        affinity = on_node(node) | _drawing(pool, gate.namespace)
        holder = _pod(gate, HOLDER, hold, _WEIGHTLESS, rules | {"affinity": affinity})
        if not (crosses_namespaces(pool) and repels(pool, labels_of(holder), gate.namespace)):
            yield holder


def forecast_for(gate: Gate, reservation: Json, pool: Pool, node: Json) -> Json | None:
    """None unless the node is Karpenter's."""
    if not label_of(node, _NODE_POOL):
        return None
    # No other autoscaler can make a node for it, and Karpenter tries the reserved one first.
    own = Pool("", 1, placement=pool.rules("nodeSelector", "tolerations"))
    karpenters = {"matchExpressions": [{"key": _NODE_POOL, "operator": "Exists"}]}
    rules = confined(confined(own, node_terms(pool)), [karpenters]).placement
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
    return _pod(gate, FORECAST, Hold.of(reservation), size, rules | _NEVER_SCHEDULED)


def role_of(pod: Json) -> str | None:
    return label_of(pod, ROLE_LABEL)


def by_gate_namespace(pod: Json) -> list[str]:
    """An index of reservations."""
    gate = dig(pod, "metadata", "annotations", f"{GROUP}/gate") or ""
    return [gate.partition("/")[0]] if role_of(pod) == RESERVATION else []


def status_patch(pod: Json) -> Json | None:
    """What a reservation or a forecast still needs before it counts."""
    node = Hold.of(pod).node
    if role_of(pod) == RESERVATION:
        is_done = dig(pod, "status", "nominatedNodeName") == node
        return None if is_done else {"status": {"nominatedNodeName": node}}
    if condition_of(pod, "PodScheduled").get("reason") == "Unschedulable":
        return None
    message = f"It tells Karpenter of a database's pod that is yet to come to {node}."
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return {"status": {"conditions": [condition | {"message": message}]}}


def _pod(gate: Gate, role: str, hold: Hold, resources: Json, spec: Json) -> Json:
    pod = idle_pod(role, gate.image, RESERVED)
    # Gates of every namespace share these names, so they have the whole UID in them.
    seat = digest_of([gate.uid, gate.generation, hold.node, hold.pool, hold.ordinal, resources])
    metadata = pod["metadata"]
    metadata["name"] = f"{gate.prefix}{role}-{seat[:12]}"
    metadata["labels"][POOL_LABEL] = hold.pool
    metadata["annotations"] |= {
        f"{GROUP}/gate": f"{gate.namespace}/{gate.name}",
        _NODE: hold.node,
        _ORDINAL: str(hold.ordinal),
        **({_REPLACES: "true"} if hold.replaces else {}),
    }
    pod["spec"] |= spec
    pod["spec"]["containers"][0]["resources"] = resources
    return pod


def _drawing(pool: Pool, namespace: str) -> Json:
    """A Job's pod is drawn too, since the volume that it is the first to use ties the next pod."""
    where = {"namespaces": [namespace], "topologyKey": HOSTNAME}
    terms = [
        {"weight": 100, "podAffinityTerm": {"labelSelector": it, **where}} for it in pool.selectors
    ]
    return {"podAffinity": {PREFERRED: terms}} if terms else {}
