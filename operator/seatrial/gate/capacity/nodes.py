"""Decides whether a node can run the pods of a pool: a group of identical database pods. No I/O."""

from collections.abc import Sequence
from functools import lru_cache

from seatrial.gate.capacity.affinity import node_terms
from seatrial.gate.capacity.pools import Amounts, Pool
from seatrial.kube.informer import Change
from seatrial.kube.objects import dig, is_deleting, is_ready, labels_of, name_of
from seatrial.model.base import Json
from seatrial.model.quantity import parse_quantity
from seatrial.model.selector import matches

PERMANENT_REASONS = ("being removed", "cordoned")
"""The results of `why_unusable` that will not clear while a new node finishes starting."""

# These two sets of taints rule a node out, even for a pod that tolerates everything.
_LEAVING = {"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}
_UNFIT = {
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.cluster.x-k8s.io/uninitialized",
    "karpenter.sh/unregistered",
}
# The prefixes of taints that a node has only while it is starting.
_STARTING = (
    "readiness.k8s.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
)
_parsed = lru_cache(maxsize=1024)(parse_quantity)


def why_unusable(node: Json | None, pools: Sequence[Pool]) -> str | None:
    """Why none of the pools can use the node. With no pools, ordinary taints are ignored."""
    if node is None:
        return "unknown"
    taints = [
        each for each in dig(node, "spec", "taints") or [] if each["effect"] != "PreferNoSchedule"
    ]
    if is_deleting(node) or any(each["key"] in _LEAVING for each in taints):
        return "being removed"
    if not is_ready(node):
        return "not Ready"
    if dig(node, "spec", "unschedulable"):
        return "cordoned"
    unfit = [each for each in taints if each["key"] in _UNFIT or each["key"].startswith(_STARTING)]
    untolerated = min(
        ([each for each in taints if not _tolerates(pool, each)] for pool in pools),
        key=len,
        default=[],
    )
    return next((f"tainted with {each['key']}" for each in (*unfit, *untolerated)), None)


def is_eligible(node: Json, pool: Pool) -> bool:
    """Whether the node's labels and permanent taints allow the pool's pods."""
    taints = dig(node, "spec", "taints") or []
    lasting = (
        it for it in taints if it["effect"] != "PreferNoSchedule" and it["key"] not in _UNFIT
    )
    return (
        pool.placement.get("nodeSelector", {}).items() <= labels_of(node).items()
        and matches_terms(node, node_terms(pool))
        and all(_tolerates(pool, each) for each in lasting)
    )


def matches_terms(node: Json, terms: Sequence[Json]) -> bool:
    """Whether the node matches one of the node affinity terms, or there are none."""
    fields = {"metadata.name": name_of(node)}
    return not terms or any(
        matches(each, labels_of(node))
        and matches({"matchExpressions": each.get("matchFields")}, fields)
        for each in terms
    )


def allocatable(node: Json) -> Amounts:
    return {name: _parsed(it) for name, it in (dig(node, "status", "allocatable") or {}).items()}


def has_changed(change: Change) -> bool:
    """Whether a change of a node can affect scheduling. Most changes are only heartbeats."""

    def relevant_fields(node: Json) -> object:
        size = dig(node, "status", "allocatable")
        return labels_of(node), node.get("spec"), size, is_deleting(node), is_ready(node)

    before = change.before
    return (
        change.type != "MODIFIED"
        or not before
        or relevant_fields(before) != relevant_fields(change.object)
    )


def _tolerates(pool: Pool, taint: Json) -> bool:
    return any(
        each.get("key") in (None, "", taint["key"])
        and each.get("effect") in (None, "", taint["effect"])
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
        for each in pool.placement.get("tolerations", [])
    )
