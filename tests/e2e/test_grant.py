import pytest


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
