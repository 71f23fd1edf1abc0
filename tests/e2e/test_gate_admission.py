"""Gates that run side by side, and compete for room, on the real scheduler."""

from contextlib import nullcontext

import pytest

from seatrial.kube.objects import dig, label_of, name_of, uid_of
from seatrial.model.base import RESERVATION_NAMESPACE, ROLE_LABEL
from seatrial_lab.api import named
from seatrial_lab.fixtures.autoscaler import GROUP, KNOBS
from seatrial_lab.nodes.spec import GROUP_LABEL
from seatrial_lab.waiting import wait_for
from tests.support.capacity import assert_never_unschedulable, await_released, sized
from tests.support.cluster import codes
from tests.support.gates import (
    REQUIRED,
    await_phase,
    is_unschedulable,
    pod_spec,
    podless_gate,
    renamed,
    summary_says,
    version_of,
)
from tests.support.replicas import without_operator


def databases(cluster, namespace):
    return sorted(map(name_of, cluster.api.items("StatefulSet", namespace)))


def stuck(namespace, name, pods, **spec):
    """Its first pod is never Ready, so its others never come."""
    written = sized(namespace, name, pods, **spec)
    template = written["spec"]["database"]["template"]["spec"]
    template["podManagementPolicy"] = "OrderedReady"
    template["minReadySeconds"] = 3600
    return written


def reservations(cluster):
    pods = cluster.api.items("Pod", RESERVATION_NAMESPACE)
    return [each for each in pods if label_of(each, ROLE_LABEL) == "reservation"]


def limit_pods(cluster, namespace, count):
    quota = {**named("ResourceQuota", "pods", namespace), "spec": {"hard": {"pods": str(count)}}}
    cluster.api.wait(cluster.create(quota), lambda each: dig(each, "status", "used"))


def test_five_gates_share_capacity_for_two(cluster, namespace, slots):
    slots(5)
    since = version_of(cluster, namespace)
    gates = {name: cluster.create(sized(namespace, name, 2)) for name in "abcde"}

    while gates:
        wanted = min(2, len(gates))
        wait_for("databases", lambda wanted=wanted: len(databases(cluster, namespace)) >= wanted)
        running = databases(cluster, namespace)
        assert [cluster.verdict(gates[each])["phase"] for each in running] == ["Ready"] * wanted
        assert databases(cluster, namespace) == running
        cluster.delete(gates.pop(running[0]))

    assert_never_unschedulable(cluster, namespace, since)
    await_released(cluster)


def test_a_stuck_database_holds_back_its_own_capacity_and_no_more(cluster, namespace, slots):
    """This is also the guard on the scheduler's counting of pods that others have nominated."""
    slots(4)
    since = version_of(cluster, namespace)
    first = cluster.create(stuck(namespace, "stuck", 3))
    await_phase(cluster, first, "Creating")
    wait_for("its first pod to take its room", lambda: len(reservations(cluster)) == 2)

    assert cluster.verdict(cluster.create(sized(namespace, "small", 1)), 30)["phase"] == "Ready"

    late = cluster.create(sized(namespace, "late", 1))
    assert summary_says(cluster, late, "waiting behind 1 other gate")["capacity"]["ahead"] == 1
    assert databases(cluster, namespace) == ["small", "stuck"]
    template = {"spec": {"minReadySeconds": 0}}
    cluster.api.patch(first, {"spec": {"database": {"template": template}}})
    assert cluster.verdict(first)["phase"] == "Ready"
    assert_never_unschedulable(cluster, namespace, since)
    summary_says(cluster, late, "so the nodes are full")


def test_time_behind_another_gate_is_no_lack_of_capacity(cluster, namespace, slots):
    slots(2)
    first = cluster.create(stuck(namespace, "stuck", 2, capacity={"patience": "10s"}))
    await_phase(cluster, first, "Creating")

    status = cluster.verdict(
        cluster.create(sized(namespace, "next", 1, capacity={"timeout": "4s"}))
    )

    assert status["phase"] == "Ready"
    assert status["capacity"]["secondsBehind"] > 4


def test_a_gate_that_cannot_fit_holds_up_nobody(cluster, namespace, slots):
    slots(2)
    since = version_of(cluster, namespace)
    greedy = cluster.create(sized(namespace, "greedy", 3))
    summary_says(cluster, greedy, "2 of 3 placed")

    modest = cluster.create(sized(namespace, "modest", 2))

    assert cluster.verdict(modest, 60)["phase"] == "Ready"
    summary_says(cluster, greedy, "0 of 3 placed: ")
    assert_never_unschedulable(cluster, namespace, since)


def test_nor_does_it_by_filling_a_quota(cluster, namespace, slots):
    slots(2)
    limit_pods(cluster, namespace, 3)
    greedy = cluster.create(sized(namespace, "greedy", 3))
    summary_says(cluster, greedy, "2 of 3 placed")

    assert cluster.verdict(cluster.create(sized(namespace, "modest", 2)))["phase"] == "Ready"
    summary_says(cluster, greedy, "the quota pods has 1 of pods left")


def test_no_gate_opens_on_quota_that_another_database_is_about_to_use(cluster, namespace, slots):
    slots(9)
    limit_pods(cluster, namespace, 3)
    first = cluster.create(stuck(namespace, "stuck", 3))
    await_phase(cluster, first, "Creating")

    second = cluster.create(sized(namespace, "second", 1))

    assert codes(summary_says(cluster, second, "Waiting behind 1 other gate: the quota")) == []
    cluster.delete(first)
    assert cluster.verdict(second)["phase"] == "Ready"


def test_a_waiting_gate_keeps_its_placeholders_while_others_pass(cluster, namespace, slots):
    slots(2)
    huge = cluster.create(sized(namespace, "huge", 2, slots=3))
    summary_says(cluster, huge, "it can never fit")
    before = set(map(uid_of, cluster.api.items("Pod", namespace)))

    assert cluster.verdict(cluster.create(sized(namespace, "small", 2)))["phase"] == "Ready"

    assert before < set(map(uid_of, cluster.api.items("Pod", namespace)))


@pytest.mark.parametrize("operator", ["up", pytest.param("down", marks=pytest.mark.slow)])
def test_the_reservations_of_a_gate_that_is_forced_out_go_too(cluster, namespace, slots, operator):
    slots(2)
    obj = cluster.create(stuck(namespace, "stuck", 2))
    await_phase(cluster, obj, "Creating")
    assert reservations(cluster)

    with without_operator(cluster) if operator == "down" else nullcontext():
        cluster.api.patch(obj, {"metadata": {"finalizers": None}})
        cluster.delete(obj)

    await_released(cluster)
    cluster.delete(named("StatefulSet", "stuck", namespace))
    cluster.await_none("Pod", namespace)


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


def test_karpenter_is_told_of_each_pod_that_is_yet_to_come_to_its_nodes(cluster, bare_nodes):
    """It counts a pod that is Unschedulable and not nominated, and no other unbound one."""

    def forecasts():
        selector = f"{ROLE_LABEL}=forecast"
        pods = cluster.api.items("Pod", RESERVATION_NAMESPACE, labelSelector=selector)
        return list(filter(is_unschedulable, pods))

    for each in "ab":
        bare_nodes.node(each, labels={"karpenter.sh/nodepool": "databases"})
    bare_nodes.gate(2, pool={"podLabels": {"app": "db"}}, database={"readyWhen": "false"})

    wait_for("two forecasts", lambda: len(forecasts()) == 2)
    for each in forecasts():
        assert each["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "1"}
        assert "nominatedNodeName" not in each["status"]
    bare_nodes.pod("db-0", {"app": "db"})
    wait_for("one forecast", lambda: len(forecasts()) == 1)
    bare_nodes.pod("db-1", {"app": "db"})
    await_released(cluster)
