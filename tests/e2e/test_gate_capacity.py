"""What does not count as room. The nodes here are bare objects, which the real scheduler takes."""

import pytest

from seatrial.kube.objects import dig, is_deleting, name_of
from seatrial_lab.api import named
from tests.support.cluster import codes
from tests.support.gates import (
    await_phase,
    config_names,
    config_step,
    container,
    gate,
    history,
    is_unschedulable,
    stateful_set,
    summary_says,
    version_of,
)
from tests.support.webhook import injecting


@pytest.mark.parametrize("reserve", ["Placeholders", "None"])
@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        ({"unschedulable": True}, "cordoned"),
        ({"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}, "taint"),
    ],
    ids=["cordoned", "tainted"],
)
def test_a_ready_node_that_is_closed_does_not_open_the_gate(ground, flaw, words, reserve):
    node = ground.node(**flaw)
    counts = [{"selector": {"matchLabels": {"test": ground.namespace}}}]
    obj = ground.gate(capacity={"reserve": reserve, "nodes": counts})

    ground.assert_shut(obj, words)

    ground.cluster.api.patch(node, {"spec": {"taints": [ground.taint], "unschedulable": False}})
    ground.assert_opens(obj)


def test_a_full_node_does_not_open_the_gate(cluster, ground):
    ground.node()
    stranger = cluster.api.wait(ground.pod("stranger"), lambda it: dig(it, "spec", "nodeName"))
    obj = ground.gate()

    summary = ground.assert_shut(obj, "1 node has too little cpu")["summary"]
    assert "requests 1 of cpu and the largest node has 1, so the nodes are full" in summary

    cluster.api.delete(stranger)
    ground.assert_opens(obj)


def test_a_pod_that_can_never_fit_is_told_from_a_full_node(ground):
    ground.node()

    obj = ground.gate(pool={"requests": {"cpu": "1500m"}})

    words = "a pod requests 1500m of cpu and the largest node has 1, so it can never fit"
    ground.assert_shut(obj, words)


def test_capacity_that_expendable_pods_hold_is_capacity(cluster, ground):
    ground.node()
    low = cluster.create({**named("PriorityClass", ground.namespace), "value": -100})
    spare = ground.pod("spare-time", priorityClassName=name_of(low))
    cluster.api.wait(spare, lambda it: dig(it, "spec", "nodeName"))

    ground.assert_opens(ground.gate())

    assert cluster.api.get("Pod", "spare-time", ground.namespace) is None


def test_an_injected_sidecar_counts_once(cluster, ground):
    """The pod and its sidecar fill the node exactly."""
    ground.node()
    template = stateful_set(**ground.placement, containers=[container(requests={"cpu": "300m"})])
    since = version_of(cluster, ground.namespace)

    with injecting(cluster, ground.namespace, container("mesh", requests={"cpu": "700m"})):
        cluster.create(gate(ground.namespace, template))
        real = named("Pod", "db-0", ground.namespace)
        cluster.api.wait(real, lambda it: dig(it, "spec", "nodeName"))

    sizes = {
        name_of(pod): [it["resources"]["requests"]["cpu"] for it in pod["spec"]["containers"]]
        for _, pod in history(cluster, ground.namespace, since)
    }
    assert list(sizes.values()) == [["300m", "700m"]] * 2


def test_a_node_that_is_being_deleted_does_not_open_the_gate(cluster, ground):
    leaving = cluster.api.patch(ground.node(), {"metadata": {"finalizers": ["test.dev/drain"]}})
    cluster.api.delete(leaving)
    cluster.api.wait(leaving, is_deleting)
    obj = ground.gate()

    try:
        ground.assert_shut(obj, f"0 of 1 placed: the node {name_of(leaving)} is being removed")
        ground.node("b")
        ground.assert_opens(obj)
    finally:
        cluster.api.patch(leaving, {"metadata": {"finalizers": None}})


SCOPED = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["db"]}]}


@pytest.mark.parametrize(
    ("name", "small", "enough", "scope"),
    [
        ("pods", "1", "2", {}),
        ("requests.storage", "1Gi", "2Gi", {}),
        ("requests.cpu", "1500m", "2", {"scopeSelector": SCOPED}),
    ],
    ids=["pods", "storage", "by priority"],
)
def test_no_node_is_asked_for_while_a_quota_would_be_exceeded(ground, name, small, enough, scope):
    cluster, namespace = ground.cluster, ground.namespace
    ground.storage_class()
    for each in "ab":
        ground.driver_on(ground.node(each))
    quota, since = ground.quota({name: small}, **scope), version_of(cluster, namespace)
    obj = ground.gate(2, pool={**ground.volumes(), "priorityClassName": "db"})

    words = f"the quota team has {small} of {name} left, and the database needs {enough}."
    assert codes(ground.assert_shut(obj, words)) == ["QuotaExceeded"]
    assert history(cluster, namespace, since) == []

    cluster.api.patch(quota, {"spec": {"hard": {name: enough}}})
    ground.assert_opens(obj)


def test_a_full_quota_stops_provisioning(cluster, ground):
    ground.quota({"pods": "0"})

    obj = ground.gate(provision=[config_step("nodes")])

    assert "the quota team has 0 of pods left" in cluster.stalled(obj, "QuotaExceeded")["summary"]
    assert config_names(cluster, ground.namespace) == set()


def test_capacity_that_an_evicted_placeholder_lost_is_not_counted(cluster, ground):
    node = ground.node()
    counts = [{"selector": {"matchLabels": {"late": ground.namespace}}}]
    obj = ground.gate(capacity={"nodes": counts})
    ground.assert_shut(obj, "0 of 1 node ready")
    placeholder = cluster.await_object_of(obj, "Pod")

    stranger = cluster.api.wait(ground.pod("stranger"), lambda it: dig(it, "spec", "nodeName"))
    ground.assert_shut(obj, "0 of 1 placed")
    cluster.api.patch(node, {"metadata": {"labels": {"late": ground.namespace}}})

    cluster.api.wait(obj, lambda each: each["status"]["capacity"]["nodes"][0]["ready"])
    ground.assert_shut(obj, "0 of 1 placed")
    assert cluster.await_object_of(obj, "Pod")["metadata"]["uid"] != placeholder["metadata"]["uid"]
    cluster.api.delete(stranger)
    ground.assert_opens(obj)


def test_a_stranger_that_takes_the_capacity_is_reported(cluster, ground):
    """The test plays the database's operator, which calls it healthy whatever its pod does."""
    ground.node()
    labels, database = {"app": "db"}, {"readyWhen": "'up' in data"}
    obj = ground.gate(pool={"podLabels": labels}, database=database)
    await_phase(cluster, obj, "Creating")

    cluster.api.wait(ground.pod("stranger"), lambda it: dig(it, "spec", "nodeName"))
    cluster.api.wait(ground.pod("db-0", labels), is_unschedulable)
    cluster.api.patch(named("ConfigMap", "db", ground.namespace), {"data": {"up": ""}})

    status = summary_says(cluster, obj, "its status is healthy, but the pod db-0 is Pending")
    assert (status["phase"], codes(status)) == ("Creating", ["CapacityLost"])
