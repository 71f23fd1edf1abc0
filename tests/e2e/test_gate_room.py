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
    history,
    is_unschedulable,
    pod_spec,
    podless_gate,
    summary_says,
    version_of,
)

DRIVER = "csi.test.seatrial.dev"


class Ground:
    """Nodes of one CPU that only this test's pods can use."""

    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace
        self.taint = {"key": namespace, "effect": "NoSchedule"}
        self.placement = {"nodeSelector": {"test": namespace}, "tolerations": [self.taint]}

    def node(self, name="a", *, taints=(), unschedulable=False, labels=None):
        node = named("Node", f"{self.namespace}-{name}")
        labels = {"test": self.namespace, "kubernetes.io/os": "linux", **(labels or {})}
        node["metadata"]["labels"] = labels
        status = {
            "capacity": {"cpu": "1", "memory": "1Gi", "pods": "9"},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        # Never cordoned in passing: the controller manager would taint it for that, and late.
        spec = {"taints": [self.taint, *taints], "unschedulable": unschedulable}
        self.cluster.create({**node, "spec": spec, "status": status})
        return self.cluster.api.patch(node, {"spec": spec})  # admission has added not-ready

    def pod(self, name, labels=None):
        spec = pod_spec(**self.placement, containers=[container(requests={"cpu": "1"})])
        pod = named("Pod", name, self.namespace)
        pod["metadata"]["labels"] = labels
        return self.cluster.create({**pod, "spec": spec})

    def gate(self, count=1, *, pool=None, capacity=None, **spec):
        pool = {"name": "members", "count": count, "requests": {"cpu": "1"}, **(pool or {})}
        capacity = {"pools": [{**self.placement, **pool}], **(capacity or {})}
        return self.cluster.create(podless_gate(self.namespace, capacity=capacity, **spec))

    def storage_class(self, **fields):
        obj = {**named("StorageClass", self.namespace), "provisioner": DRIVER, **fields}
        self.cluster.create({"volumeBindingMode": "WaitForFirstConsumer", **obj})

    def driver_on(self, node, limit=None):
        driver = {"name": DRIVER, "nodeID": "id", "allocatable": {"count": limit}}
        self.cluster.api.delete(named("CSINode", name_of(node)))
        self.cluster.create({**named("CSINode", name_of(node)), "spec": {"drivers": [driver]}})

    def quota(self, hard, **spec):
        quota = {**named("ResourceQuota", "team", self.namespace), "spec": {"hard": hard, **spec}}
        return self.cluster.api.wait(
            self.cluster.create(quota), lambda it: dig(it, "status", "used")
        )

    def volumes(self, count=1):
        return {"volumes": [{"storageClassName": self.namespace, "size": "1Gi"}] * count}

    def assert_shut(self, obj, words):
        status = summary_says(self.cluster, obj, words)
        assert status["phase"] == "WaitingForNodes"
        assert config_names(self.cluster, self.namespace) == set()
        return status

    def assert_opens(self, obj):
        assert self.cluster.verdict(obj)["phase"] == "Ready"
        assert self.cluster.objects_of(obj) == []


@pytest.fixture
def ground(cluster, namespace):
    return Ground(cluster, namespace)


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

    ground.assert_shut(obj, "1 node has too little cpu")

    cluster.api.delete(stranger)
    ground.assert_opens(obj)


def test_a_node_that_is_being_deleted_does_not_open_the_gate(cluster, ground):
    leaving = cluster.api.patch(ground.node(), {"metadata": {"finalizers": ["test.dev/drain"]}})
    cluster.api.delete(leaving)
    cluster.api.wait(leaving, is_deleting)
    obj = ground.gate()

    try:
        ground.assert_shut(obj, f"0 of 1 placed: the node {name_of(leaving)} is being removed.")
        ground.node("b")
    finally:
        cluster.api.patch(leaving, {"metadata": {"finalizers": None}})

    ground.assert_opens(obj)


def test_volumes_need_their_class_their_driver_and_its_attach_limit(ground):
    node = ground.node()
    obj = ground.gate(pool=ground.volumes(2))
    assert codes(ground.assert_shut(obj, "needs the StorageClass")) == ["StorageMissing"]
    assert ground.cluster.objects_of(obj) == []

    ground.storage_class()
    ground.assert_shut(obj, f"is without the storage driver {DRIVER}.")
    ground.driver_on(node, limit=1)
    ground.assert_shut(obj, f"is limited to 1 volume of {DRIVER}.")
    ground.driver_on(node, limit=2)

    ground.assert_opens(obj)


def test_a_volume_that_is_detached_makes_room(cluster, ground):
    ground.storage_class()
    ground.driver_on(node := ground.node(), limit=1)
    spec = {"attacher": DRIVER, "nodeName": name_of(node), "source": {"persistentVolumeName": "a"}}
    attachment = cluster.create({**named("VolumeAttachment", ground.namespace), "spec": spec})
    obj = ground.gate(pool=ground.volumes())
    ground.assert_shut(obj, f"is limited to 1 volume of {DRIVER}.")

    cluster.delete(attachment)

    ground.assert_opens(obj)


def test_only_nodes_in_the_zones_of_its_class_count(ground):
    zones = [{"matchLabelExpressions": [{"key": "zone", "values": ["east"]}]}]
    ground.storage_class(allowedTopologies=zones, volumeBindingMode="Immediate")
    ground.driver_on(ground.node("west", labels={"zone": "west"}))
    obj = ground.gate(pool=ground.volumes())

    assert codes(ground.assert_shut(obj, "outside the node selector")) == ["ImmediateBinding"]

    ground.driver_on(ground.node("east", labels={"zone": "east"}))
    ground.assert_opens(obj)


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


def test_room_that_an_evicted_placeholder_lost_is_not_counted(cluster, ground):
    node = ground.node()
    counts = [{"selector": {"matchLabels": {"late": ground.namespace}}}]
    obj = ground.gate(capacity={"nodes": counts})
    ground.assert_shut(obj, "0 of 1 node ready")
    placeholder = cluster.await_object_of(obj, "Pod")
    high = cluster.create({**named("PriorityClass", ground.namespace), "value": 10})
    ground.placement["priorityClassName"] = name_of(high)

    stranger = cluster.api.wait(ground.pod("stranger"), lambda it: dig(it, "spec", "nodeName"))
    ground.assert_shut(obj, "0 of 1 placed")
    cluster.api.patch(node, {"metadata": {"labels": {"late": ground.namespace}}})

    cluster.api.wait(obj, lambda each: each["status"]["capacity"]["nodes"][0]["ready"])
    ground.assert_shut(obj, "0 of 1 placed")
    assert cluster.await_object_of(obj, "Pod")["metadata"]["uid"] != placeholder["metadata"]["uid"]
    cluster.api.delete(stranger)
    ground.assert_opens(obj)


def test_a_stranger_that_takes_the_room_is_reported(cluster, ground):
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
