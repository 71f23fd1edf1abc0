"""A gate opens only where its database's claims can bind, whatever their StorageClass."""

import pytest

from seatrial.kube.objects import dig, name_of
from seatrial_lab.api import named
from seatrial_lab.fixtures.volumes import DRIVER as LAB_DRIVER
from tests.support.capacity import DRIVER
from tests.support.cluster import codes, finding
from tests.support.gates import (
    REQUIRED,
    gate,
    is_unschedulable,
    old_claim,
    stateful_set,
    summary_says,
    with_claims,
)

ZONE = "topology.kubernetes.io/zone"


def static_volume(bare_nodes, name, labels, **spec):
    """A free volume of the test's class, for the nodes that have those labels."""
    rules = [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "local": {"path": "/tmp"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": rules}]}},
        "storageClassName": bare_nodes.namespace,
        **spec,
    }
    volume = named("PersistentVolume", f"{bare_nodes.namespace}-{name}")
    return bare_nodes.cluster.create({**volume, "spec": spec})


def test_volumes_need_their_class_their_driver_and_its_attach_limit(bare_nodes):
    node = bare_nodes.node()
    obj = bare_nodes.gate(pool=bare_nodes.volumes(2))
    assert codes(bare_nodes.assert_waiting(obj, "needs the StorageClass")) == ["StorageMissing"]
    assert bare_nodes.cluster.objects_of(obj) == []

    bare_nodes.storage_class()
    bare_nodes.assert_waiting(obj, f"is without the storage driver {DRIVER}.")
    bare_nodes.driver_on(node, limit=1)
    bare_nodes.assert_waiting(obj, f"is limited to 1 volume of {DRIVER}")
    bare_nodes.driver_on(node, limit=2)

    bare_nodes.assert_becomes_ready(obj)


@pytest.mark.parametrize("relief", ["a detach", "another node"])
def test_a_node_at_its_attach_limit_holds_the_gate_until(cluster, bare_nodes, relief):
    bare_nodes.storage_class()
    bare_nodes.driver_on(node := bare_nodes.node(), limit=1)
    spec = {"attacher": DRIVER, "nodeName": name_of(node), "source": {"persistentVolumeName": "a"}}
    attachment = cluster.create({**named("VolumeAttachment", bare_nodes.namespace), "spec": spec})
    obj = bare_nodes.gate(pool=bare_nodes.volumes())
    bare_nodes.assert_waiting(obj, f"is limited to 1 volume of {DRIVER}")

    if relief == "a detach":
        cluster.delete(attachment)
    else:
        bare_nodes.driver_on(bare_nodes.node("b"), limit=1)

    bare_nodes.assert_becomes_ready(obj)


def test_only_nodes_in_the_zones_of_its_class_count(bare_nodes):
    zones = [{"matchLabelExpressions": [{"key": "zone", "values": ["east"]}]}]
    bare_nodes.storage_class(allowedTopologies=zones, volumeBindingMode="Immediate")
    bare_nodes.driver_on(bare_nodes.node("west", labels={"zone": "west"}), topologyKeys=["zone"])
    obj = bare_nodes.gate(pool=bare_nodes.volumes())

    assert codes(bare_nodes.assert_waiting(obj, "outside the node selector")) == [
        "ImmediateBinding"
    ]

    bare_nodes.driver_on(bare_nodes.node("east", labels={"zone": "east"}), topologyKeys=["zone"])
    bare_nodes.assert_becomes_ready(obj)


@pytest.mark.real_nodes
@pytest.mark.touches("persistentvolumeclaims")
def test_a_volume_that_could_be_made_in_another_zone_holds_the_gate(cluster, namespace):
    labels = {"node-1": {ZONE: "south-b"}, "node-2": {ZONE: "south-a", "pool": "db"}}
    zoned = {**named("StorageClass", namespace), "provisioner": LAB_DRIVER}
    zoned |= {"volumeBindingMode": "Immediate", "parameters": {"topologyKey": ZONE}}
    template = with_claims(stateful_set(nodeSelector={"pool": "db"}), namespace)
    try:
        cluster.create(zoned)
        for node, each in labels.items():
            cluster.api.patch(named("Node", node), {"metadata": {"labels": each}})
            cluster.api.wait(named("CSINode", node), lambda it: ZONE in str(it["spec"]))
        obj = cluster.create(gate(namespace, template, deletionPolicy="Delete", deleteClaims=True))

        status = summary_says(cluster, obj, f"may be bound in {ZONE}=south-b")

        assert "allowedTopologies" in finding(status, "VolumeOutOfReach")["remedy"]
        assert cluster.api.get("StatefulSet", "db", namespace) is None
        cluster.delete(zoned)
        allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["south-a"]}]}]
        cluster.create({**zoned, "allowedTopologies": allowed})
        assert cluster.verdict(obj)["phase"] == "Ready"
        cluster.delete(obj)
        cluster.await_none("VolumeAttachment")
    finally:
        for node, each in labels.items():
            cluster.api.patch(named("Node", node), {"metadata": {"labels": dict.fromkeys(each)}})


def test_each_pod_needs_a_static_volume_that_its_node_can_reach(bare_nodes):
    bare_nodes.storage_class(provisioner="kubernetes.io/no-provisioner")
    for each in "abc":
        bare_nodes.node(each, labels={"disk": each})
    static_volume(bare_nodes, "one", {"disk": "c"})
    static_volume(bare_nodes, "small", {"disk": "a"}, capacity={"storage": "1Mi"})
    obj = bare_nodes.gate(2, pool=bare_nodes.volumes())

    status = bare_nodes.assert_waiting(obj, "1 of 2 placed: the node")
    assert "without a free PersistentVolume" in status["summary"]

    static_volume(bare_nodes, "two", {"disk": "b"})
    bare_nodes.assert_becomes_ready(obj)


def test_static_volumes_need_no_storage_class_of_their_name(bare_nodes):
    bare_nodes.node(labels={"disk": "a"})
    static_volume(bare_nodes, "one", {"disk": "a"})

    bare_nodes.assert_becomes_ready(bare_nodes.gate(pool=bare_nodes.volumes()))


def test_a_driver_that_publishes_its_free_space_must_have_enough(cluster, bare_nodes):
    bare_nodes.storage_class()
    cluster.create({**named("CSIDriver", DRIVER), "spec": {"storageCapacity": True}})
    bare_nodes.driver_on(bare_nodes.node())
    space = named("CSIStorageCapacity", "space", bare_nodes.namespace)
    space |= {"storageClassName": bare_nodes.namespace, "nodeTopology": {}, "capacity": "500Mi"}
    cluster.create(space)
    obj = bare_nodes.gate(pool=bare_nodes.volumes())
    bare_nodes.assert_waiting(obj, "is without 1Gi of free space")

    cluster.api.patch(space, {"capacity": "1Gi"})

    bare_nodes.assert_becomes_ready(obj)


def test_a_claim_that_is_used_again_ties_its_pod_to_its_volume(cluster, bare_nodes):
    namespace = bare_nodes.namespace
    bare_nodes.node("west", labels={"zone": "west"})
    claim = {"name": "data-db-0", "namespace": namespace}
    static_volume(bare_nodes, "old", {"zone": "east"}, claimRef=claim, storageClassName="lab")
    cluster.api.wait(old_claim(cluster, namespace), lambda it: it["status"]["phase"] == "Bound")
    template = with_claims(stateful_set(**bare_nodes.placement))
    obj = cluster.create(gate(namespace, template, database={"reuseClaims": True}))

    summary_says(cluster, obj, "0 of 1 placed: ")

    placeholder = cluster.await_object_of(obj, "Pod")
    assert "east" in str(dig(placeholder, "spec", "affinity", "nodeAffinity", REQUIRED))
    east = bare_nodes.node("east", labels={"zone": "east"})
    cluster.api.wait(named("Pod", "db-0", namespace), lambda it: dig(it, "spec", "nodeName"))
    assert cluster.api.get("Pod", "db-0", namespace)["spec"]["nodeName"] == name_of(east)


def test_a_zone_that_lacks_only_a_node_gets_a_pending_pod_to_ask_for_one(cluster, bare_nodes):
    bare_nodes.storage_class(volumeBindingMode="Immediate")
    bare_nodes.driver_on(bare_nodes.node("west", labels={"zone": "west"}), topologyKeys=["zone"])
    other = bare_nodes.node("other", labels={"zone": "east", "test": "other"})
    bare_nodes.driver_on(other, topologyKeys=["zone"])
    obj = bare_nodes.gate(pool=bare_nodes.volumes() | {"requests": {"cpu": "500m"}})
    bare_nodes.assert_waiting(obj, "may be bound in zone=east")

    scout = cluster.await_object_of(obj, "Pod", is_unschedulable)

    assert "east" in str(scout["spec"]["affinity"])
    bare_nodes.driver_on(bare_nodes.node("east", labels={"zone": "east"}), topologyKeys=["zone"])
    bare_nodes.assert_becomes_ready(obj)
