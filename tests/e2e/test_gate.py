"""A gate's wait for room, and the hand-over."""

import pytest

from seatrial.kube.objects import dig, label_of, name_of, uid_of
from seatrial.model.base import ROLE_LABEL
from seatrial_lab.api import named
from seatrial_lab.fixtures.autoscaler import KNOBS
from tests.support.capacity import await_released
from tests.support.cluster import codes, example, finding
from tests.support.gates import (
    container,
    gate,
    history,
    is_unschedulable,
    one_per_node,
    stateful_set,
    summary_says,
    version_of,
)

GROUP = "lab.seatrial.dev/group"
NOWHERE = {GROUP: "nowhere"}


def assert_clean_hand_over(cluster, since, app):
    """Each database pod came when no placeholder was left, but its room was still held."""
    await_released(cluster)
    changes = history(cluster, None, since)
    present, arrivals = {}, 0
    for change, pod in changes:
        if label_of(pod, "app") == app:
            assert label_of(pod, ROLE_LABEL) is None
            assert not is_unschedulable(pod)
            if change == "ADDED":
                arrivals += 1
                roles = {label_of(each, ROLE_LABEL) for each in present.values()}
                assert roles == {"holder", "reservation"}
                for each in present.values():
                    assert dig(each, "spec", "nodeName") or dig(each, "status", "nominatedNodeName")
        elif change == "DELETED":
            present.pop(uid_of(pod), None)
        elif label_of(pod, ROLE_LABEL):
            present[uid_of(pod)] = pod
    assert arrivals
    assert present == {}


@pytest.mark.real_nodes
def test_the_example_gets_a_node_then_postgres_then_its_user(cluster):
    assert cluster.api.items("Node", labelSelector=f"{GROUP}=database") == []
    since, noted = version_of(cluster, "seatrial"), len(cluster.lab.notes("autoscaler"))
    obj = cluster.create(example("gate"))
    summary_says(cluster, obj, "0 of 1 placed")

    waited = cluster.seatrial("wait", "gdc/orders", "-n", "seatrial", "--timeout", "5m")

    assert waited.returncode == 0, waited.stdout
    assert "gdc/orders: " in waited.stderr, "it shows the progress"
    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)) == ("Ready", [])
    assert [each["name"] for each in status["stages"] if "finishedAt" in each] == [
        "WaitingForNodes",
        "Creating",
        "Bootstrapping",
    ]
    changes = history(cluster, "seatrial", since)
    assert_clean_hand_over(cluster, since, "orders")
    (start,) = cluster.lab.notes("autoscaler")[noted:]
    assert start["pods"] == list({name_of(pod) for _, pod in changes if is_unschedulable(pod)})
    assert cluster.api.get("Pod", "orders-0", "seatrial")["spec"]["nodeName"] == start["node"]
    query = ["psql", "-Upostgres", "-tAc", "SELECT rolcanlogin FROM pg_roles WHERE rolname = 'app'"]
    assert (
        cluster.lab.run("kubectl", "exec", "-nseatrial", "orders-0", "--", *query).stdout == "t\n"
    )

    cluster.delete(obj)

    assert cluster.objects_of(obj) == []
    assert cluster.api.get("Pod", "orders-0", "seatrial") is None
    cluster.await_none("Node", labelSelector=f"{GROUP}=database")


def test_anti_affinity_is_proved_and_an_edit_that_fits_opens_the_gate(cluster, namespace):
    since = version_of(cluster, namespace)
    obj = cluster.create(gate(namespace, stateful_set(3, affinity=one_per_node())))

    status = summary_says(cluster, obj, "2 of 3 placed: ")

    assert status["phase"] == "WaitingForNodes"
    assert "didn't match pod anti-affinity rules" in status["capacity"]["pools"][0]["reason"]
    assert cluster.api.get("StatefulSet", "db", namespace) is None

    cluster.api.patch(obj, {"spec": {"database": {"template": {"spec": {"replicas": 2}}}}})

    assert cluster.verdict(obj)["phase"] == "Ready"
    assert_clean_hand_over(cluster, since, "db")


def test_a_lost_placeholder_is_replaced_and_deletion_leaves_none(cluster, namespace):
    obj = cluster.create(gate(namespace, stateful_set(2, nodeSelector=NOWHERE)))
    first = cluster.await_object_of(obj, "Pod")
    assert (first["spec"]["priority"], first["spec"]["preemptionPolicy"]) == (
        -2,
        "PreemptLowerPriority",
    )

    cluster.api.delete(first)
    cluster.api.wait({**first, "kind": "Pod"}, lambda pod: uid_of(pod) != uid_of(first))
    cluster.delete(obj)

    assert cluster.objects_of(obj) == []


def test_a_timeout_releases_the_capacity_and_quotes_the_scheduler(cluster, namespace):
    huge = stateful_set(containers=[container(limits={"memory": "900Ti"})])
    obj = cluster.create(gate(namespace, huge, capacity={"timeout": "5s"}))

    status = cluster.verdict(obj)

    assert (status["phase"], codes(status)) == ("Failed", ["CapacityTimeout"])
    assert "too little memory" in finding(status, "CapacityTimeout")["message"]
    cluster.await_only(obj)

    cluster.api.patch(
        obj, {"spec": {"database": {"template": stateful_set()}, "capacity": {"timeout": "5m"}}}
    )

    assert cluster.verdict(obj)["phase"] == "Ready"


@pytest.mark.slow
def test_a_placeholder_has_the_size_that_admission_gives_the_real_pod(cluster, namespace):
    limits = [{"type": "Container", "min": {"cpu": "10m"}, "max": {"cpu": "70m"}}]
    cluster.create({**named("LimitRange", "sizes", namespace), "spec": {"limits": limits}})
    since = version_of(cluster, namespace)
    template = stateful_set(containers=[container("one"), container("two")])

    assert cluster.verdict(cluster.create(gate(namespace, template)))["phase"] == "Ready"

    changes = history(cluster, namespace, since)
    containers = changes[0][1]["spec"]["containers"]
    assert [each["resources"]["requests"] for each in containers] == [{"cpu": "70m"}] * 2
    assert_clean_hand_over(cluster, since, "db")


@pytest.mark.slow
def test_pods_that_find_no_capacity_after_the_hand_over_are_reported(cluster, namespace):
    understated = {"pools": [{"name": "small", "count": 1, "requests": {"cpu": "10m"}}]}
    huge = stateful_set(containers=[container(requests={"cpu": "900"})])
    obj = cluster.create(gate(namespace, huge, capacity=understated, database={"timeout": "8s"}))

    status = cluster.api.wait(obj, lambda each: codes(each["status"]))["status"]

    assert (status["phase"], codes(status)) == ("Creating", ["CapacityLost"])
    status = cluster.verdict(obj)
    assert "Insufficient cpu" in finding(status, "DatabaseTimeout")["message"]
    cluster.await_only(obj, "StatefulSet/db")


@pytest.mark.slow
def test_a_group_at_its_maximum_grows_only_once_that_is_raised(cluster, namespace):
    template = stateful_set(2, affinity=one_per_node(), nodeSelector={GROUP: "database"})
    knobs = cluster.api.get("ConfigMap", name_of(KNOBS), "kube-system")["data"]
    cluster.api.patch(KNOBS, {"data": {"maximum": "1", "delay": "2s"}})
    try:
        obj = cluster.create(gate(namespace, template, deletionPolicy="Delete"))
        status = summary_says(cluster, obj, "; the autoscaler's group is at its maximum.")
        assert status["summary"].startswith("1 of 2 placed: 1 node ")
        assert "max node group size reached" in status["capacity"]["pools"][0]["autoscaler"]
    finally:
        cluster.api.patch(KNOBS, {"data": knobs})

    assert cluster.verdict(obj)["phase"] == "Ready"
    cluster.delete(obj)
    cluster.await_none("Node", labelSelector=f"{GROUP}=database")
