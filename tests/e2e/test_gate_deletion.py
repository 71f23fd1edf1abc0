"""A deletion ends, or says what holds it up."""

import pytest

from seatrial.kube.objects import is_deleting, uid_of
from seatrial_lab.api import named
from tests.support.gates import config_names, config_step, gate, podless_gate, summary_says
from tests.support.webhook import broken_webhook

FINALIZER = "vendor.test/cleanup"
ENDING = {"deletionPolicy": "Delete", "teardown": [config_step("nodes-deleted")]}


@pytest.fixture
def hold(cluster):
    """Gives an object a finalizer, and returns what removes it again."""
    held = []

    def release():
        while held:
            cluster.api.patch(held.pop(), {"metadata": {"finalizers": None}})

    def add(obj):
        held.append(cluster.api.patch(obj, {"metadata": {"finalizers": [FINALIZER]}}))
        return release

    yield add
    release()


def ready(cluster, written):
    obj = cluster.create(written)
    assert cluster.verdict(obj)["phase"] == "Ready"
    return obj


def test_a_dependent_that_cannot_go_does_not_hold_up_the_database(cluster, namespace, hold):
    """MariaDB's operator gives a replicated database such a dependent."""
    obj = ready(cluster, podless_gate(namespace, **ENDING))
    uid = uid_of(cluster.api.get("ConfigMap", "db", namespace))
    dependent = named("Secret", "binding", namespace)
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "db", "uid": uid}
    dependent["metadata"]["ownerReferences"] = [owner | {"blockOwnerDeletion": True}]
    hold(cluster.create(dependent))

    cluster.delete(obj, seconds=60)

    assert config_names(cluster, namespace) == {"nodes-deleted"}


def test_a_steps_object_that_lingers_holds_up_only_the_gate(cluster, namespace, hold):
    """CloudNativePG's Database needs a primary to go, or else its Cluster to be gone."""
    steps = [config_step("users"), config_step("reports")]
    obj = ready(cluster, podless_gate(namespace, bootstrap=steps, **ENDING))
    release = hold(named("ConfigMap", "reports", namespace))

    cluster.api.delete(obj)

    summary_says(cluster, obj, f"ConfigMap/reports is held by the finalizer {FINALIZER}.")
    assert config_names(cluster, namespace) == {"reports", "nodes-deleted"}
    release()
    cluster.await_gone(obj)


def test_teardown_waits_for_the_databases_pod_and_names_what_holds_it(cluster, namespace):
    obj = ready(cluster, gate(namespace, **ENDING))

    with broken_webhook(cluster, namespace, "pods", "DELETE"):
        cluster.api.delete(obj)
        summary = summary_says(cluster, obj, "refuses to delete Pod/db-0")["summary"]
        assert "vendor.seatrial.test" in summary
        assert config_names(cluster, namespace) == set()

    cluster.await_gone(obj)
    assert config_names(cluster, namespace) == {"nodes-deleted"}


def test_a_webhook_that_keeps_a_finalizer_in_place_is_named(cluster, namespace, hold):
    obj = ready(cluster, podless_gate(namespace, deletionPolicy="Delete"))
    release = hold(named("ConfigMap", "db", namespace))

    with broken_webhook(cluster, namespace, "configmaps", "UPDATE"):
        cluster.api.delete(obj)
        summary = summary_says(cluster, obj, "vendor.seatrial.test")["summary"]

    assert FINALIZER in summary
    assert is_deleting(cluster.api.get("ConfigMap", "db", namespace))
    release()
    cluster.await_gone(obj)


def test_a_webhook_that_is_down_is_named_before_anything_is_created(cluster, namespace):
    with broken_webhook(cluster, namespace, "configmaps", "CREATE"):
        obj = cluster.create(podless_gate(namespace))

        assert "vendor.seatrial.test" in cluster.stalled(obj, "ApiUnavailable")["summary"]

    cluster.api.wait(obj, lambda each: each["status"]["phase"] == "Ready")
