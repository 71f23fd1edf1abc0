"""What a vendor writes on its way to ready is no verdict. The test plays MariaDB's operator."""

import pytest

from seatrial.kube.objects import condition_of, is_ready, name_of
from seatrial_lab.api import named
from tests.support.commands import started
from tests.support.gate_steps import edit
from tests.support.gates import (
    config_names,
    config_step,
    gate,
    manifest,
    pod_spec,
    summary_says,
    widget_crd,
)

GROUP = "k8s.mariadb.com"
READY = {"type": "Ready", "status": "True"}


@pytest.fixture(autouse=True)
def _installed(cluster, namespace):
    crd = widget_crd(GROUP)
    crd["metadata"]["name"] = f"mariadbs.{GROUP}"
    crd["spec"]["names"] = {"kind": "MariaDB", "plural": "mariadbs"}
    cluster.await_gone(crd)
    cluster.create(crd)
    cluster.api.wait(crd, lambda each: condition_of(each, "Established").get("status") == "True")
    cluster.grant(namespace, name_of(crd))


def running(cluster, namespace, spec=None, **gate_spec):
    """A gate, and its database, whose pod is ready and whose status is yet to be written."""
    spec = {"storage": {"ephemeral": True}, **(spec or {})}
    template = manifest(f"{GROUP}/v1", "MariaDB", "db", spec=spec)
    obj = cluster.create(gate(namespace, template, capacity={"reserve": "None"}, **gate_spec))
    pod = named("Pod", "db-0", namespace) | {"spec": pod_spec()}
    pod["metadata"]["labels"] = {
        "app.kubernetes.io/name": "mariadb",
        "app.kubernetes.io/instance": "db",
    }
    cluster.api.wait(cluster.create(pod), is_ready)
    return obj, cluster.api.wait(named("MariaDB", "db", namespace), bool)


def report(cluster, database, *conditions):
    cluster.api.patch(database, {"status": {"conditions": list(conditions)}}, "status")


def test_wait_outlasts_an_error_that_the_vendor_retries(cluster, namespace):
    obj, database = running(cluster, namespace)
    words = "Error reconciling Secret: already exists"
    report(cluster, database, READY | {"status": "False", "reason": "Failed", "message": words})
    assert summary_says(cluster, obj, words)["phase"] == "Creating"

    with started(cluster.lab, "wait", "gdc/gate", "-n", namespace) as process:
        assert words in process.stderr.readline()
        report(cluster, database, READY)

        assert process.wait() == 0


def test_nor_is_such_an_error_a_verdict_on_a_ready_database_unless_it_lasts(cluster, namespace):
    obj, database = running(cluster, namespace)
    report(cluster, database, READY)
    assert cluster.verdict(obj)["phase"] == "Ready"
    words = "the object has been modified"

    report(cluster, database, READY | {"status": "False", "reason": "Failed", "message": words})

    assert summary_says(cluster, obj, words)["phase"] == "Updating"
    edit(cluster, obj, database={"timeout": "1s"})
    assert cluster.verdict(obj)["phase"] == "Degraded"


@pytest.mark.slow
def test_such_an_error_during_an_edit_is_a_part_of_the_update(cluster, namespace):
    obj, database = running(cluster, namespace)
    report(cluster, database, READY)
    assert cluster.verdict(obj)["phase"] == "Ready"
    edit(cluster, obj, database={"template": {"spec": {"service": {"type": "NodePort"}}}})
    cluster.api.wait(database, lambda each: "service" in each["spec"])

    words = "the object has been modified"
    report(cluster, database, READY | {"status": "False", "reason": "Failed", "message": words})

    assert summary_says(cluster, obj, words)["phase"] == "Updating"
    report(cluster, database, READY)
    assert cluster.verdict(obj)["phase"] == "Ready"


@pytest.mark.slow
def test_nothing_is_bootstrapped_before_the_vendors_restore_has_ended(cluster, namespace):
    source = {"bootstrapFrom": {"backupRef": {"name": "nightly"}}}
    obj, database = running(cluster, namespace, source, bootstrap=[config_step("users")])

    report(cluster, database, READY)

    assert summary_says(cluster, obj, "restore has not ended")["phase"] == "Creating"
    assert config_names(cluster, namespace) == set()
    report(cluster, database, READY, {"type": "BackupRestored", "status": "True"})
    assert cluster.verdict(obj)["phase"] == "Ready"
