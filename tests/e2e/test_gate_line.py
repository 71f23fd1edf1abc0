"""Gates that compete for room, and databases that grow."""

from datetime import datetime, timedelta

import pytest

from seatrial.kube.objects import dig, label_of, name_of
from seatrial.model.base import ROLE_LABEL
from seatrial_lab.api import named
from seatrial_lab.fixtures.autoscaler import GROUP, KNOBS
from seatrial_lab.nodes.spec import GROUP_LABEL
from tests.support.cluster import codes
from tests.support.gates import (
    REQUIRED,
    await_phase,
    container,
    gate,
    history,
    is_unschedulable,
    pod_spec,
    podless_gate,
    renamed,
    stateful_set,
    summary_says,
    version_of,
)

SLOT = "test.seatrial.dev/slot"


@pytest.fixture
def slots(cluster):
    """Sets how many pods of `sized` there is room for, by an extended resource."""

    def provide(count):
        room = {SLOT: None if count is None else str(count)}
        status = {"status": {"capacity": room, "allocatable": room}}
        cluster.api.patch(named("Node", "node-1"), status, "status")

    yield provide
    provide(None)


def sized(namespace, name, pods, **spec):
    template = stateful_set(pods, containers=[container(limits={SLOT: "1"})])
    return renamed(gate(namespace, template, deletionPolicy="Delete", **spec), name)


def databases(cluster, namespace):
    return sorted(map(name_of, cluster.api.items("StatefulSet", namespace)))


def assert_never_unschedulable(cluster, namespace, since):
    real = [pod for _, pod in history(cluster, namespace, since) if label_of(pod, "app")]
    assert real
    assert not any(map(is_unschedulable, real))


def test_five_gates_share_room_for_two_whole_and_in_order(cluster, namespace, slots):
    slots(5)
    since = version_of(cluster, namespace)
    a, b, c, d, e = (cluster.create(sized(namespace, name, 2)) for name in "abcde")

    assert [cluster.verdict(each)["phase"] for each in (a, b)] == ["Ready", "Ready"]
    assert summary_says(cluster, e, "; 2 older gates ahead.")["capacity"]["ahead"] == 2
    assert databases(cluster, namespace) == ["a", "b"]

    for leaves, follows, running in ((a, c, "bc"), (b, d, "cd"), (c, e, "de")):
        cluster.delete(leaves)
        assert cluster.verdict(follows)["phase"] == "Ready"
        assert databases(cluster, namespace) == list(running)
    assert_never_unschedulable(cluster, namespace, since)


def test_a_gate_that_cannot_fit_holds_up_nobody(cluster, namespace, slots):
    slots(2)
    since = version_of(cluster, namespace)
    greedy = cluster.create(sized(namespace, "greedy", 3))
    summary_says(cluster, greedy, "2 of 3 placed")

    modest = cluster.create(sized(namespace, "modest", 2))

    assert cluster.verdict(modest, 60)["phase"] == "Ready"
    summary_says(cluster, greedy, "0 of 3 placed: ")
    assert_never_unschedulable(cluster, namespace, since)


@pytest.mark.slow
def test_nor_does_it_by_filling_a_quota(cluster, namespace, slots):
    slots(2)
    quota = {**named("ResourceQuota", "pods", namespace), "spec": {"hard": {"pods": "3"}}}
    cluster.api.wait(cluster.create(quota), lambda each: dig(each, "status", "used"))
    greedy = cluster.create(sized(namespace, "greedy", 3))
    summary_says(cluster, greedy, "2 of 3 placed")

    assert cluster.verdict(cluster.create(sized(namespace, "modest", 2)))["phase"] == "Ready"
    summary_says(cluster, greedy, "the quota pods has 1 of pods left")


@pytest.mark.slow
def test_a_database_whose_pods_never_come_yields_its_turn(cluster, namespace, slots):
    slots(2)
    pool = {"name": "members", "count": 1, "requests": {SLOT: "1"}, "podLabels": {"app": "none"}}
    capacity = {"pools": [pool], "patience": "5s"}
    stuck = podless_gate(namespace, capacity=capacity, database={"readyWhen": "false"})
    handed_over = await_phase(cluster, cluster.create(stuck), "Creating")["database"]

    status = cluster.verdict(cluster.create(sized(namespace, "next", 1)))

    assert status["phase"] == "Ready"
    waited = datetime.fromisoformat(status["stages"][0]["finishedAt"])
    assert waited - datetime.fromisoformat(handed_over["handedOverAt"]) >= timedelta(seconds=5)


@pytest.mark.slow
def test_gates_that_stood_back_find_a_quota_that_came_meanwhile(cluster, namespace):
    """The first keeps its turn, since its pods never come."""
    pool = {"name": "members", "count": 1, "podLabels": {"app": "none"}}
    stuck = podless_gate(namespace, capacity={"pools": [pool]}, database={"readyWhen": "false"})
    await_phase(cluster, first := cluster.create(renamed(stuck, "a")), "Creating")
    rivals = [cluster.create(renamed(stuck, name)) for name in "bcde"]
    summary_says(cluster, rivals[-1], "4 older gates ahead.")
    quota = {**named("ResourceQuota", "pods", namespace), "spec": {"hard": {"pods": "0"}}}
    cluster.api.wait(cluster.create(quota), lambda each: dig(each, "status", "used"))

    cluster.delete(first)

    for each in rivals:
        assert codes(summary_says(cluster, each, "the quota pods has 0")) == ["QuotaExceeded"]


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
    assert cluster.objects_of(obj) == ["StatefulSet/db"]

    resize(3)
    summary_says(cluster, obj, "1 of 2 placed")
    slots(3)
    assert cluster.verdict(obj)["summary"] == "StatefulSet/db is ready: 3 of 3 pods ready."
    assert cluster.objects_of(obj) == ["StatefulSet/db"]
    assert_never_unschedulable(cluster, namespace, since)


@pytest.mark.slow
@pytest.mark.real_nodes
def test_room_for_pods_that_are_still_to_come_is_not_counted_twice(cluster, namespace, slots):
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
    assert cluster.objects_of(obj) == ["StatefulSet/db"]


@pytest.mark.slow
def test_the_autoscaler_keeps_a_held_node_while_it_removes_an_empty_one(cluster, namespace):
    """The second node's life shows that the first has been empty for longer than it may be."""

    def slow_starter(name):
        pool = {"name": "members", "count": 1, "nodeSelector": {GROUP_LABEL: GROUP}}
        pool |= {"requests": {"cpu": "1500m"}, "podLabels": {"app": name}}
        capacity = {"pools": [pool], "patience": "1s"}
        written = podless_gate(namespace, capacity=capacity, database={"readyWhen": "'up' in data"})
        obj = cluster.create(renamed(written, name))
        await_phase(cluster, obj, "Creating")
        return obj, cluster.await_object_of(obj, "Pod", lambda pod: dig(pod, "spec", "nodeName"))

    def nodes():
        return set(map(name_of, cluster.api.items("Node", labelSelector=f"{GROUP_LABEL}={GROUP}")))

    assert int(cluster.api.get("ConfigMap", name_of(KNOBS), "kube-system")["data"]["maximum"]) > 1
    obj, holder = slow_starter("first")
    held = holder["spec"]["nodeName"]
    assert label_of(holder, ROLE_LABEL) == "holder"
    assert holder["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] == "true"
    avoiding = [{"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": [held]}]}]
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": avoiding}}}
    spec = pod_spec(nodeSelector={GROUP_LABEL: GROUP}, affinity=affinity)
    visitor = cluster.create({**named("Pod", "visitor", namespace), "spec": spec})
    other = cluster.api.wait(visitor, lambda pod: dig(pod, "spec", "nodeName"))["spec"]["nodeName"]

    cluster.delete(visitor)
    cluster.await_gone(named("Node", other))

    assert nodes() == {held}
    cluster.api.patch(named("ConfigMap", "first", namespace), {"data": {"up": ""}})
    assert cluster.verdict(obj)["phase"] == "Ready"
    cluster.await_gone(named("Node", held))
