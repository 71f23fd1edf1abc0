"""Checks that a CpuPinningAudit can run, and selects its nodes. Creates nothing.

A check that fails raises Blocked, which puts the reason and the remedy in the audit's status.
"""

import logging

from seatrial.kube.objects import dig, name_of
from seatrial.kube.resources import PODS, RUNTIME_CLASSES
from seatrial.model.base import AUDIT_NAMESPACE, Json
from seatrial.model.codes.pinning import PinningCode
from seatrial.model.pinning import PinningSpec
from seatrial.model.selector import matches
from seatrial.pinning.facts import Facts, Node
from seatrial.pinning.measuring.nodes import selector_of, watch_nodes
from seatrial.runtime.classes import find_class
from seatrial.runtime.errors import Blocked, missing_grant
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)


async def prepare(run: Run[PinningSpec]) -> Facts:
    spec = run.spec
    for name in filter(None, spec.probes.runtime_class_names if spec.probes.enabled else ()):
        await find_class(run.cluster, RUNTIME_CLASSES, name, field="spec.probes.runtimeClassNames")
    if spec.workloads.enabled and not await run.owner.runner.may("list", PODS, None):
        raise missing_grant(AUDIT_NAMESPACE, "The audit's runner may not list the cluster's pods")
    nodes = await _selected_nodes(run)
    return Facts(await run.cluster.client.server_version(), nodes)


async def refuse(_: Run[PinningSpec]) -> Facts:
    """Replaces `prepare` when Seatrial is installed without the audit's namespace and RBAC."""
    raise Blocked(
        PinningCode.AUDIT_DISABLED,
        "Seatrial's install",
        "Seatrial is installed with the audit turned off.",
        "Set the chart's value audit.enabled to true, or run the operator without --no-audit.",
    )


async def _selected_nodes(run: Run[PinningSpec]) -> list[Node]:
    try:
        wanted = selector_of(run.spec)
    except ValueError as problem:
        raise _no_nodes("spec.nodeSelector", f"No node can match: {problem}.") from None
    async with watch_nodes(run) as nodes:
        labelled = sorted(nodes, key=name_of)
    if not labelled:
        message = f"No node has the labels {wanted}." if wanted else "The cluster has no nodes."
        raise _no_nodes("spec.nodeSelector", message)
    if selected := [_node(each) for each in labelled if not _excluded(run.spec, each)]:
        log.debug("Auditing %d of the %d nodes that have the labels", len(selected), len(labelled))
        return selected
    raise _no_nodes("spec.excludeNodes", "spec.excludeNodes leaves out every selected node.")


def _no_nodes(field: str, message: str) -> Blocked:
    remedy = f"Label the nodes to audit, or change {field}."
    return Blocked(PinningCode.NO_MATCHING_NODES, field, message, remedy)


def _excluded(spec: PinningSpec, node: Json) -> bool:
    labels = dig(node, "metadata", "labels") or {}
    return spec.exclude_nodes is not None and matches(spec.exclude_nodes.to_json(), labels)


def _node(obj: Json) -> Node:
    info = dig(obj, "status", "nodeInfo") or {}
    return Node(
        name_of(obj),
        info.get("kubeletVersion") or None,
        info.get("containerRuntimeVersion") or None,
    )
