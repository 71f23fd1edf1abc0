"""Installing, upgrading and uninstalling, with a database in place."""

import json
import shutil
from dataclasses import replace

import pytest
import yaml

from seatrial.kube.objects import label_of, name_of, uid_of
from seatrial.model.base import AUDIT_NAMESPACE, INTERNAL_NAMESPACES, OPERATOR_NAMESPACE, ROLE_LABEL
from seatrial.model.kinds import KINDS
from seatrial_lab import tools
from seatrial_lab.api import named
from seatrial_lab.images.base import OPERATOR_IMAGE, operator_image
from seatrial_lab.lab import CHECKOUT, Settings
from seatrial_lab.lifecycle import temporary
from seatrial_lab.nodes.images import add_image
from tests.support.chart import CHART, helm_template
from tests.support.cluster import finding, resource
from tests.support.gates import await_phase
from tests.support.installs import (
    OPERATOR,
    apply,
    await_operator,
    database_gate,
    database_of,
    quick_probe,
    remove_protection,
)

pytestmark = [pytest.mark.real_nodes, pytest.mark.timeout(900)]

OLDER_IMAGE = "lab.invalid/seatrial:older"
RELEASE = ["seatrial", f"--namespace={OPERATOR_NAMESPACE}"]
NEW_FIELD = {"spec": {"interval": "1h"}}


@pytest.fixture(scope="module")
def spare_lab(tier):
    settings = Settings(nodes=1, without=("nginx", "traefik", "pinning"))
    with temporary("upgrades", settings) as lab:
        yield lab


@pytest.fixture
def older_chart(cluster, tmp_path):
    """Stands in for an earlier release: the same code by another tag, and one field fewer."""
    add_image(cluster.lab, replace(operator_image(cluster.lab), name=OLDER_IMAGE))
    chart = shutil.copytree(CHART, tmp_path / "chart")
    path = chart / "files/attachlatencyprobes.seatrial.dev.yaml"
    crd = yaml.safe_load(path.read_text())
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    del schema["properties"]["spec"]["properties"]["interval"]
    path.write_text(yaml.safe_dump(crd))
    return chart


def helm_upgrade(cluster, chart=CHART, *flags, **values):
    command = [tools.helm(), "upgrade", "--install", "--create-namespace", *RELEASE, chart, *flags]
    values = json.dumps({"image": OPERATOR_IMAGE, **values})
    notes = cluster.lab.run(*command, "--values=-", stdin=values).stdout.partition("NOTES:")[2]
    await_operator(cluster)
    return notes


def await_pods(cluster, *roles):
    """The spec of a pod of each role. Watched live, since the API server soon forgets a pod."""
    specs = {}
    for _, pod in cluster.api.watch("Pod", None, 180, labelSelector=ROLE_LABEL):
        specs[label_of(pod, ROLE_LABEL)] = pod["spec"]
        if specs.keys() >= set(roles):
            return specs
    raise AssertionError(f"saw only {sorted(specs)}")


def check_upgrade(cluster, upgrade):
    """It brings the new CRDs and image, and disturbs neither a verdict nor a database."""
    probe, gate = cluster.create(quick_probe()), cluster.create(database_gate())
    before = cluster.verdict(probe)
    await_phase(cluster, gate, "Ready")
    database = database_of(cluster)
    assert before["phase"] == "Passed"
    assert "interval" not in cluster.api.patch(probe, NEW_FIELD)["spec"]

    upgrade()

    assert cluster.api.patch(probe, NEW_FIELD)["spec"]["interval"] == "1h"
    assert cluster.verdict(probe)["run"] == before["run"]
    visitor = cluster.await_object_of(later := cluster.create(quick_probe(name="later")), "Pod")
    assert visitor["spec"]["containers"][0]["image"] == OPERATOR_IMAGE
    assert cluster.verdict(later)["phase"] == "Passed"
    await_phase(cluster, gate, "Ready")
    assert database_of(cluster) == database
    return gate


def check_uninstall(cluster, gate, uninstall):
    database = database_of(cluster)

    uninstall()

    cluster.await_none("Pod", OPERATOR_NAMESPACE)
    for namespace in INTERNAL_NAMESPACES:
        cluster.await_gone(named("Namespace", namespace))
    for kind in ("ClusterRole", "ClusterRoleBinding", "PriorityClass", "RoleBinding"):
        assert [each for each in map(name_of, cluster.api.items(kind)) if "seatrial" in each] == []
    assert database_of(cluster) == database
    kept = cluster.api.get(gate["kind"], name_of(gate), "seatrial")
    assert (uid_of(kept), kept["metadata"].get("deletionTimestamp")) == (uid_of(gate), None)


def test_an_upgrade_disturbs_neither_a_verdict_nor_a_database(cluster, older_chart):
    helm_upgrade(cluster, older_chart, image=OLDER_IMAGE)

    check_upgrade(cluster, lambda: helm_upgrade(cluster))


@pytest.mark.slow
def test_with_helm(cluster, older_chart):
    helm_upgrade(cluster, older_chart, image=OLDER_IMAGE)
    gate = check_upgrade(cluster, lambda: helm_upgrade(cluster))
    database = database_of(cluster)

    helm_upgrade(cluster, grantedNamespaces=[])
    cluster.stalled(cluster.create(quick_probe(name="ungranted")), "MissingGrant")
    assert database_of(cluster) == database

    helm_upgrade(cluster)
    check_uninstall(cluster, gate, lambda: cluster.lab.run(tools.helm(), "uninstall", *RELEASE))

    # A new install takes the gate up again, policy and all.
    helm_upgrade(cluster)
    assert database_of(cluster) == database
    cluster.delete(gate)
    assert cluster.api.get("StatefulSet", "db", "seatrial") is None


@pytest.mark.slow
def test_with_manifests_and_kustomize(cluster, older_chart):
    lab, values = cluster.lab, {"image": OLDER_IMAGE, "createNamespace": True}
    manifests = lab.run("seatrial", "manifests", f"--image={OPERATOR_IMAGE}").stdout
    apply(cluster, helm_template(values, chart=older_chart).stdout)
    gate = check_upgrade(cluster, lambda: apply(cluster, manifests))
    database = database_of(cluster)

    doomed = lab.run("seatrial", "manifests", "--uninstall").stdout
    check_uninstall(cluster, gate, lambda: lab.run("kubectl", "delete", "-f-", stdin=doomed))

    apply(cluster, manifests)
    by_label = ["delete", "-k", CHECKOUT / "deploy/kustomize", "-l", "!seatrial.dev/keep"]
    check_uninstall(cluster, gate, lambda: lab.run("kubectl", *by_label))

    # Helm takes over what kubectl left, and even the CRDs can go without the database.
    helm_upgrade(cluster, CHART, "--take-ownership")
    # A ready pod may not lead yet, and kopf never takes up a kind whose CRD is already going.
    cluster.api.patch(gate, {"spec": {"capacity": {"timeout": "1h"}}})
    await_phase(cluster, gate, "Ready")
    remove_protection(cluster)
    lab.run("kubectl", "delete", "crd", *(kind.crd_name for kind in KINDS), "--timeout=3m")
    assert database_of(cluster) == database


@pytest.mark.slow
def test_the_charts_values_take_effect(cluster):
    lab, api = cluster.lab, cluster.api
    api.create(named("Namespace", "team-a"))
    values = {
        "grantedNamespaces": ["team-a"],
        "dockerConfigJson": json.dumps({"auths": {"lab.invalid": {"auth": "YTpi"}}}),
        "logFormat": "json",
    }
    notes = helm_upgrade(cluster, **values)

    first = yaml.safe_load(notes.partition("<<END")[2].partition("END")[0])
    probe = cluster.create({**first, "spec": quick_probe()["spec"]})
    gate = cluster.create(database_gate("team-a"))
    audit = cluster.create(resource("CpuPinningAudit", "audit"))

    pods = await_pods(cluster, "visitor", "holder", "placeholder", "agent")
    assert cluster.verdict(probe)["phase"] == "Passed"
    await_phase(cluster, gate, "Ready")
    for role, spec in pods.items():
        assert spec.get("imagePullSecrets") == [{"name": "seatrial-registry"}], role
    for namespace in ("team-a", *INTERNAL_NAMESPACES):
        assert api.get("Secret", "seatrial-registry", namespace)

    log = lab.run("kubectl", "logs", "deployment/seatrial", RELEASE[1]).stdout
    entries = [json.loads(line) for line in log.splitlines()]
    assert {(each.get("kind"), each.get("namespace"), each.get("name")) for each in entries} == {
        (None, None, None),
        ("AttachLatencyProbe", "team-a", "first"),
        ("GatedDatabaseCluster", "team-a", "gate"),
        ("CpuPinningAudit", None, "audit"),
    }

    database = database_of(cluster, "team-a")
    helm_upgrade(cluster, grantedNamespaces=[], audit={"enabled": False}, replicas=2)
    assert api.wait(OPERATOR, bool)["status"]["readyReplicas"] == 2
    assert api.get("ServiceAccount", "seatrial-runner", "team-a") is None
    assert database_of(cluster, "team-a") == database

    cluster.await_gone(named("Namespace", AUDIT_NAMESPACE))
    refused = cluster.create(resource("CpuPinningAudit", "refused"))
    status = cluster.stalled(refused, "AuditDisabled")
    assert "audit.enabled" in finding(status, "AuditDisabled")["remedy"]
    assert cluster.seatrial("wait", "cpupinningaudit/refused").returncode == 2
    cluster.delete(audit)

    helm_upgrade(cluster)
    cluster.await_object_of(refused, "Pod")
