"""Builds placeholders: idle pods with the size and scheduling rules of a database's pods. No I/O.

A GatedDatabaseCluster ("gate") creates one for each pod before it creates the database. Pending
placeholders make an autoscaler add nodes, and scheduled ones prove that the real pods will fit.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from seatrial.gate.capacity.affinity import restricted_to, rewritten_placement
from seatrial.gate.capacity.demand import Demand, excess
from seatrial.gate.capacity.pools import ContainerResources, Pool, largest, quantities
from seatrial.gate.profiles.placement import HOSTNAME
from seatrial.gate.queries import PLACEHOLDER
from seatrial.gate.resource import Gate
from seatrial.gate.templates import digest_of
from seatrial.kube.objects import condition_of, dig, label_of, name_of
from seatrial.model.base import GROUP, OWNER_LABEL, Json
from seatrial.runtime.pods import IDLE, program_pod

POOL_LABEL = f"{GROUP}/pool"
WAITING, PREEMPTING = "seatrial-waiting", "seatrial-preempting"
"""The placeholders' PriorityClasses: -2 normally, and -1 while a gate preempts other gates."""

_AVOIDS = f"{GROUP}/avoids"
_MEMORY_TO_RUN = Fraction(32 * 2**20)


@dataclass(frozen=True)
class DesiredPlaceholder:
    """A placeholder that should exist."""

    name: str
    pool: Pool
    pod: Json
    """Its manifest, without a name."""
    in_place: bool = False
    """Whether it covers only the amount by which a running pod grows on its node.

    Such placeholders go in the namespace for reservations. In the gate's own, a quota or a
    LimitRange might refuse them although it would admit the real pod.
    """
    optional: bool = False
    """Whether the gate can go on without it, because another placeholder covers the same pod."""

    def manifest(self, avoided: Sequence[Json]) -> Json:
        """The pod to create, with a node affinity that keeps it off the `avoided` nodes."""
        metadata, spec = {**self.pod["metadata"], "name": self.name}, self.pod["spec"]
        if avoided:
            pool = restricted_to(Pool("", 1, placement=spec), [_other_than(avoided)])
            names = ",".join(map(name_of, avoided))
            metadata["annotations"] = {**metadata["annotations"], _AVOIDS: names}
            spec = pool.placement
        return {"metadata": metadata, "spec": spec}


@dataclass(frozen=True)
class PlaceholderBuilder:
    """Builds one gate's placeholders. A pool is a group of identical database pods."""

    gate: Gate
    demand: Demand
    priority_class: str = WAITING

    def desired_pods(self, pools: Iterable[Pool]) -> Iterator[DesiredPlaceholder]:
        """One placeholder for each pod of the pools."""
        numbered: Counter[str] = Counter()
        for pool in pools:
            pod = self.pod(pool)
            shape = _shape_of(pod)
            for _ in range(pool.count):
                yield DesiredPlaceholder(f"{self.gate.prefix}{shape}-{numbered[shape]}", pool, pod)
                numbered[shape] += 1

    def desired_for(self, member: Json, pool: Pool, *, in_place: bool) -> DesiredPlaceholder:
        """The placeholder for the pod that will replace the running pod `member`."""
        pod = replace(self, demand=Demand([])).pod(pool) if in_place else self.pod(pool)
        name = f"{self.gate.prefix}{_shape_of(pod)}-{digest_of(name_of(member))[:8]}"
        return DesiredPlaceholder(name, pool, pod, in_place)

    def pod(self, pool: Pool) -> Json:
        """The manifest that all the pool's placeholders share, without a name."""
        gate, pod = self.gate, idle_pod(PLACEHOLDER, self.gate.image, self.priority_class)

        def selecting(names: list[str]) -> Json:
            return {
                "matchLabels": {OWNER_LABEL: gate.uid},
                "matchExpressions": [{"key": POOL_LABEL, "operator": "In", "values": names}],
            }

        pod["metadata"]["labels"][POOL_LABEL] = pool.name
        known = (*self.demand.rolled, *self.demand.reshaped, *self.demand.pools)
        pools = list({each.name: each for each in known}.values())
        placement = rewritten_placement(pool, pools, gate.namespace, selecting)
        selector = {**pod["spec"]["nodeSelector"], **placement.get("nodeSelector", {})}
        pod["spec"] |= {**placement, "nodeSelector": selector}
        (idle,) = pod["spec"]["containers"]
        first, *others = map(resources_of, _shares(pool, self.demand.injected.get(pool.name)))
        pod["spec"]["containers"] = [
            {**idle, "resources": first, "ports": pool.host_ports},
            *({**idle, "name": f"sidecar-{n}", "resources": it} for n, it in enumerate(others, 1)),
        ]
        return pod


def idle_pod(role: str, image: str, priority_class: str) -> Json:
    pod = program_pod("", role, image, IDLE)
    pod["spec"] |= {
        "priorityClassName": priority_class,
        "restartPolicy": "Always",  # A pod that has exited holds no capacity.
        "terminationGracePeriodSeconds": 0,  # Deleting it frees the capacity at once.
    }
    return pod


def resources_of(share: ContainerResources) -> Json:
    """A container's `resources`, with limits that are never below its requests."""
    # A quota or a LimitRange may require limits, and extended resources always do.
    limits = largest([share.requests, share.limits])
    if "memory" in limits:
        limits["memory"] = max(limits["memory"], _MEMORY_TO_RUN)
    return {"requests": quantities(share.requests), "limits": quantities(limits)}


def node_of(pod: Json | None) -> str | None:
    node: str | None = dig(pod, "spec", "nodeName")
    return node


def refusal_of(pod: Json | None) -> str | None:
    """The scheduler's message, if it found neither a node for the pod nor pods to preempt."""
    scheduled = condition_of(pod or {}, "PodScheduled")
    if scheduled.get("reason") != "Unschedulable" or dig(pod, "status", "nominatedNodeName"):
        return None
    return None if node_of(pod) else str(scheduled.get("message", "it is Unschedulable"))


def avoided_by(pod: Json) -> set[str]:
    """The names of the nodes that the placeholder was created to avoid."""
    return set(filter(None, (dig(pod, "metadata", "annotations", _AVOIDS) or "").split(",")))


def _shares(pool: Pool, injected: ContainerResources | None) -> list[ContainerResources]:
    """The resources of the placeholder's containers, without what a webhook will inject.

    The pool's size already includes the injected sidecar, which would otherwise count twice.
    """
    shares = pool.shares or [ContainerResources(pool.requests, pool.limits)]
    if injected is None:
        return shares
    same = [each for each in shares if each.requests == injected.requests]
    if same and len(shares) > 1:
        return [each for each in shares if each is not same[-1]]
    nothing = dict.fromkeys(pool.requests, Fraction(0))
    requests = nothing | excess(pool.requests, injected.requests)
    return [ContainerResources(requests, excess(pool.limits, injected.limits))]


def _shape_of(pod: Json) -> str:
    """A hash for the placeholder's name. An edit changes it, but a new Seatrial image does not."""
    containers = [(each["resources"], each.get("ports")) for each in pod["spec"]["containers"]]
    return digest_of([label_of(pod, POOL_LABEL), {**pod["spec"], "containers": containers}])[:8]


def _other_than(nodes: Sequence[Json]) -> Json:
    """A node affinity term that excludes the nodes.

    It uses the hostname label where possible, since Karpenter ignores pods with matchFields.
    """
    hosts = [host for each in nodes if (host := label_of(each, HOSTNAME))]
    others = [name_of(each) for each in nodes if not label_of(each, HOSTNAME)]
    by_label = [{"key": HOSTNAME, "operator": "NotIn", "values": hosts}] if hosts else []
    by_name = [{"key": "metadata.name", "operator": "NotIn", "values": [it]} for it in others]
    return {"matchExpressions": by_label, "matchFields": by_name}
