"""Neither deleting the whole install nor an upgrade that prunes may lose a database or a verdict.

The tests run the real kubectl. No real pod is needed, so their lab has simulated nodes, and its
operator is a process with the token of the installed ServiceAccount.
"""

import base64
import hashlib
from pathlib import Path

import pytest

from seatrial.kube.objects import condition_of, is_deleting, name_of, uid_of
from seatrial.model.base import INTERNAL_NAMESPACES, OPERATOR_NAMESPACE
from seatrial.model.kinds import KINDS
from seatrial_lab import tools
from seatrial_lab.api import named
from seatrial_lab.images.base import OPERATOR_IMAGE
from seatrial_lab.install import start_operator_process
from seatrial_lab.lab import CHECKOUT, Settings
from seatrial_lab.lifecycle import temporary
from seatrial_lab.processes import recall
from seatrial_lab.waiting import wait_for
from tests.support.chart import CHART, helm_template
from tests.support.cluster import Cluster
from tests.support.gates import await_phase, podless_gate, widget_crd
from tests.support.installs import OPERATOR, PROTECTION, remove_seatrial

RELEASED = Path(__file__).with_name("released.yaml").read_text()
REFUSAL = "first remove its label seatrial.dev/keep"
BY_SELECTOR = ["--prune", "--selector=app.kubernetes.io/name=seatrial"]
BY_APPLY_SET = ["--prune", "--applyset=widgets.sets.test/seatrial"]


@pytest.fixture(scope="module")
def spare_lab(tier):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEATRIAL_LAB_SIMULATE", "1")
        with temporary("keeping", Settings(nodes=1)) as lab:
            patch.undo()
            yield lab


@pytest.fixture
def cluster(spare_lab, monkeypatch):
    monkeypatch.setenv("KUBECTL_APPLYSET", "true")
    cluster = Cluster(spare_lab, spare_lab.api())
    stop_operator(spare_lab)
    remove_seatrial(cluster)
    return cluster


def stop_operator(lab):
    if operator := recall(lab.pid_file("operator")):
        operator.terminate()
        wait_for("the operator to stop", lambda: not recall(lab.pid_file("operator")))


def kubectl(cluster, verb, manifests, *flags, check=True):
    return cluster.lab.run("kubectl", verb, "-f-", *flags, stdin=manifests, check=check)


def printed(cluster, way="manifests"):
    """The install, as that way of installing prints it."""
    if way == "manifests":
        return cluster.seatrial("manifests", f"--image={OPERATOR_IMAGE}").stdout
    if way == "kustomize":
        return cluster.lab.run("kubectl", "kustomize", CHECKOUT / "deploy/kustomize").stdout
    return helm_template({"createNamespace": True}).stdout


def await_established(cluster, name):
    crd = named("CustomResourceDefinition", name)
    cluster.api.wait(crd, lambda each: condition_of(each, "Established").get("status") == "True")


def create_apply_set(cluster):
    """Its parent must be a cluster-scoped custom resource, since the install spans namespaces."""
    crd = widget_crd("sets.test")
    crd["spec"]["scope"] = "Cluster"
    crd["metadata"]["labels"] = {"applyset.kubernetes.io/is-parent-type": "true"}
    await_established(cluster, name_of(cluster.api.create(crd)))
    digest = hashlib.sha256(b"seatrial..Widget.sets.test").digest()
    identity = f"applyset-{base64.urlsafe_b64encode(digest).decode().rstrip('=')}-v1"
    parent = named("Widget", "seatrial")
    parent["metadata"]["labels"] = {"applyset.kubernetes.io/id": identity}
    parent["metadata"]["annotations"] = {
        "applyset.kubernetes.io/tooling": "kubectl/v1",
        "applyset.kubernetes.io/contains-group-kinds": "",
    }
    cluster.api.create(parent)


def store_data(cluster):
    """A gate that deletes its database when it is deleted, a PVC, and an administrator's Secret."""
    api = cluster.api
    await_established(cluster, "gateddatabaseclusters.seatrial.dev")
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api.create({**named("PersistentVolumeClaim", "data", "seatrial"), "spec": spec})
    api.create(named("Secret", "registry", OPERATOR_NAMESPACE))
    return api.create(podless_gate("seatrial", deletionPolicy="Delete"))


def data_in(cluster):
    """The UIDs of all that must stay. None of it may be Terminating."""
    api = cluster.api
    kept = [
        *(api.get("CustomResourceDefinition", kind.crd_name) for kind in KINDS),
        *(api.get("Namespace", name) for name in ("seatrial", OPERATOR_NAMESPACE)),
        api.get("GatedDatabaseCluster", "gate", "seatrial"),
        api.get("PersistentVolumeClaim", "data", "seatrial"),
        api.get("Secret", "registry", OPERATOR_NAMESPACE),
    ]
    assert all(kept)
    assert [name_of(each) for each in kept if is_deleting(each)] == []
    return list(map(uid_of, kept))


@pytest.mark.parametrize(
    "way",
    ["manifests", *(pytest.param(it, marks=pytest.mark.slow) for it in ("kustomize", "helm"))],
)
def test_deleting_all_that_was_installed_keeps_the_data(cluster, way):
    install = printed(cluster, way)
    kubectl(cluster, "apply", install)
    store_data(cluster)
    data = data_in(cluster)

    # People run a command again when it reports errors.
    runs = [kubectl(cluster, "delete", install, check=False) for _ in range(2)]

    assert [each.stderr.count(REFUSAL) for each in runs] == [6, 6], runs[0].stderr
    assert cluster.api.get("Deployment", name_of(OPERATOR), OPERATOR_NAMESPACE) is None
    assert [it for it in map(name_of, cluster.api.items("ClusterRole")) if "seatrial" in it] == []
    assert data_in(cluster) == data


@pytest.mark.slow
def test_helm_uninstalls_and_installs_again_around_the_data(cluster):
    helm, release = tools.helm(), ["seatrial", f"--namespace={OPERATOR_NAMESPACE}"]
    install = [helm, "upgrade", "--install", "--create-namespace", *release, CHART]
    cluster.lab.run(*install)
    store_data(cluster)
    data = data_in(cluster)

    cluster.lab.run(*install)
    cluster.lab.run(helm, "uninstall", *release)
    for name in INTERNAL_NAMESPACES:
        cluster.await_gone(named("Namespace", name))
    cluster.lab.run(*install)

    assert data_in(cluster) == data
    assert not is_deleting(cluster.api.get(PROTECTION["kind"], name_of(PROTECTION)))


@pytest.mark.slow
def test_a_new_install_takes_up_the_gates_of_one_that_was_deleted(cluster):
    install, wait = printed(cluster), ["wait", "gdc/gate", "--namespace=seatrial"]
    kubectl(cluster, "apply", install)
    gate = store_data(cluster)
    start_operator_process(cluster.lab, "operator")
    await_phase(cluster, gate, "Ready")
    data, database = data_in(cluster), cluster.api.get("ConfigMap", "db", "seatrial")

    kubectl(cluster, "delete", install, check=False)
    for name in INTERNAL_NAMESPACES:
        cluster.await_gone(named("Namespace", name))
    stop_operator(cluster.lab)

    # The gate may still say Ready, but no operator keeps that up to date.
    assert cluster.seatrial(*wait, "--timeout=5s").returncode == 2

    kubectl(cluster, "apply", install)
    start_operator_process(cluster.lab, "operator")
    cluster.api.patch(gate, {"spec": {"capacity": {"timeout": "1h"}}})
    await_phase(cluster, gate, "Ready")
    assert (data_in(cluster), cluster.api.get("ConfigMap", "db", "seatrial")) == (data, database)
    assert cluster.seatrial(*wait).returncode == 0


@pytest.mark.slow
def test_wait_does_not_trust_a_gate_whose_operator_was_killed(cluster):
    kubectl(cluster, "apply", printed(cluster))
    gate = store_data(cluster)
    operator = start_operator_process(cluster.lab, "operator")
    await_phase(cluster, gate, "Ready")
    wait = ["wait", "gdc/gate", "--namespace=seatrial"]
    assert cluster.seatrial(*wait).returncode == 0

    operator.kill()
    cluster.api.delete(named("ConfigMap", "db", "seatrial"))
    result = cluster.seatrial(*wait, "--timeout=5s")

    assert (result.returncode, result.stdout) == (2, "")
    assert "no operator maintains it" in result.stderr


@pytest.mark.parametrize(
    ("way", "flags"),
    [
        pytest.param("manifests", BY_SELECTOR, id="selector"),
        pytest.param("kustomize", BY_APPLY_SET, id="applyset", marks=pytest.mark.slow),
    ],
)
def test_an_upgrade_that_prunes_keeps_the_data(cluster, way, flags):
    def apply(manifests, check=True):
        return kubectl(cluster, "apply", manifests, *flags, check=check)

    if flags is BY_APPLY_SET:
        create_apply_set(cluster)
    apply(RELEASED)
    store_data(cluster)
    data, install = data_in(cluster), printed(cluster, way)

    apply(install)

    assert data_in(cluster) == data

    # Nor is the namespace pruned if it leaves the manifests, as it does with grantedNamespaces: [].
    values = {"createNamespace": True, "grantedNamespaces": []}
    assert REFUSAL in apply(helm_template(values).stdout, check=False).stderr
    assert data_in(cluster) == data
