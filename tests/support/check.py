"""What the tests of `seatrial check` share."""

import yaml

from seatrial.kube.objects import name_of
from seatrial_lab.api import named
from tests.support.commands import cluster_entry, write_kubeconfig

_CLUSTER_SCOPED = ("ClusterRole", "ClusterRoleBinding", "Namespace", "PriorityClass")
_CREATED = ("ConfigMap", "Ingress", "PersistentVolumeClaim", "Pod", "Service", "ServiceAccount")


def leftovers(cluster, namespace=None):
    kinds = (*_CREATED, "Role", "RoleBinding") if namespace else _CLUSTER_SCOPED
    found = (each for kind in kinds for each in cluster.api.items(kind, namespace))
    return [f"{it['kind']}/{name_of(it)}" for it in found if "seatrial-check-" in name_of(it)]


def assert_nothing_left(cluster, namespace=None):
    assert leftovers(cluster, namespace) == []


def kubeconfig_as(cluster, folder, namespace):
    """Make alice the admin of that namespace, and return a kubeconfig that acts as her."""
    binding = named("RoleBinding", "alice", namespace)
    binding["roleRef"] = {"kind": "ClusterRole", "name": "admin"}
    binding["subjects"] = [{"kind": "User", "name": "alice"}]
    cluster.create(binding)
    admin = yaml.safe_load(cluster.lab.kubeconfig.read_text())["users"][0]["user"]
    return write_kubeconfig(folder / "alice", cluster_entry(cluster.lab), {**admin, "as": "alice"})
