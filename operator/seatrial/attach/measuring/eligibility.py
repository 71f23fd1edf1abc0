"""Works out which nodes can take the probe's pods and volumes, by labels, taints and topology.

This only selects candidates. The scheduler may still refuse a pod, for example on a full node.
"""

from collections.abc import Iterable

from seatrial.kube.objects import dig, is_ready, name_of
from seatrial.model.base import Json
from seatrial.model.fields import Toleration
from seatrial.model.selector import matches
from seatrial.model.trial import PodOptions


def eligible_nodes(nodes: Iterable[Json], options: PodOptions | None) -> list[Json]:
    """The Ready, schedulable nodes that spec.pods allows, sorted by name."""
    options = options or PodOptions()
    selector = {"matchLabels": {"kubernetes.io/os": "linux", **(options.node_selector or {})}}

    def admits(node: Json) -> bool:
        taints = dig(node, "spec", "taints") or []
        return (
            is_ready(node)
            and not dig(node, "spec", "unschedulable")
            and matches(selector, _labels(node))
            and all(_tolerated(taint, options.tolerations or []) for taint in taints)
        )

    return sorted(filter(admits, nodes), key=name_of)


def nodes_in_topology(volumes: Iterable[Json], nodes: list[Json]) -> set[str]:
    """The names of the nodes that can use all of the PersistentVolumes.

    Hundreds of volumes have only a few distinct topologies, so each topology is tested only once
    against what may be thousands of nodes.
    """
    distinct = {repr(dig(each, "spec", "nodeAffinity")): each for each in volumes}.values()
    return {name_of(node) for node in nodes if all(is_in_topology(each, node) for each in distinct)}


def is_in_topology(volume: Json, node: Json) -> bool:
    """Whether the PersistentVolume's topology includes the node."""
    terms = dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
    return terms is None or any(
        matches(term, _labels(node))
        and matches({"matchExpressions": term.get("matchFields")}, {"metadata.name": name_of(node)})
        for term in terms
    )


def provisions_on(storage_class: Json | None, node: Json) -> bool:
    """Whether the StorageClass's allowedTopologies include the node."""
    terms = dig(storage_class, "allowedTopologies")
    return not terms or any(
        all(_labels(node).get(each["key"]) in each["values"] for each in requirements)
        for requirements in (term.get("matchLabelExpressions") or [] for term in terms)
    )


def nodes_with_driver(csi_nodes: Iterable[Json], driver: str | None) -> set[str]:
    return {
        name_of(node)
        for node in csi_nodes
        if any(each["name"] == driver for each in dig(node, "spec", "drivers") or [])
    }


def _tolerated(taint: Json, tolerations: list[Toleration]) -> bool:
    return taint["effect"] == "PreferNoSchedule" or any(
        each.effect in (None, "", taint["effect"])
        and each.key in (None, "", taint["key"])
        and (each.operator == "Exists" or (each.value or "") == taint.get("value", ""))
        for each in tolerations
    )


def _labels(node: Json) -> dict[str, str]:
    return dig(node, "metadata", "labels") or {}
