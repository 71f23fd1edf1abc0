"""`seatrial check` on a cluster that has nothing of Seatrial, from the start to the last object."""

import json
import os
import signal
from contextlib import ExitStack

import pytest

from seatrial.cli.checking.temporary import CHECK_LABEL, DEADLINE_ANNOTATION
from seatrial.kube.objects import dig, name_of
from seatrial.model.base import ROLE_LABEL
from seatrial_lab.api import named
from seatrial_lab.images.base import PYTHON_IMAGE
from seatrial_lab.lab import Lab, Settings
from seatrial_lab.lifecycle import temporary
from seatrial_lab.waiting import wait_for
from tests.support.check import assert_nothing_left, kubeconfig_as, leftovers
from tests.support.cluster import Cluster, resource
from tests.support.commands import Terminal, started
from tests.support.webhook import assigning_ids

pytestmark = [pytest.mark.slow, pytest.mark.real_nodes, pytest.mark.timeout(900)]

CHECK = ("check", f"--base-image={PYTHON_IMAGE}")
LONG_TEST = resource("IngressScaleTest", "long", steps=[2], samples=1, traffic={"watchFor": "10m"})
LONG_PROBE = resource("AttachLatencyProbe", "long", iterations=1000)


@pytest.fixture(scope="module")
def bare_lab(tier):
    with ExitStack() as stack:
        if (name := os.environ.get("SEATRIAL_LAB")) and Lab(name).settings.bare:
            yield Lab(name)
        else:
            settings = Settings(1, bare=True, without=("autoscaler", "couchbase", "postgres"))
            yield stack.enter_context(temporary("bare", settings))


@pytest.fixture
def cluster(request, _real_nodes):
    lab = request.getfixturevalue("bare_lab")
    with lab.network():
        yield (cluster := Cluster(lab, lab.api()))
        for each in reversed(cluster.created):
            cluster.api.delete(each)
        assert_nothing_left(cluster)
        assert cluster.api.items("PersistentVolume") == []


def manifest(folder, *trials):
    (file := folder / "trials.json").write_text(json.dumps(trials))
    return str(file)


def test_the_package_alone_checks_a_cluster(installed, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    result = cluster.lab.run(installed / "bin/seatrial", *CHECK, "--yes", check=False)

    assert result.stdout.startswith("FIT: 5 of 5 checks passed"), result.stdout + result.stderr
    assert result.returncode == 0
    assert not [
        it for it in cluster.api.items("CustomResourceDefinition") if "seatrial" in name_of(it)
    ]


def test_slow_storage_is_not_fit(cluster, tmp_path):
    slow = {"provisioner": "csi.lab.seatrial.dev", "parameters": {"attachDelay": "3s"}}
    cluster.create({**named("StorageClass", "slow"), **slow})
    spec = {"storageClassName": "slow", "iterations": 1, "thresholds": {"attachP95": "2s"}}

    result = cluster.seatrial(
        *CHECK, "-f", manifest(tmp_path, resource(LONG_PROBE["kind"], "a", **spec))
    )

    assert result.stdout.startswith("NOT FIT: 1 of 1 check"), result.stdout + result.stderr
    assert (result.returncode, "longer than 2s" in " ".join(result.stdout.split())) == (1, True)


def test_it_times_writes_where_admission_assigns_the_ids(cluster, ungranted_namespace, tmp_path):
    spec = {"iterations": 1, "spread": "0s", "io": {}, "thresholds": {"fsyncP99": "10s"}}
    file = manifest(tmp_path, resource(LONG_PROBE["kind"], "a", **spec))

    with assigning_ids(cluster, ungranted_namespace):
        result = cluster.seatrial(*CHECK, "-n", ungranted_namespace, "-f", file)

    assert result.stdout.startswith("FIT: 1 of 1 check"), result.stdout + result.stderr
    assert "A synced write takes" in result.stderr


def test_a_namespace_admin_who_may_read_the_cluster_checks_its_storage(
    cluster, ungranted_namespace, tmp_path
):
    """The namespace enforces the Pod Security level `restricted`."""
    kinds = "nodes,persistentvolumes,storageclasses,volumeattachments,csinodes,csidrivers"
    for command in (
        f"clusterrole reader --verb=list,watch --resource={kinds}",
        "clusterrolebinding reader --clusterrole=reader --user=alice",
    ):
        created = cluster.lab.run("kubectl", "create", *command.split(), "-ojson")
        cluster.created.append(json.loads(created.stdout))
    file = kubeconfig_as(cluster, tmp_path, ungranted_namespace)

    result = cluster.seatrial(*CHECK, "-n", ungranted_namespace, "--kubeconfig", file)

    assert result.stdout.startswith("FIT: 1 of 1 check"), result.stdout + result.stderr
    assert "3 more not checked" in result.stdout
    assert_nothing_left(cluster, ungranted_namespace)


def test_ctrl_c_cleans_up(cluster, ungranted_namespace, tmp_path):
    file = manifest(tmp_path, LONG_TEST, LONG_PROBE)

    with Terminal(cluster.lab, *CHECK, "-n", ungranted_namespace, "-f", file) as terminal:
        terminal.read_until(r"\[y/N\]")
        assert_nothing_left(cluster, ungranted_namespace)
        terminal.type("y\n")
        terminal.read_until("At 2 routes")
        terminal.type("\x03")
        assert terminal.finish() == 130

    assert "FIT" not in terminal.screen
    assert_nothing_left(cluster, ungranted_namespace)


def test_after_a_kill_the_prober_stops_and_a_later_check_removes_the_rest(cluster, tmp_path):
    with started(cluster.lab, *CHECK, "--yes", "-f", manifest(tmp_path, LONG_TEST)) as process:
        assert any("At 2 routes" in line for line in process.stderr)
        process.send_signal(signal.SIGKILL)
    (prober,) = cluster.api.items("Pod", labelSelector=f"{ROLE_LABEL}=prober")
    namespace = prober["metadata"]["namespace"]

    cluster.api.wait(prober, lambda pod: dig(pod, "status", "phase") == "Succeeded")

    log = cluster.lab.run("kubectl", "logs", "-n", namespace, name_of(prober)).stdout
    assert "no heartbeat" in log
    nothing = manifest(tmp_path, resource(LONG_PROBE["kind"], "a", suspend=True))
    cluster.seatrial(*CHECK, "-f", nothing)
    (left,) = cluster.api.items("Namespace", labelSelector=CHECK_LABEL)
    assert left["status"]["phase"] == "Active", "its deadline has not passed"
    passed = {"metadata": {"annotations": {DEADLINE_ANNOTATION: "2001-01-01T00:00:00Z"}}}
    for kind in ("ClusterRole", "ClusterRoleBinding", "Namespace"):
        for each in cluster.api.items(kind, labelSelector=CHECK_LABEL):
            cluster.api.patch(each, passed)
    assert namespace in cluster.seatrial(*CHECK, "-f", nothing).stderr
    wait_for("the namespace to go", lambda: not leftovers(cluster), 120)
