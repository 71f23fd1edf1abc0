"""What `seatrial grant` applies, who may run it, and how long its rights last."""

import time
import uuid

import pytest
import yaml

from seatrial.cli.rights import OBSERVER, USAGE_READER, Grant, grant_objects, is_outside
from seatrial.kube.objects import created_at, name_of, owners_of, uid_of
from seatrial.runtime.grants import CLEANUP_LABEL, GRANT_LABEL
from seatrial_lab.api import named
from seatrial_lab.audit import OPERATOR_USER
from seatrial_lab.waiting import wait_for
from tests.support.commands import cluster_entry, write_kubeconfig
from tests.support.gates import await_phase, podless_gate


def test_a_mistyped_namespace_changes_nothing(cluster, ungranted_namespace):
    result = cluster.seatrial("grant", ungranted_namespace, "--read-controller=defualt")

    assert (result.returncode, result.stderr) == (
        2,
        "error: there is no namespace defualt. Did you mean default?\n",
    )
    assert cluster.api.items("RoleBinding", ungranted_namespace) == []


def test_a_resource_that_the_cluster_lacks_is_granted_with_a_warning(cluster, ungranted_namespace):
    names = ["deployments.apps", "deployments", "secrets", "clusters.example.com"]

    result = cluster.seatrial(
        "grant", ungranted_namespace, *(f"--resource={each}" for each in names)
    )

    assert [line.split()[6] for line in result.stderr.splitlines()] == [
        "deployments",
        "clusters.example.com",
    ]
    assert len(cluster.api.items("Role", ungranted_namespace)) == len(names)


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--cluster-resource=secrets", "secrets is namespaced"),
        ("--cluster-resource=pools.example.com", "install its CRD first"),
        ("--resource=nodes", "use --cluster-resource"),
        ("--resource-in=configmaps", "is not NAMESPACE/PLURAL.GROUP"),
    ],
)
def test_a_kind_is_granted_only_in_its_own_scope(cluster, ungranted_namespace, flag, complaint):
    result = cluster.seatrial("grant", ungranted_namespace, flag)

    assert (result.returncode, complaint in result.stderr) == (2, True)
    assert cluster.api.items("RoleBinding", ungranted_namespace) == []


@pytest.mark.parametrize("manager", ["seatrial", "kubectl"])
def test_granting_again_gives_an_older_role_the_verbs_that_it_lacks(
    cluster, ungranted_namespace, manager
):
    command = ["grant", ungranted_namespace, "--resource-in=kube-public/configmaps"]
    older = cluster.seatrial(*command, "--dry-run").stdout.replace("  - patch\n", "")
    apply = ["kubectl", "apply", "--server-side", f"--field-manager={manager}", "-f-"]
    cluster.lab.run(*apply, stdin=older)

    assert cluster.seatrial(*command).returncode == 0

    name = f"seatrial-runner:configmaps:{ungranted_namespace}"
    assert "patch" in cluster.api.get("Role", name, "kube-public")["rules"][-1]["verbs"]
    assert cluster.seatrial("revoke", ungranted_namespace).returncode == 0


@pytest.mark.slow
def test_a_mistyped_operator_namespace_changes_nothing(cluster, ungranted_namespace):
    result = cluster.seatrial("grant", ungranted_namespace, "--operator-namespace=seatrial-sytsem")

    assert (result.returncode, "Did you mean seatrial-system?" in result.stderr) == (2, True)
    assert cluster.api.items("RoleBinding", ungranted_namespace) == []


OUTSIDE = ["--resource-in=kube-public/configmaps", "--observe=kube-public", "--read-usage"]
RBAC_KINDS = ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
deletes_rbac = pytest.mark.touches(*(f"{each.lower()}s" for each in RBAC_KINDS))


def outside_of(cluster, namespace):
    """The roles and bindings of the namespace's grant that are not in it."""
    selector = f"{GRANT_LABEL}={namespace}"
    found = (it for kind in RBAC_KINDS for it in cluster.api.items(kind, labelSelector=selector))
    return [each for each in found if is_outside(each, namespace)]


def await_nothing_outside(cluster, namespace):
    wait_for("the outside rights to go", lambda: outside_of(cluster, namespace) == [])


def grant_as_released(cluster, namespace):
    """With neither an owner nor a cleanup role."""
    grant = Grant(namespace, roles=[("kube-public", OBSERVER), (None, USAGE_READER)])
    for _, obj in grant_objects(grant):
        if is_outside(obj, namespace):
            cluster.create(obj)


def create_namespace_later(cluster, name):
    """In a later second than its grant's objects, since timestamps have whole seconds."""
    newest = max(map(created_at, outside_of(cluster, name)))
    wait_for("the next second", lambda: time.time() >= newest + 1)
    cluster.create(named("Namespace", name))


@deletes_rbac
def test_rights_outside_go_with_the_namespace(cluster, ungranted_namespace):
    applied, printed = ungranted_namespace, f"{ungranted_namespace}-printed"
    cluster.create(named("Namespace", printed))
    assert cluster.seatrial("grant", applied, *OUTSIDE).returncode == 0
    for flags in (OUTSIDE, ["--read-audits"]):
        manifests = cluster.seatrial("grant", printed, *flags, "--dry-run").stdout
        cluster.lab.run("kubectl", "apply", "-f-", stdin=manifests)
    assert [len(outside_of(cluster, each)) for each in (applied, printed)] == [4, 7]
    # The operator gains no right to any other binding.
    may_delete = ["kubectl", "auth", "can-i", "delete", "clusterrolebindings/seatrial"]
    assert cluster.lab.run(*may_delete, f"--as={OPERATOR_USER}", check=False).stdout == "no\n"

    for each in (applied, printed):
        cluster.api.delete(named("Namespace", each))

    for each in (applied, printed):
        await_nothing_outside(cluster, each)


@deletes_rbac
def test_a_printed_grant_does_not_pass_to_a_namespace_that_came_unseen(cluster):
    """The operator sees the cleanup role only afterwards, as it would if it had been down."""
    name = f"test-{uuid.uuid4().hex[:8]}"
    printed = yaml.safe_load_all(cluster.seatrial("grant", name, *OUTSIDE, "--dry-run").stdout)
    *rights, cleanup = [each for each in printed if is_outside(each, name)]
    del cleanup["metadata"]["labels"][CLEANUP_LABEL]
    for each in (*rights, cleanup):
        cluster.create(each)
    create_namespace_later(cluster, name)

    cluster.api.patch(cleanup, {"metadata": {"labels": {CLEANUP_LABEL: "true"}}})

    def only_the_cleanup_role_is_left():
        return list(map(name_of, outside_of(cluster, name))) == [name_of(cleanup)]

    wait_for("the earlier namespace's rights to go", only_the_cleanup_role_is_left)
    assert cluster.seatrial("grant", name).returncode == 0
    assert only_the_cleanup_role_is_left()


def test_a_new_grant_inherits_nothing_from_an_earlier_namespace(cluster):
    grant_as_released(cluster, name := f"test-{uuid.uuid4().hex[:8]}")
    create_namespace_later(cluster, name)

    result = cluster.seatrial("grant", name)

    assert result.stdout.count("it was left by a deleted namespace") == 2
    assert outside_of(cluster, name) == []


@pytest.mark.slow
def test_repair_ties_earlier_grants_to_their_namespaces(cluster, ungranted_namespace):
    name, gone = ungranted_namespace, f"{ungranted_namespace}-gone"
    for each in (name, gone):
        grant_as_released(cluster, each)
    in_git = outside_of(cluster, name)[0]
    as_argo_cd = ["--server-side", "--field-manager=argocd-controller"]
    metadata = {key: in_git["metadata"][key] for key in ("name", "namespace", "labels")}
    manifest = {**in_git, "apiVersion": "rbac.authorization.k8s.io/v1", "metadata": metadata}
    assert cluster.kubectl_apply(manifest, *as_argo_cd).returncode == 0

    result = cluster.seatrial("grant", "--repair")

    assert (result.returncode, outside_of(cluster, gone)) == (0, [])
    assert f"{name_of(in_git)} would outlive the namespace {name}. Print" in result.stderr
    uid = uid_of(cluster.api.get("Namespace", name))
    assert [owners_of(each) for each in outside_of(cluster, name)] == [set(), {uid}]


def test_a_namespaces_own_admin_can_grant_it(cluster, ungranted_namespace, tmp_path):
    name = ungranted_namespace
    binding = named("RoleBinding", "alice", name)
    binding["roleRef"] = {"kind": "ClusterRole", "name": "admin"}
    cluster.api.create({**binding, "subjects": [{"kind": "User", "name": "alice"}]})
    admin = yaml.safe_load(cluster.lab.kubeconfig.read_text())["users"][0]["user"]
    file = write_kubeconfig(tmp_path / "c", cluster_entry(cluster.lab), {**admin, "as": "alice"})
    gate = cluster.create(podless_gate(name))

    result = cluster.seatrial("grant", name, "--resource=secrets", "--kubeconfig", file)

    assert result.returncode == 0, result.stderr
    assert result.stderr.startswith("warning: the runner may not use HTTPRoutes")
    await_phase(cluster, gate, "Ready")
    # She cannot use the runner to gain what she lacks.
    assert cluster.api.get("RoleBinding", "seatrial-runner", name) is None


def test_a_role_that_another_tool_manages_keeps_its_rules(cluster, ungranted_namespace):
    name = "seatrial-runner:secrets"
    theirs = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "create"]}
    cluster.api.create({**named("Role", name, ungranted_namespace), "rules": [theirs]})

    assert cluster.seatrial("grant", ungranted_namespace, "--resource=secrets").returncode == 0

    kept, added = cluster.api.get("Role", name, ungranted_namespace)["rules"]
    assert (kept, "patch" in added["verbs"]) == (theirs, True)
