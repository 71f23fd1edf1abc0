"""Edits that need room: those that add pods, make them bigger or move them."""

import pytest

from seatrial.kube.objects import dig, uid_of
from seatrial_lab.api import named
from tests.support.capacity import SLOT, assert_never_unschedulable, await_released, sized
from tests.support.cluster import codes
from tests.support.gates import (
    container,
    one_per_node,
    summary_says,
    version_of,
)


def test_an_edit_that_adds_pods_is_applied_only_once_they_fit(cluster, namespace, slots):
    def resize(pods):
        cluster.api.patch(obj, {"spec": {"database": {"template": {"spec": {"replicas": pods}}}}})

    def replicas():
        return cluster.api.get("StatefulSet", "db", namespace)["spec"]["replicas"]

    slots(2)
    since = version_of(cluster, namespace)
    obj = cluster.create(sized(namespace, "db", 1))
    cluster.verdict(obj)

    resize(3)
    status = summary_says(cluster, obj, "1 of 2 placed")
    assert (status["phase"], status["database"]["health"]) == ("WaitingForNodes", "Ready")
    assert replicas() == 1

    resize(1)
    assert cluster.verdict(obj)["phase"] == "Ready"
    cluster.await_only(obj, "StatefulSet/db")

    resize(3)
    summary_says(cluster, obj, "1 of 2 placed")
    slots(3)
    assert cluster.verdict(obj)["summary"] == "StatefulSet/db is ready: 3 of 3 pods ready."
    cluster.await_only(obj, "StatefulSet/db")
    assert_never_unschedulable(cluster, namespace, since)


@pytest.mark.slow
@pytest.mark.real_nodes
def test_capacity_for_pods_that_are_still_to_come_is_not_counted_twice(cluster, namespace, slots):
    slots(3)
    written = sized(namespace, "db", 3)
    spec = written["spec"]["database"]["template"]["spec"]
    spec["podManagementPolicy"] = "OrderedReady"
    spec["template"]["spec"]["readinessGates"] = [{"conditionType": "test.dev/never"}]
    obj = cluster.create(written)
    cluster.api.wait(named("Pod", "db-0", namespace), lambda pod: dig(pod, "spec", "nodeName"))

    cluster.api.patch(obj, {"spec": {"database": {"template": {"spec": {"replicas": 4}}}}})

    summary_says(cluster, obj, "2 of 3 placed")
    assert cluster.api.get("StatefulSet", "db", namespace)["spec"]["replicas"] == 3


@pytest.mark.slow
def test_growth_that_times_out_leaves_the_database_as_it_was(cluster, namespace, slots):
    slots(2)
    obj = cluster.create(sized(namespace, "db", 1))
    cluster.verdict(obj)
    edit = {"capacity": {"timeout": "3s"}, "database": {"template": {"spec": {"replicas": 3}}}}

    cluster.api.patch(obj, {"spec": edit})

    status = cluster.verdict(obj)
    assert (codes(status), status["database"]["health"]) == (["CapacityTimeout"], "Ready")
    assert cluster.api.get("StatefulSet", "db", namespace)["spec"]["replicas"] == 1
    cluster.await_only(obj, "StatefulSet/db")


def edit_pods(cluster, obj, **spec):
    template = {"spec": {"template": {"spec": spec}}}
    cluster.api.patch(obj, {"spec": {"database": {"template": template}}})


def resize(cluster, obj, slots):
    edit_pods(cluster, obj, containers=[container(limits={SLOT: str(slots)})])


def test_a_bigger_pod_needs_only_the_difference_and_waits_for_it(cluster, namespace, slots):
    slots(3)
    since = version_of(cluster, namespace)
    obj = cluster.create(sized(namespace, "db", 1, slots=2))
    cluster.verdict(obj)
    old = cluster.api.get("Pod", "db-0", namespace)

    resize(cluster, obj, 4)

    status = summary_says(cluster, obj, "it can never fit")
    assert status["summary"].startswith(
        "StatefulSet/db is unchanged until there is capacity for its edit."
    )
    assert (status["phase"], status["database"]["health"]) == ("WaitingForNodes", "Ready")
    assert uid_of(cluster.api.get("Pod", "db-0", namespace)) == uid_of(old)

    slots(4)

    assert cluster.verdict(obj)["phase"] == "Ready"
    new = cluster.api.get("Pod", "db-0", namespace)
    assert new["spec"]["containers"][0]["resources"]["limits"] == {SLOT: "4"}
    assert_never_unschedulable(cluster, namespace, since)
    await_released(cluster)


def test_a_pod_that_moves_leaves_its_capacity_to_the_next(cluster, namespace, slots):
    slots(4)
    since = version_of(cluster, namespace)
    obj = cluster.create(sized(namespace, "db", 2, slots=2))
    cluster.verdict(obj)
    slots(3, "node-2")

    resize(cluster, obj, 3)

    assert cluster.verdict(obj)["phase"] == "Ready"
    nodes = [each["spec"]["nodeName"] for each in cluster.api.items("Pod", namespace)]
    assert sorted(nodes) == ["node-1", "node-2"]
    assert_never_unschedulable(cluster, namespace, since)
    await_released(cluster)


@pytest.mark.parametrize(
    "change",
    [{"nodeSelector": {"no-such": "node"}}, {"affinity": one_per_node()}],
    ids=["a selector", "anti-affinity"],
)
def test_an_edit_that_leaves_a_pod_no_node_kills_none(cluster, namespace, slots, change):
    slots(4)
    obj = cluster.create(sized(namespace, "db", 2))
    cluster.verdict(obj)
    before = cluster.api.get("StatefulSet", "db", namespace)["metadata"]["generation"]

    edit_pods(cluster, obj, **change)

    summary_says(cluster, obj, " placed: ")
    assert cluster.api.get("StatefulSet", "db", namespace)["metadata"]["generation"] == before


def test_an_edit_that_needs_no_capacity_is_applied_on_a_full_node(cluster, namespace, slots):
    slots(1)
    obj = cluster.create(sized(namespace, "db", 1))
    cluster.verdict(obj)

    edit_pods(cluster, obj, containers=[container(limits={SLOT: "1"}, env=[{"name": "NEW"}])])

    status = cluster.verdict(obj)
    assert (status["phase"], "Growing" in str(status["stages"])) == ("Ready", False)
