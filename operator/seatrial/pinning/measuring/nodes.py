"""Watches the Nodes that a CpuPinningAudit selects, and says when one cannot be audited."""

from contextlib import AbstractAsyncContextManager

from seatrial.kube.client import Query
from seatrial.kube.informer import Informer
from seatrial.kube.objects import condition_of, dig, is_ready, label_of
from seatrial.kube.resources import NODES
from seatrial.model.base import Json
from seatrial.model.pinning import PinningSpec
from seatrial.model.selector import as_text
from seatrial.pinning.facts import Obstacle
from seatrial.runtime.retries import MAX_BACKOFF_SECONDS
from seatrial.runtime.run import Run


def selector_of(spec: PinningSpec) -> str:
    """The label selector for the audit's nodes. Raises ValueError if a label key is invalid."""
    selectors = (spec.node_selector, spec.pods and spec.pods.node_selector)
    return ",".join(as_text({"matchLabels": each}) for each in selectors if each)


def watch_nodes(run: Run[PinningSpec]) -> AbstractAsyncContextManager[Informer]:
    """Watch only the selected Nodes.

    The operator's shared watch of all Nodes is not used, because often only a few of a cluster's
    nodes pin CPUs.
    """
    query = Query(NODES, labels=selector_of(run.spec) or None, transform=_slim)
    # Keep the watch open for longer than the runtime's backoff. An audit that is waiting for a
    # matching node can then retry without a new request.
    return run.cluster.watches.open(run.cluster.client, query, linger=2 * MAX_BACKOFF_SECONDS)


def why_not_auditable(node: Json | None) -> Obstacle | None:
    if node is None:
        return Obstacle("It has left the cluster, or is no longer selected.", "Run it again.")
    if (system := label_of(node, "kubernetes.io/os")) != "linux":
        message = f"It is not Linux: its label kubernetes.io/os is {system or 'missing'}."
        return Obstacle(message, "Add kubernetes.io/os: linux to spec.nodeSelector.")
    if not is_ready(node):
        reason = condition_of(node, "Ready").get("message") or "its kubelet has not reported."
        return Obstacle(f"The node is not Ready: {reason}", "Run it again once the node is Ready.")
    return None


def _slim(node: Json) -> Json:
    metadata, info = node["metadata"], dig(node, "status", "nodeInfo") or {}
    return {
        "metadata": {it: metadata.get(it) for it in ("name", "uid", "resourceVersion", "labels")},
        "status": {
            "conditions": [condition_of(node, "Ready")],
            "nodeInfo": {it: info.get(it) for it in ("kubeletVersion", "containerRuntimeVersion")},
        },
    }
