"""Proposes a CpuPinningAudit of one node that has the static CPU policy, if there is one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from seatrial.cli.starters.starter import Proposal, Skipped, Starter
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import KubeError, NotFound
from seatrial.kube.objects import dig, is_ready, label_of, name_of
from seatrial.kube.resources import NAMESPACES, NODES, RUNTIME_CLASSES
from seatrial.model.base import AUDIT_NAMESPACE, Json
from seatrial.model.pinning import CPU_PINNING_AUDIT
from seatrial.model.verdict import counted

_SUBJECT = "CPU pinning"
_HOSTNAME = "kubernetes.io/hostname"
_KUBELET_SETTINGS = replace(NODES, subresource="proxy/configz")
_MAX_ASKED = 30
_AT_ONCE = 10


def propose_if_installed(client: BlockingClient) -> Iterator[Proposal]:
    """The operator can audit only if it was installed with the audit's namespace."""
    try:
        client.get(NAMESPACES, None, AUDIT_NAMESPACE)
    except NotFound:
        yield Skipped(_SUBJECT, f"the namespace {AUDIT_NAMESPACE} of the install is not there.")
    else:
        yield from propose(client)


def propose(client: BlockingClient) -> Iterator[Proposal]:
    nodes = client.items(NODES, labels=f"kubernetes.io/os=linux,{_HOSTNAME}")
    asked = one_of_each_type_first(list(filter(is_ready, nodes)))[:_MAX_ASKED]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        policies = list(pool.map(partial(_policy, client), asked))
    if "static" in policies:
        yield _starter(asked[policies.index("static")], client.items(RUNTIME_CLASSES))
    elif known := list(filter(None, policies)):
        count = f"{len(known)} of {counted(len(nodes), 'node')} asked"
        yield Skipped(_SUBJECT, f"no kubelet has the static CPU policy ({count}).")
    else:
        yield Skipped(_SUBJECT, "no kubelet told its CPU policy. Asking takes get on nodes/proxy.")


def one_of_each_type_first(nodes: list[Json]) -> list[Json]:
    """Only the first nodes are asked, and a large node pool must not crowd out a small one."""
    seen: dict[object, int] = {}

    def position_in_type(node: Json) -> int:
        taints = [each["key"] for each in dig(node, "spec", "taints") or []]
        amounts = [dig(node, "status", each, "cpu") for each in ("capacity", "allocatable")]
        node_type = (*sorted(node["metadata"]["labels"]), *taints, *amounts)
        seen[node_type] = seen.get(node_type, 0) + 1
        return seen[node_type]

    return sorted(nodes, key=position_in_type)


def _policy(client: BlockingClient, node: Json) -> str | None:
    """Ask the kubelet, since the Node object lacks the policy. This uses the user's own rights."""
    try:
        settings = client.get(_KUBELET_SETTINGS, None, name_of(node))
    except KubeError:  # even a 401, which may be the kubelet's answer to the API server
        return None
    return str(dig(settings, "kubeletconfig", "cpuManagerPolicy") or "none")


def _starter(node: Json, runtime_classes: list[Json]) -> Starter:
    about = (
        f"Starts a read-only agent and two probes on {name_of(node)}, which has the static CPU"
        " policy. One probe holds a core meanwhile."
    )
    advice = "Widen nodeSelector to audit its whole pool."
    if runtime_classes:  # a class does not tell whether this node has its handler
        names = ", ".join(map(name_of, runtime_classes))
        advice += f" To try other runtimes, set probes.runtimeClassNames to some of: {names}."
    spec = {"nodeSelector": {_HOSTNAME: label_of(node, _HOSTNAME)}}
    return Starter(CPU_PINNING_AUDIT, "first-node", spec, about, advice=advice)
