"""`seatrial check` beside an operator, which takes no part. See also install/test_bare.py."""

import json

import pytest
import yaml

from seatrial.cli.checking.temporary import CHECK_LABEL, DEADLINE_ANNOTATION
from seatrial.kube.objects import is_deleting, name_of
from seatrial_lab.api import named
from seatrial_lab.images.base import PYTHON_IMAGE
from tests.support.check import assert_nothing_left, kubeconfig_as
from tests.support.cluster import resource
from tests.support.commands import cluster_entry


@pytest.mark.slow
def test_a_namespace_admin_is_told_what_needs_more_rights(cluster, ungranted_namespace, tmp_path):
    file = kubeconfig_as(cluster, tmp_path, ungranted_namespace)

    result = cluster.seatrial("check", "-n", ungranted_namespace, "--kubeconfig", file)

    assert (result.returncode, result.stdout.split(":")[0]) == (2, "INCONCLUSIVE")
    assert 'cannot list resource "storageclasses"' in " ".join(result.stdout.split())
    assert_nothing_left(cluster, ungranted_namespace)


def test_only_expired_leftovers_are_removed(cluster, ungranted_namespace):
    for name, deadline in (("dead", "2001-01-01T00:00:00Z"), ("live", "2999-01-01T00:00:00Z")):
        obj = named("ConfigMap", f"seatrial-check-{name}", ungranted_namespace)
        obj["metadata"]["labels"] = {CHECK_LABEL: "true"}
        obj["metadata"]["annotations"] = {DEADLINE_ANNOTATION: deadline}
        cluster.create(obj)
    probe = json.dumps(resource("AttachLatencyProbe", "a", storageClassName="absent"))

    result = cluster.seatrial("check", "-n", ungranted_namespace, "-f-", stdin=probe)

    left = cluster.api.items("ConfigMap", ungranted_namespace, labelSelector=CHECK_LABEL)
    assert [name_of(it) for it in left if not is_deleting(it)] == ["seatrial-check-live"]
    assert (result.returncode, "no StorageClass named absent" in result.stdout) == (2, True)


@pytest.mark.slow
def test_no_controller_is_loaded_without_consent(cluster):
    result = cluster.seatrial("check", "-f-", stdin=json.dumps(resource("IngressScaleTest", "a")))

    assert (result.returncode, result.stdout, "--yes" in result.stderr) == (2, "", True)
    assert "Adds up to 1,000 routes to the live controller" in result.stderr


@pytest.mark.slow
@pytest.mark.real_nodes
def test_clusters_are_checked_side_by_side(cluster, tmp_path):
    config = yaml.safe_load(cluster.lab.kubeconfig.read_text())
    closed = {**cluster_entry(cluster.lab), "server": "https://127.0.0.1:1"}
    config["clusters"].append({"name": "closed", "cluster": closed})
    context = config["contexts"][0]["context"]
    contexts = {"east": context, "west": context, "down": {**context, "cluster": "closed"}}
    config["contexts"] = [{"name": name, "context": each} for name, each in contexts.items()]
    (file := tmp_path / "config").write_text(yaml.safe_dump(config))
    flags = [f"--context={each}" for each in contexts]
    flags += [f"--kubeconfig={file}", f"--base-image={PYTHON_IMAGE}", "-ojson"]
    probe = json.dumps(resource("AttachLatencyProbe", "disk", iterations=1))

    result = cluster.seatrial("check", *flags, "-f-", stdin=probe)

    phases = [each["status"]["phase"] for each in json.loads(result.stdout)["items"]]
    assert (result.returncode, phases) == (2, ["Passed", "Passed"])
    saved = cluster.seatrial("report", "-f-", stdin=result.stdout).stdout
    assert any(line.split()[-3:] == ["east", "west", "down"] for line in saved.splitlines()), saved
    assert_nothing_left(cluster)


@pytest.mark.slow
@pytest.mark.real_nodes
def test_the_prober_runs_on_a_stock_python_image(cluster):
    test = json.dumps(resource("IngressScaleTest", "a", steps=[2], samples=1))

    result = cluster.seatrial("check", f"--base-image={PYTHON_IMAGE}", "--yes", "-f-", stdin=test)

    assert (result.returncode, result.stdout[:11]) == (0, "FIT: 1 of 1"), result.stdout
    assert_nothing_left(cluster)
