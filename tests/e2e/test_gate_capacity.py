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
def test_a_ready_node_that_is_closed_does_not_open_the_gate(bare_nodes, flaw, words, reserve):
    node = bare_nodes.node(**flaw)
    counts = [{"selector": {"matchLabels": {"test": bare_nodes.namespace}}}]
    obj = bare_nodes.gate(capacity={"reserve": reserve, "nodes": counts})

    bare_nodes.assert_waiting(obj, words)

    bare_nodes.cluster.api.patch(
        node, {"spec": {"taints": [bare_nodes.taint], "unschedulable": False}}
    )
    bare_nodes.assert_becomes_ready(obj)


def test_a_full_node_does_not_open_the_gate(cluster, bare_nodes):
    bare_nodes.node()
    stranger = cluster.api.wait(bare_nodes.pod("stranger"), lambda it: dig(it, "spec", "nodeName"))
    obj = bare_nodes.gate()

    summary = bare_nodes.assert_waiting(obj, "1 node has too little cpu")["summary"]
    assert "requests 1 of cpu and the largest node has 1, so the nodes are full" in summary

    cluster.api.delete(stranger)
    bare_nodes.assert_becomes_ready(obj)


def test_a_pod_that_can_never_fit_is_told_from_a_full_node(bare_nodes):
    bare_nodes.node()

    obj = bare_nodes.gate(pool={"requests": {"cpu": "1500m"}})

    words = "a pod requests 1500m of cpu and the largest node has 1, so it can never fit"
    bare_nodes.assert_waiting(obj, words)


def test_capacity_that_expendable_pods_hold_is_capacity(cluster, bare_nodes):
    bare_nodes.node()
    low = cluster.create({**named("PriorityClass", bare_nodes.namespace), "value": -100})
    spare = bare_nodes.pod("spare-time", priorityClassName=name_of(low))
    cluster.api.wait(spare, lambda it: dig(it, "spec", "nodeName"))

    bare_nodes.assert_becomes_ready(bare_nodes.gate())

    assert cluster.api.get("Pod", "spare-time", bare_nodes.namespace) is None


def test_an_injected_sidecar_counts_once(cluster, bare_nodes):
    """The pod and its sidecar fill the node exactly."""
    bare_nodes.node()
    template = stateful_set(
        **bare_nodes.placement, containers=[container(requests={"cpu": "300m"})]
    )
    since = version_of(cluster, bare_nodes.namespace)

    with injecting(cluster, bare_nodes.namespace, container("mesh", requests={"cpu": "700m"})):
        cluster.create(gate(bare_nodes.namespace, template))
        real = named("Pod", "db-0", bare_nodes.namespace)
        cluster.api.wait(real, lambda it: dig(it, "spec", "nodeName"))

    sizes = {
        name_of(pod): [it["resources"]["requests"]["cpu"] for it in pod["spec"]["containers"]]
        for _, pod in history(cluster, bare_nodes.namespace, since)
    }
    assert list(sizes.values()) == [["300m", "700m"]] * 2


def test_a_node_that_is_being_deleted_does_not_open_the_gate(cluster, bare_nodes):
    leaving = cluster.api.patch(bare_nodes.node(), {"metadata": {"finalizers": ["test.dev/drain"]}})
    cluster.api.delete(leaving)
    cluster.api.wait(leaving, is_deleting)
    obj = bare_nodes.gate()

    try:
        bare_nodes.assert_waiting(
            obj, f"0 of 1 placed: the node {name_of(leaving)} is being removed"
        )
        bare_nodes.node("b")
        bare_nodes.assert_becomes_ready(obj)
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
def test_no_node_is_asked_for_while_a_quota_would_be_exceeded(
    bare_nodes, name, small, enough, scope
):
    cluster, namespace = bare_nodes.cluster, bare_nodes.namespace
    bare_nodes.storage_class()
    for each in "ab":
        bare_nodes.driver_on(bare_nodes.node(each))
    quota, since = bare_nodes.quota({name: small}, **scope), version_of(cluster, namespace)
    obj = bare_nodes.gate(2, pool={**bare_nodes.volumes(), "priorityClassName": "db"})

    words = f"the quota team has {small} of {name} left, and the database needs {enough}."
    assert codes(bare_nodes.assert_waiting(obj, words)) == ["QuotaExceeded"]
    assert history(cluster, namespace, since) == []

    cluster.api.patch(quota, {"spec": {"hard": {name: enough}}})
    bare_nodes.assert_becomes_ready(obj)


def test_a_full_quota_stops_provisioning(cluster, bare_nodes):
    bare_nodes.quota({"pods": "0"})

    obj = bare_nodes.gate(provision=[config_step("nodes")])

    assert "the quota team has 0 of pods left" in cluster.stalled(obj, "QuotaExceeded")["summary"]
    assert config_names(cluster, bare_nodes.namespace) == set()


def test_capacity_that_an_evicted_placeholder_lost_is_not_counted(cluster, bare_nodes):
    node = bare_nodes.node()
    counts = [{"selector": {"matchLabels": {"late": bare_nodes.namespace}}}]
    obj = bare_nodes.gate(capacity={"nodes": counts})
    bare_nodes.assert_waiting(obj, "0 of 1 node ready")
    placeholder = cluster.await_object_of(obj, "Pod")

    stranger = cluster.api.wait(bare_nodes.pod("stranger"), lambda it: dig(it, "spec", "nodeName"))
    bare_nodes.assert_waiting(obj, "0 of 1 placed")
    cluster.api.patch(node, {"metadata": {"labels": {"late": bare_nodes.namespace}}})

    cluster.api.wait(obj, lambda each: each["status"]["capacity"]["nodes"][0]["ready"])
    bare_nodes.assert_waiting(obj, "0 of 1 placed")
    assert cluster.await_object_of(obj, "Pod")["metadata"]["uid"] != placeholder["metadata"]["uid"]
    cluster.api.delete(stranger)
    bare_nodes.assert_becomes_ready(obj)


def test_a_stranger_that_takes_the_capacity_is_reported(cluster, bare_nodes):
    """The test plays the database's operator, which calls it healthy whatever its pod does."""
    bare_nodes.node()
    labels, database = {"app": "db"}, {"readyWhen": "'up' in data"}
    obj = bare_nodes.gate(pool={"podLabels": labels}, database=database)
    await_phase(cluster, obj, "Creating")

    cluster.api.wait(bare_nodes.pod("stranger"), lambda it: dig(it, "spec", "nodeName"))
    cluster.api.wait(bare_nodes.pod("db-0", labels), is_unschedulable)
    cluster.api.patch(named("ConfigMap", "db", bare_nodes.namespace), {"data": {"up": ""}})

    status = summary_says(cluster, obj, "its status is healthy, but the pod db-0 is Pending")
    assert (status["phase"], codes(status)) == ("Creating", ["CapacityLost"])
