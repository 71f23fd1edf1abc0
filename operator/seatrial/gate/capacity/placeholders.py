"""The pods that a gate creates.

A placeholder is as big as one of the database's pods, and as choosy about its node. A holder
takes no room: it only keeps an autoscaler from removing a node that the placeholders have left.
"""

from collections.abc import Sequence
from fractions import Fraction

from seatrial.gate.capacity.affinity import rewritten_placement
from seatrial.gate.capacity.pools import Pool, Share, largest, quantities
from seatrial.gate.templates import digest_of
from seatrial.model.base import GROUP, OWNER_LABEL, Json
from seatrial.runtime.owner import Owner
from seatrial.runtime.pods import IDLE, on_node, program_pod

PLACEHOLDER = "placeholder"
HOLDER = "holder"
POOL_LABEL = f"{GROUP}/pool"
PRIORITY_CLASS = "seatrial-placeholder"

_MEMORY_TO_RUN = Fraction(32 * 2**20)


def placeholders(pool: Pool, pools: Sequence[Pool], owner: Owner, image: str) -> list[Json]:
    """Their names follow from their shape, so that an edit of the pool replaces them."""
    pod = placeholder(pool, pools, owner, image)
    sizes = (each["resources"] for each in pod["spec"]["containers"])
    shape = digest_of([pool.name, *sizes, _rules(pod)])[:8]
    return [
        {**pod, "metadata": {**pod["metadata"], "name": owner.name(f"{shape}-{index}")}}
        for index in range(pool.count)
    ]


def placeholder(pool: Pool, pools: Sequence[Pool], owner: Owner, image: str) -> Json:
    """What the pool's placeholders have in common: all but a name."""

    def selecting(names: list[str]) -> Json:
        return {
            "matchLabels": {OWNER_LABEL: owner.uid},
            "matchExpressions": [{"key": POOL_LABEL, "operator": "In", "values": names}],
        }

    pod = _idle_pod("", PLACEHOLDER, image)
    pod["metadata"]["labels"][POOL_LABEL] = pool.name
    placement = rewritten_placement(pool, pools, owner.namespace, selecting)
    selector = {**pod["spec"]["nodeSelector"], **placement.get("nodeSelector", {})}
    pod["spec"] |= {**placement, "nodeSelector": selector}
    (idle,) = pod["spec"]["containers"]
    first, *others = map(_resources, pool.shares or [Share(pool.requests, pool.limits)])
    pod["spec"]["containers"] = [
        {**idle, "resources": first, "ports": pool.host_ports},
        *({**idle, "name": f"sidecar-{n}", "resources": it} for n, it in enumerate(others, 1)),
    ]
    return pod


def _resources(share: Share) -> Json:
    # A quota or a LimitRange may insist on limits, and devices must have them.
    limits = largest([share.requests, share.limits])
    if "memory" in limits:
        limits["memory"] = max(limits["memory"], _MEMORY_TO_RUN)
    return {"requests": quantities(share.requests), "limits": quantities(limits)}


def holders(node: str, pool: Pool, owner: Owner, image: str) -> list[Json]:
    """Alternatives, best first. A LimitRange may refuse the first, and gives the second a size."""
    pod = _idle_pod(owner.name(f"holder-{digest_of(node)[:12]}"), HOLDER, image)
    pod["spec"] |= {"affinity": on_node(node), "tolerations": pool.placement.get("tolerations", [])}
    (container,) = pod["spec"]["containers"]
    weightless = {
        "requests": {"cpu": "0", "memory": "0"},
        "limits": {"cpu": "100m", "memory": "32Mi"},
    }
    return [
        {**pod, "spec": {**pod["spec"], "containers": [{**container, "resources": resources}]}}
        for resources in (weightless, {})
    ]


def _idle_pod(name: str, role: str, image: str) -> Json:
    pod = program_pod(name, role, image, IDLE)
    pod["spec"] |= {
        "priorityClassName": PRIORITY_CLASS,
        "restartPolicy": "Always",  # a pod that has ended holds no room
        "terminationGracePeriodSeconds": 0,  # so that the room is free the moment it is deleted
    }
    return pod


def _rules(pod: Json) -> Json:
    """Less the containers, so that a new image of Seatrial replaces no placeholder."""
    return {**pod["spec"], "containers": pod["spec"]["containers"][0]["ports"]}
