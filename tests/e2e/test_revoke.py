import pytest
import yaml

from seatrial.cli.rights import Grant, grant_objects
from seatrial.runtime.grants import GRANT_LABEL
from seatrial_lab.api import named
from tests.support.cluster import resource
from tests.support.commands import cluster_entry, write_kubeconfig

KINDS = ("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
EVERY_FLAG = [
    "--resource=secrets",
    "--resource-in=kube-public/configmaps",
    "--cluster-resource=runtimeclasses.node.k8s.io",
    "--read-trials=kube-public",
    "--read-audits",
    "--scale-controller=kube-public",
    "--read-usage",
    "--observe=kube-public",
]


def held(cluster, namespace):
    selector = f"{GRANT_LABEL}={namespace}"
    return [each for kind in KINDS for each in cluster.api.items(kind, labelSelector=selector)]


def bind(cluster, namespace, role, subject):
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
    binding = named("RoleBinding", f"own-{role}", namespace)
    return cluster.api.create({**binding, "roleRef": reference, "subjects": [subject]})


def test_all_of_a_grant_goes_and_nothing_else(cluster, ungranted_namespace):
    home = ungranted_namespace
    assert cluster.seatrial("grant", home, *EVERY_FLAG).returncode == 0
    runner = {"kind": "ServiceAccount", "name": "seatrial-runner", "namespace": home}
    alice = {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "alice"}
    foreign = bind(cluster, home, "view", runner)
    shared = named("RoleBinding", "seatrial-runner", home)
    cluster.api.patch(shared, {"subjects": [runner, alice]})
    neighbours = held(cluster, "seatrial")

    result = cluster.seatrial("revoke", home)

    assert result.returncode == 0
    assert [each["subjects"] for each in held(cluster, home)] == [[alice]]
    assert result.stderr.startswith(f"warning: RoleBinding {home}/own-view also names the runner")
    assert cluster.api.get("RoleBinding", "own-view", home) == foreign
    assert held(cluster, "seatrial") == neighbours


@pytest.mark.slow
def test_what_outlived_its_namespace(cluster):
    grant = Grant("test-long-gone", roles=[(None, "seatrial-usage-reader")])
    (outside,) = [obj for kind, obj in grant_objects(grant) if not kind.namespaced]
    cluster.create(outside)

    planned = cluster.seatrial("revoke", "test-long-gone", "--dry-run")
    mistyped = cluster.seatrial("revoke", "test-lnog-gone")
    assert len(held(cluster, "test-long-gone")) == 1
    codes = [cluster.seatrial("revoke", "test-long-gone").returncode for _ in range(2)]

    assert yaml.safe_load(planned.stdout)["metadata"] == {"name": outside["metadata"]["name"]}
    assert mistyped.stderr.endswith("has no grant. Did you mean test-long-gone?\n")
    assert (codes, held(cluster, "test-long-gone")) == ([0, 2], [])
    assert cluster.seatrial("revoke", "test-long-gone", "--ignore-not-found").returncode == 0


@pytest.mark.slow
def test_a_trial_at_work_keeps_its_runner_unless_forced(cluster, namespace):
    probe = cluster.create(resource("AttachLatencyProbe", "busy", namespace, observe={}))
    cluster.api.wait(probe, lambda obj: obj["status"].get("phase") == "Running")

    planned = cluster.seatrial("revoke", namespace, "--dry-run")
    refused = cluster.seatrial("revoke", namespace)

    assert (refused.returncode, len(held(cluster, namespace))) == (2, 3)
    assert (planned.returncode, planned.stderr) == (2, refused.stderr)
    assert "clean up after alp/busy" in refused.stderr
    assert cluster.seatrial("revoke", namespace, "--force").returncode == 0
    assert held(cluster, namespace) == []


@pytest.mark.slow
def test_a_namespaces_administrator_is_told_what_was_out_of_sight(cluster, namespace, tmp_path):
    bind(cluster, namespace, "cluster-admin", {"kind": "User", "name": "alice"})
    admin = yaml.safe_load(cluster.lab.kubeconfig.read_text())["users"][0]["user"]
    file = write_kubeconfig(tmp_path / "c", cluster_entry(cluster.lab), {**admin, "as": "alice"})

    result = cluster.seatrial("revoke", namespace, "--kubeconfig", file)

    assert (result.returncode, held(cluster, namespace)) == (2, [])
    assert f"rights outside {namespace} may remain" in result.stderr


@pytest.mark.slow
def test_a_binding_that_stayed_for_others_can_be_granted_again(cluster, ungranted_namespace):
    home = ungranted_namespace
    assert cluster.seatrial("grant", home).returncode == 0
    (runner,) = cluster.api.get("RoleBinding", "seatrial-runner", home)["subjects"]
    alice = {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "alice"}
    cluster.api.patch(named("RoleBinding", "seatrial-runner", home), {"subjects": [runner, alice]})

    codes = [cluster.seatrial(each, home).returncode for each in ("grant", "revoke", "grant")]

    assert codes == [0, 0, 0]
    assert cluster.api.get("RoleBinding", "seatrial-runner", home)["subjects"] == [alice, runner]


@pytest.mark.slow
def test_a_strangers_binding_of_the_same_name_is_not_joined(cluster, ungranted_namespace):
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "admin"}
    binding = named("RoleBinding", "seatrial-runner", ungranted_namespace)
    subjects = [{"kind": "User", "name": "alice"}]
    theirs = cluster.api.create({**binding, "roleRef": reference, "subjects": subjects})

    assert cluster.seatrial("grant", ungranted_namespace).returncode == 2
    assert cluster.api.get("RoleBinding", "seatrial-runner", ungranted_namespace) == theirs
