from dataclasses import replace

import pytest

from seatrial.gate.capacity.affinity import confined, node_terms
from seatrial.gate.capacity.pools import Pool, Volume
from seatrial.gate.capacity.storage import Storage

EBS = "ebs.csi.aws.com"
POOL = Pool("data", 1, volumes=[Volume(None, 1)])


def among(key, *values):
    return {"key": key, "operator": "In", "values": list(values)}


def classes(provisioner=EBS, **fields):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    metadata = {"name": "disk", "annotations": default, "creationTimestamp": "2026"}
    return {"disk": {"metadata": metadata, "provisioner": provisioner, **fields}}


def csi_node(driver=EBS, limit=None):
    return {"spec": {"drivers": [{"name": driver, "allocatable": {"count": limit}}]}}


def attachment(node, volume="other"):
    return {"spec": {"nodeName": node, "attacher": EBS, "source": {"persistentVolumeName": volume}}}


@pytest.mark.parametrize(
    ("provisioner", "known", "driver"),
    [
        (EBS, {}, EBS),
        ("kubernetes.io/aws-ebs", {}, EBS),
        ("driver.longhorn.io", {"drivers": {"driver.longhorn.io"}}, "driver.longhorn.io"),
        ("topolvm.io", {"csi_nodes": {"other": csi_node("topolvm.io")}}, "topolvm.io"),
        ("rancher.io/local-path", {}, None),
        ("kubernetes.io/no-provisioner", {}, None),
        ("nfs-provisioner", {}, None),
    ],
)
def test_only_a_csi_class_needs_a_driver_on_the_node(provisioner, known, driver):
    found = Storage(classes(provisioner), **known).objection("node", [POOL])

    assert found == (driver and f"without the storage driver {driver}")


@pytest.mark.parametrize(("pods", "fits"), [(2, True), (3, False)])
def test_the_attach_limit_counts_what_is_attached_and_every_pod_on_the_node(pods, fits):
    attached = [attachment("node"), attachment("elsewhere")]
    storage = Storage(classes(), csi_nodes={"node": csi_node(limit=3)}, attachments=attached)

    assert (storage.objection("node", [POOL] * pods) is None) is fits


@pytest.mark.parametrize(
    ("pool", "words"),
    [
        (POOL, "needs the default StorageClass"),
        (replace(POOL, volumes=[Volume("fast", 1)]), "needs the StorageClass fast"),
        (Pool("data", 1, mounted_claims=["shared"]), "mounts the claim shared"),
    ],
)
def test_what_is_missing_is_named(pool, words):
    assert words in Storage().obstacle([pool])


def test_a_claim_with_no_class_needs_none():
    assert Storage().obstacle([replace(POOL, volumes=[Volume("", 1)])]) is None


def test_a_pool_keeps_to_its_own_terms_its_classes_zones_and_its_bound_volumes():
    zones = [{"matchLabelExpressions": [{"key": "zone", "values": [each]}]} for each in "ab"]
    affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": [among("rack", "1")]}]}}
    storage = Storage(
        classes(allowedTopologies=zones),
        claims={
            "shared": {"metadata": {}, "spec": {"volumeName": "pv"}, "status": {"phase": "Bound"}}
        },
        volumes={"pv": {"spec": {"nodeAffinity": affinity}}},
    )
    pool = replace(POOL, volumes=POOL.volumes * 2, mounted_claims=["shared"])

    resolved = storage.resolved(confined(pool, [{"matchExpressions": [among("group", "db")]}]))

    assert [each["matchExpressions"] for each in node_terms(resolved)] == [
        [among("group", "db"), among("zone", each), among("rack", "1")] for each in "ab"
    ]
    assert resolved.volumes == [Volume("disk", 1)] * 2
