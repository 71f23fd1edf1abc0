"""`deleteClaims` deletes the database's own claims, last of all, and no others."""

import pytest

from seatrial.kube.objects import is_deleting, is_ready, name_of, uid_of
from seatrial_lab.api import named
from tests.support.cluster import codes
from tests.support.gate_steps import await_step, edit, settle, staged_step
from tests.support.gates import gate, pod_spec, podless_gate, stateful_set, with_claims

pytestmark = [pytest.mark.real_nodes, pytest.mark.touches("persistentvolumeclaims")]

LABELS = {"app": "db"}


def ready_gate(cluster, namespace, replicas=1, **spec):
    spec = {"deletionPolicy": "Delete", "deleteClaims": True, **spec}
    obj = cluster.create(gate(namespace, with_claims(stateful_set(replicas)), **spec))
    assert cluster.verdict(obj)["phase"] == "Ready"
    return obj


def claim(cluster, namespace, name):
    obj = named("PersistentVolumeClaim", name, namespace)
    obj["metadata"]["labels"] = LABELS
    spec = with_claims(stateful_set())["spec"]["volumeClaimTemplates"][0]["spec"]
    return cluster.create(obj | {"spec": spec})


def mounting_pod(cluster, namespace, name, claim_name, owner=None, **fields):
    obj = named("Pod", name, namespace)
    obj["metadata"]["labels"] = LABELS
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {"name": name_of(owner), "uid": uid_of(owner)}
        obj["metadata"]["ownerReferences"] = [reference]
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim_name}}]
    return cluster.create(obj | {"spec": pod_spec(volumes=volumes, **fields)})


def claims_left(cluster, namespace):
    claims = cluster.api.items("PersistentVolumeClaim", namespace)
    return {name_of(each) for each in claims if not is_deleting(each)}


@pytest.mark.recreates("configmaps")
def test_its_own_unused_claims_go_once_the_teardown_has_succeeded(cluster, namespace):
    obj = ready_gate(cluster, namespace, 2, teardown=[staged_step("export", "busy")])
    assert "ClaimsGoWithDatabase" in codes(cluster.verdict(obj))
    claim(cluster, namespace, "data-db-7")  # It has the name and labels of the database's own.
    mounting_pod(cluster, namespace, "reader", "data-db-1")
    everything = {"data-db-0", "data-db-1", "data-db-7"}

    cluster.api.delete(obj)

    await_step(cluster, obj, "export", "Running")
    assert cluster.api.get("StatefulSet", "db", namespace) is None
    assert claims_left(cluster, namespace) == everything
    settle(cluster, namespace, "export", "bad")
    cluster.stalled(obj, "StepFailed")
    assert claims_left(cluster, namespace) == everything
    edit(cluster, obj, teardown=[staged_step("export", "done")])
    cluster.await_gone(obj)
    assert claims_left(cluster, namespace) == {"data-db-1", "data-db-7"}
    assert "data-db-1" in cluster.await_event(obj, "ClaimsLeft")["message"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "propagation"),
    [
        ({"deletionPolicy": "Retain"}, "Background"),
        ({"deleteClaims": False}, "Background"),
        ({}, "Orphan"),
    ],
    ids=["Retain", "turned off", "orphaned"],
)
def test_recorded_claims_stay_unless_it_applies(cluster, namespace, spec, propagation):
    obj = ready_gate(cluster, namespace)
    edit(cluster, obj, **spec)
    assert cluster.verdict(obj)["database"]["claims"]

    cluster.delete(obj, propagationPolicy=propagation)

    assert claims_left(cluster, namespace) == {"data-db-0"}


@pytest.mark.slow
def test_a_ttl_deletes_claims_too_even_of_a_pod_that_was_scaled_away(cluster, namespace):
    obj = ready_gate(cluster, namespace, 2)
    edit(cluster, obj, database={"template": {"spec": {"replicas": 1}}})
    cluster.await_gone(named("Pod", "db-1", namespace))

    edit(cluster, obj, ttl="1s")

    cluster.stalled(obj, "Expired")
    assert claims_left(cluster, namespace) == set()


@pytest.mark.slow
def test_a_claim_that_has_taken_a_recorded_name_stays(cluster, namespace):
    obj = ready_gate(cluster, namespace, teardown=[staged_step("export", "busy")])
    cluster.api.delete(obj)
    await_step(cluster, obj, "export", "Running")
    cluster.delete(named("PersistentVolumeClaim", "data-db-0", namespace))
    claim(cluster, namespace, "data-db-0")

    settle(cluster, namespace, "export", "done")

    cluster.await_gone(obj)
    assert claims_left(cluster, namespace) == {"data-db-0"}


@pytest.mark.slow
def test_a_neighbour_with_the_stated_pod_labels_keeps_its_claim(cluster, namespace):
    capacity = {"reserve": "None", "pools": [{"name": "all", "count": 1, "podLabels": LABELS}]}
    written = podless_gate(namespace, deletionPolicy="Delete", deleteClaims=True, capacity=capacity)
    obj = cluster.create(written)
    assert cluster.verdict(obj)["phase"] == "Ready"
    database = cluster.api.get("ConfigMap", "db", namespace)
    claim(cluster, namespace, "theirs")
    neighbour = mounting_pod(cluster, namespace, "neighbour", "theirs")
    own = claim(cluster, namespace, "ours")
    mounting_pod(cluster, namespace, "member", "ours", owner=database)
    cluster.api.wait(neighbour, is_ready)
    cluster.api.wait(obj, lambda each: uid_of(own) in each["status"]["database"].get("claims", []))
    cluster.delete(neighbour)

    cluster.delete(obj)

    assert claims_left(cluster, namespace) == {"theirs"}
