"""Where the stand-in driver puts a zonal volume, and what its CSINodes say."""

import copy

import pytest

from seatrial.kube.errors import Conflict
from seatrial_lab.fixtures.storage_topology import NoZone, TopologyPublisher, volume_affinity
from seatrial_lab.fixtures.volumes import DRIVER

ZONAL = {"provisioner": DRIVER, "parameters": {"topologyKey": "zone"}}


def node(name, **labels):
    return {"metadata": {"name": name, "labels": labels}}


def allowing(*zones):
    terms = [{"matchLabelExpressions": [{"key": "zone", "values": list(zones)}]}]
    return {"allowedTopologies": terms}


@pytest.mark.parametrize(
    ("storage_class", "chosen", "zones"),
    [
        (ZONAL, None, ["b"]),
        (ZONAL, "node-2", ["a"]),
        (ZONAL | allowing("nodeless", "a"), None, ["a"]),
        (ZONAL | allowing("nodeless"), None, ["nodeless"]),
        (allowing("a", "c"), None, ["a", "c"]),
    ],
)
def test_a_volume_goes_to_a_zone_that_its_class_allows(storage_class, chosen, zones):
    nodes = [node("database-1", zone="c"), node("node-1", zone="b"), node("node-2", zone="a")]

    (term,) = volume_affinity(storage_class, chosen, nodes)["required"]["nodeSelectorTerms"]

    assert term["matchExpressions"] == [{"key": "zone", "operator": "In", "values": zones}]


def test_only_a_zonal_volume_waits_for_a_node_with_the_label():
    assert volume_affinity({}, None, [node("node-1")]) is None
    with pytest.raises(NoZone):
        volume_affinity(ZONAL, None, [node("node-1")])


class OneNode:
    """Refuses to edit a driver's entry, as the API server does, and fails every other write."""

    def __init__(self, *drivers):
        self.classes, self.node, self.writes = [], node("a"), 0
        metadata = {"name": "a", "uid": "1", "resourceVersion": "1"}
        self.csi_node = {"metadata": metadata, "spec": {"drivers": list(drivers)}}

    def items(self, kind):
        listed = {"StorageClass": self.classes, "Node": [self.node], "CSINode": [self.csi_node]}
        return copy.deepcopy(listed[kind])

    def get(self, kind, name):
        return self.items(kind)[0]

    def patch(self, obj, changes):
        self.writes += 1
        if self.writes % 2:
            raise Conflict("the object has been modified")
        before = {each["name"]: each for each in self.csi_node["spec"]["drivers"]}
        assert all(before.get(each["name"], each) == each for each in changes["spec"]["drivers"])
        self.csi_node["spec"] = changes["spec"]

    def keys(self):
        return {it["name"]: it.get("topologyKeys") or [] for it in self.csi_node["spec"]["drivers"]}


@pytest.mark.parametrize("listed", [[], ["rack"], ["zone"]])
def test_the_key_is_listed_while_the_class_and_the_label_exist(listed):
    api = OneNode({"name": DRIVER, "topologyKeys": listed}, {"name": "other"})
    publisher, before = TopologyPublisher(api), api.keys()

    api.classes.append(ZONAL)
    assert (publisher.reconcile(), api.writes) == (True, 0)

    api.node = node("a", zone="b")
    publisher.reconcile()
    assert api.keys() == {DRIVER: sorted({*listed, "zone"}), "other": []}
    writes = api.writes
    assert (publisher.reconcile(), api.writes) == (True, writes)

    api.classes.clear()
    publisher.reconcile()
    assert (api.keys(), publisher.reconcile()) == (before, False)
