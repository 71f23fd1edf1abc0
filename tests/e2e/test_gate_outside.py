"""Under Delete the Namespace owns what steps make outside it, so that nothing outlives it."""

import pytest

from seatrial.kube.objects import owners_of, uid_of
from seatrial.model.base import RUNNER
from seatrial_lab.api import named
from tests.support.cluster import codes
from tests.support.gate_steps import await_finding, edit, is_intact
from tests.support.gates import config_step, follow_remedy, manifest, podless_gate

CLASSES = "priorityclasses.scheduling.k8s.io"


@pytest.fixture
def outside(cluster, namespace):
    """The steps' objects: one that is cluster-scoped, and one in another namespace."""
    flags = ("--cluster-resource", CLASSES, "--resource-in", "default/configmaps")
    assert cluster.seatrial("grant", namespace, *flags).returncode == 0
    objects = [named("PriorityClass", namespace), named("ConfigMap", namespace, "default")]
    yield objects
    for each in objects:
        cluster.api.delete(each)


def ready_gate(cluster, namespace):
    pool = manifest("scheduling.k8s.io/v1", "PriorityClass", namespace, value=1)
    entry = config_step(namespace)
    entry["resource"]["metadata"]["namespace"] = "default"
    steps = {"provision": [{"name": "pool", "resource": pool}], "bootstrap": [entry]}
    obj = cluster.create(podless_gate(namespace, deletionPolicy="Delete", **steps))
    assert cluster.verdict(obj)["phase"] == "Ready"
    return obj


def await_owner(cluster, objects, namespace):
    """`namespace` is None for objects that are to have no owner."""
    owners = {uid_of(cluster.api.get("Namespace", namespace))} if namespace else set()
    return [cluster.api.wait(it, lambda each: owners_of(each) == owners, 30) for it in objects]


def take_away_patch(cluster, namespace):
    role = cluster.api.get("ClusterRole", f"{RUNNER}:{CLASSES}:{namespace}")
    role["rules"][0]["verbs"].remove("patch")
    cluster.api.patch(role, {"rules": role["rules"]})


@pytest.mark.slow
def test_deleting_the_namespace_removes_them(cluster, namespace, outside):
    ready_gate(cluster, namespace)
    await_owner(cluster, outside, namespace)

    cluster.delete(named("Namespace", namespace))

    for each in outside:
        cluster.await_gone(each)


@pytest.mark.slow
def test_the_reference_follows_the_policy(cluster, namespace, outside):
    obj = ready_gate(cluster, namespace)
    await_owner(cluster, outside, namespace)

    edit(cluster, obj, deletionPolicy="Retain")
    await_owner(cluster, outside, None)

    edit(cluster, obj, deletionPolicy="Delete")
    await_owner(cluster, outside, namespace)


@pytest.mark.parametrize("how", ["orphan", pytest.param("Retain", marks=pytest.mark.slow)])
def test_a_gate_that_leaves_them_removes_the_reference_first(cluster, namespace, outside, how):
    obj = ready_gate(cluster, namespace)
    made = await_owner(cluster, outside, namespace)

    if how == "Retain":
        edit(cluster, obj, deletionPolicy="Retain")
    cluster.delete(obj, propagationPolicy="Orphan" if how == "orphan" else "Background")

    assert all(is_intact(cluster, each) for each in made)
    assert not any(owners_of(cluster.api.wait(each, bool)) for each in outside)


@pytest.mark.slow
def test_a_grant_without_patch_is_a_warning_until_it_is_renewed(cluster, namespace, outside):
    take_away_patch(cluster, namespace)
    obj = ready_gate(cluster, namespace)

    warning = await_finding(cluster, obj, "OutlivesNamespace")

    assert (warning["severity"], warning["subject"]) == ("Warning", f"PriorityClass/{namespace}")
    await_owner(cluster, outside[1:], namespace)
    follow_remedy(cluster, {"findings": [warning]}, "OutlivesNamespace")
    await_owner(cluster, outside, namespace)
    cluster.api.wait(obj, lambda each: not codes(each["status"]))
