"""A gate opens only where its database's claims can bind, whatever their StorageClass."""

import pytest

from seatrial.kube.objects import dig, name_of
from seatrial_lab.api import named
from seatrial_lab.fixtures.volumes import DRIVER as LAB_DRIVER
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
from tests.support.room import DRIVER

ZONE = "topology.kubernetes.io/zone"


def static_volume(ground, name, labels, **spec):
    """A free volume of the test's class, for the nodes that have those labels."""
    rules = [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "local": {"path": "/tmp"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": rules}]}},
        "storageClassName": ground.namespace,
        **spec,
    }
    volume = named("PersistentVolume", f"{ground.namespace}-{name}")
    return ground.cluster.create({**volume, "spec": spec})


def test_volumes_need_their_class_their_driver_and_its_attach_limit(ground):
    node = ground.node()
    obj = ground.gate(pool=ground.volumes(2))
    assert codes(ground.assert_shut(obj, "needs the StorageClass")) == ["StorageMissing"]
    assert ground.cluster.objects_of(obj) == []

    ground.storage_class()
    ground.assert_shut(obj, f"is without the storage driver {DRIVER}.")
    ground.driver_on(node, limit=1)
    ground.assert_shut(obj, f"is limited to 1 volume of {DRIVER}")
    ground.driver_on(node, limit=2)

    ground.assert_opens(obj)


@pytest.mark.parametrize("relief", ["a detach", "another node"])
def test_a_node_at_its_attach_limit_holds_the_gate_until(cluster, ground, relief):
    ground.storage_class()
    ground.driver_on(node := ground.node(), limit=1)
    spec = {"attacher": DRIVER, "nodeName": name_of(node), "source": {"persistentVolumeName": "a"}}
    attachment = cluster.create({**named("VolumeAttachment", ground.namespace), "spec": spec})
    obj = ground.gate(pool=ground.volumes())
    ground.assert_shut(obj, f"is limited to 1 volume of {DRIVER}")

    if relief == "a detach":
        cluster.delete(attachment)
    else:
        ground.driver_on(ground.node("b"), limit=1)

    ground.assert_opens(obj)


def test_only_nodes_in_the_zones_of_its_class_count(ground):
    zones = [{"matchLabelExpressions": [{"key": "zone", "values": ["east"]}]}]
    ground.storage_class(allowedTopologies=zones, volumeBindingMode="Immediate")
    ground.driver_on(ground.node("west", labels={"zone": "west"}), topologyKeys=["zone"])
    obj = ground.gate(pool=ground.volumes())

    assert codes(ground.assert_shut(obj, "outside the node selector")) == ["ImmediateBinding"]

    ground.driver_on(ground.node("east", labels={"zone": "east"}), topologyKeys=["zone"])
    ground.assert_opens(obj)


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


def test_each_pod_needs_a_static_volume_that_its_node_can_reach(ground):
    ground.storage_class(provisioner="kubernetes.io/no-provisioner")
    for each in "abc":
        ground.node(each, labels={"disk": each})
    static_volume(ground, "one", {"disk": "c"})
    static_volume(ground, "small", {"disk": "a"}, capacity={"storage": "1Mi"})
    obj = ground.gate(2, pool=ground.volumes())

    status = ground.assert_shut(obj, "1 of 2 placed: the node")
    assert "without a free PersistentVolume" in status["summary"]

    static_volume(ground, "two", {"disk": "b"})
    ground.assert_opens(obj)


def test_static_volumes_need_no_storage_class_of_their_name(ground):
    ground.node(labels={"disk": "a"})
    static_volume(ground, "one", {"disk": "a"})

    ground.assert_opens(ground.gate(pool=ground.volumes()))


def test_a_driver_that_publishes_its_free_space_must_have_enough(cluster, ground):
    ground.storage_class()
    cluster.create({**named("CSIDriver", DRIVER), "spec": {"storageCapacity": True}})
    ground.driver_on(ground.node())
    space = named("CSIStorageCapacity", "space", ground.namespace)
    space |= {"storageClassName": ground.namespace, "nodeTopology": {}, "capacity": "500Mi"}
    cluster.create(space)
    obj = ground.gate(pool=ground.volumes())
    ground.assert_shut(obj, "is without 1Gi of free space")

    cluster.api.patch(space, {"capacity": "1Gi"})

    ground.assert_opens(obj)


def test_a_claim_that_is_used_again_ties_its_pod_to_its_volume(cluster, ground):
    namespace = ground.namespace
    ground.node("west", labels={"zone": "west"})
    claim = {"name": "data-db-0", "namespace": namespace}
    static_volume(ground, "old", {"zone": "east"}, claimRef=claim, storageClassName="lab")
    cluster.api.wait(old_claim(cluster, namespace), lambda it: it["status"]["phase"] == "Bound")
    template = with_claims(stateful_set(**ground.placement))
    obj = cluster.create(gate(namespace, template, database={"reuseClaims": True}))

    summary_says(cluster, obj, "0 of 1 placed: ")

    placeholder = cluster.await_object_of(obj, "Pod")
    assert "east" in str(dig(placeholder, "spec", "affinity", "nodeAffinity", REQUIRED))
    east = ground.node("east", labels={"zone": "east"})
    cluster.api.wait(named("Pod", "db-0", namespace), lambda it: dig(it, "spec", "nodeName"))
    assert cluster.api.get("Pod", "db-0", namespace)["spec"]["nodeName"] == name_of(east)


def test_a_zone_that_lacks_only_a_node_gets_a_pending_pod_to_ask_for_one(cluster, ground):
    ground.storage_class(volumeBindingMode="Immediate")
    ground.driver_on(ground.node("west", labels={"zone": "west"}), topologyKeys=["zone"])
    other = ground.node("other", labels={"zone": "east", "test": "other"})
    ground.driver_on(other, topologyKeys=["zone"])
    obj = ground.gate(pool=ground.volumes() | {"requests": {"cpu": "500m"}})
    ground.assert_shut(obj, "may be bound in zone=east")

    scout = cluster.await_object_of(obj, "Pod", is_unschedulable)

    assert "east" in str(scout["spec"]["affinity"])
    ground.driver_on(ground.node("east", labels={"zone": "east"}), topologyKeys=["zone"])
    ground.assert_opens(obj)
