"""The account that a scale test's prober gets for one run, in place of a namespace's grant."""

from seatrial.cli.checking.temporary import VERBS
from seatrial.kube.client import Client
from seatrial.kube.objects import name_of
from seatrial.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    CONFIG_MAPS,
    NODES,
    PODS,
    ROLE_BINDINGS,
    ROLES,
    SECRETS,
    SERVICE_ACCOUNTS,
    Resource,
)
from seatrial.model.base import Json
from seatrial.runtime.run import AnyTrial

_WRITING = ["get", "list", "watch", "create", "patch", "delete"]


def namespaced_rights(
    config_map: Json, trial: AnyTrial, *, writes_secrets: bool
) -> list[tuple[Resource, Json]]:
    """The prober may write the run's kinds other than pods, and watch pods and the heartbeat."""
    name = name_of(config_map)
    rules = [
        {"apiGroups": [each.group], "resources": [each.plural], "verbs": _WRITING}
        for each in trial.creates
        if each != PODS
    ]
    rules.append({"apiGroups": [""], "resources": [PODS.plural], "verbs": ["watch"]})
    if writes_secrets:
        verbs = ["get", "create", "patch"]
        rules.append({"apiGroups": [""], "resources": [SECRETS.plural], "verbs": verbs})
    watching = {"resources": [CONFIG_MAPS.plural], "resourceNames": [name], "verbs": ["watch"]}
    named = {"metadata": {"name": name}}
    return [
        (SERVICE_ACCOUNTS, named),
        (ROLES, {**named, "rules": [*rules, {"apiGroups": [""], **watching}]}),
        (ROLE_BINDINGS, _binding(config_map, ROLES)),
    ]


async def may_share_kubelet_metrics(client: Client) -> bool:
    """Whether the user may create what `cluster_rights` returns."""
    needs = [(verb, kind, "") for kind in (CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS) for verb in VERBS]
    needs.append(("get", NODES, "metrics"))
    return all([await client.may(verb, kind, None, part) for verb, kind, part in needs])


def cluster_rights(config_map: Json) -> list[tuple[Resource, Json]]:
    """The prober may read the controller's memory from kubelets, which its guards depend on."""
    rule = {"apiGroups": [""], "resources": ["nodes/metrics"], "verbs": ["get"]}
    return [
        (CLUSTER_ROLES, {"metadata": {"name": name_of(config_map)}, "rules": [rule]}),
        (CLUSTER_ROLE_BINDINGS, _binding(config_map, CLUSTER_ROLES)),
    ]


def _binding(config_map: Json, role: Resource) -> Json:
    name, namespace = name_of(config_map), config_map["metadata"]["namespace"]
    return {
        "metadata": {"name": name},
        "roleRef": {"apiGroup": role.group, "kind": role.kind, "name": name},
        "subjects": [{"kind": SERVICE_ACCOUNTS.kind, "name": name, "namespace": namespace}],
    }
