"""Node capacity that a test controls: Node objects of its own, or slots on a node of the lab."""

from seatrial.kube.objects import dig, label_of, name_of
from seatrial.model.base import RESERVATION_NAMESPACE
from seatrial_lab.api import named
from tests.support.gates import (
    config_names,
    container,
    gate,
    history,
    is_unschedulable,
    pod_spec,
    podless_gate,
    renamed,
    stateful_set,
    summary_says,
)

SLOT = "test.seatrial.dev/slot"
DRIVER = "csi.test.seatrial.dev"


class BareNodes:
    """Creates Node objects with one CPU and no kubelet, which only this test's pods can use."""

    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace
        self.taint = {"key": namespace, "effect": "NoSchedule"}
        self.placement = {"nodeSelector": {"test": namespace}, "tolerations": [self.taint]}

    def node(self, name="a", *, taints=(), unschedulable=False, labels=None):
        node = named("Node", f"{self.namespace}-{name}")
        labels = {"test": self.namespace, "kubernetes.io/os": "linux", **(labels or {})}
        node["metadata"]["labels"] = labels
        status = {
            "capacity": {"cpu": "1", "memory": "1Gi", "pods": "19"},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        # Set `unschedulable` from the start. The controller manager taints a node that was cordoned
        # for a moment, and may do so much later.
        spec = {"taints": [self.taint, *taints], "unschedulable": unschedulable}
        self.cluster.create({**node, "spec": spec, "status": status})
        return self.cluster.api.patch(node, {"spec": spec})  # admission has added not-ready

    def pod(self, name, labels=None, **fields):
        spec = pod_spec(**self.placement, **fields, containers=[container(requests={"cpu": "1"})])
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

    def driver_on(self, node, limit=None, **fields):
        driver = {"name": DRIVER, "nodeID": "id", "allocatable": {"count": limit}, **fields}
        self.cluster.api.delete(named("CSINode", name_of(node)))
        self.cluster.create({**named("CSINode", name_of(node)), "spec": {"drivers": [driver]}})

    def quota(self, hard, **spec):
        quota = {**named("ResourceQuota", "team", self.namespace), "spec": {"hard": hard, **spec}}
        return self.cluster.api.wait(
            self.cluster.create(quota), lambda it: dig(it, "status", "used")
        )

    def volumes(self, count=1):
        return {"volumes": [{"storageClassName": self.namespace, "size": "1Gi"}] * count}

    def assert_waiting(self, obj, words):
        status = summary_says(self.cluster, obj, words)
        assert status["phase"] == "WaitingForNodes"
        assert config_names(self.cluster, self.namespace) == set()
        return status

    def assert_becomes_ready(self, obj):
        assert self.cluster.verdict(obj)["phase"] == "Ready"
        self.cluster.await_only(obj)


def sized(namespace, name, pods, slots=1, **spec):
    """A gate whose pods need the extended resource that the fixture `slots` provides."""
    template = stateful_set(pods, containers=[container(limits={SLOT: str(slots)})])
    return renamed(gate(namespace, template, deletionPolicy="Delete", **spec), name)


def assert_never_unschedulable(cluster, namespace, since):
    real = [pod for _, pod in history(cluster, namespace, since) if label_of(pod, "app")]
    assert real
    assert not any(map(is_unschedulable, real))


def await_released(cluster):
    cluster.await_none("Pod", RESERVATION_NAMESPACE)
