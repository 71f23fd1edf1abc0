from dataclasses import replace

import pytest

from seatrial.gate.capacity.affinity import node_terms, restricted_to
from seatrial.gate.capacity.pools import Pool, Volume, volume_of
from seatrial.gate.capacity.storage import Storage, with_existing_claims
from seatrial.kube.objects import name_of
from tests.support.gates import gate, manifest
from tests.support.snapshots import (
    EBS,
    among,
    claim,
    csi_node,
    gate_of,
    node,
    persistent_volume,
    snapshot_of,
    stamp,
    storage_class,
    thing,
)

GI = 2**30
STATIC = "kubernetes.io/no-provisioner"
POOL = Pool("data", 1, volumes=[Volume(None, GI)])
MOUNTING = Pool("data", 1, mounted_claims=["shared"])


def storage(*objects, **fields):
    return Storage(snapshot_of(*objects, **fields))


def of_class(name):
    return replace(POOL, volumes=[Volume(name, GI)])


@pytest.mark.parametrize(
    ("provisioner", "known", "driver"),
    [
        (EBS, [], EBS),
        ("kubernetes.io/aws-ebs", [], EBS),
        ("driver.longhorn.io", [thing("CSIDriver", "driver.longhorn.io")], "driver.longhorn.io"),
        ("topolvm.io", [csi_node("other", "topolvm.io")], "topolvm.io"),
        ("rancher.io/local-path", [], None),
        (STATIC, [], None),
        ("nfs-provisioner", [], None),
    ],
)
def test_only_a_csi_class_has_a_driver(provisioner, known, driver):
    assert storage(storage_class(provisioner), *known).driver_of(POOL.volumes[0]) == driver


@pytest.mark.parametrize(
    ("pool", "objects", "words"),
    [
        (POOL, [], "needs the default StorageClass, which does not exist"),
        (of_class("fast"), [storage_class()], "needs the StorageClass fast, which does not exist"),
        (MOUNTING, [], "mounts the claim shared, which does not exist"),
        (MOUNTING, [claim("shared", deletionTimestamp=stamp())], "which does not exist"),
        (MOUNTING, [claim("shared", "pv", phase="Lost")], "whose volume is lost"),
    ],
)
def test_what_is_missing_is_named(pool, objects, words):
    assert storage(*objects).missing([pool]).endswith(words)


@pytest.mark.parametrize(
    ("pool", "objects"),
    [
        pytest.param(POOL, [storage_class()], id="the default class"),
        pytest.param(of_class(""), [], id="no class"),
        pytest.param(of_class("disk"), [persistent_volume("pv")], id="a class that is only a name"),
        pytest.param(POOL, [persistent_volume("pv", storageClassName="")], id="no default class"),
        pytest.param(MOUNTING, [claim("shared")], id="a claim that is not bound yet"),
    ],
)
def test_what_is_not_missing(pool, objects):
    assert storage(*objects).missing([pool]) is None


def test_a_claim_that_is_a_companion_counts_before_it_is_created():
    planned = manifest("v1", "PersistentVolumeClaim", "shared", spec=claim("shared")["spec"])
    found = storage(storage_class(), gate=gate_of(gate("shop", database={"companions": [planned]})))
    assert found.missing([MOUNTING]) is None
    assert found.unbound(MOUNTING) == [Volume("disk", GI)]


def test_a_pool_keeps_to_its_own_terms_its_classes_zones_and_its_bound_volumes():
    found = storage(storage_class(zones="ab"), claim("shared", "pv"), persistent_volume("pv", "b"))
    pool = replace(POOL, volumes=POOL.volumes * 2, mounted_claims=["shared"])
    resolved = found.resolved(restricted_to(pool, [{"matchExpressions": [among("group", "db")]}]))
    assert [each["matchExpressions"] for each in node_terms(resolved)] == [
        [among("group", "db"), among("zone", each), among("zone", "b")] for each in "ab"
    ]
    assert resolved.volumes == [Volume("disk", GI)] * 2


def test_a_claim_that_only_names_a_volume_confines_nothing():
    found = storage(claim("shared", "pv", phase="Pending"), persistent_volume("pv", "b"))
    assert node_terms(found.resolved(MOUNTING)) == []


@pytest.mark.parametrize(
    ("asked", "offered", "suits"),
    [
        ({}, {}, True),
        ({}, {"size": "1Mi"}, False),
        ({}, {"phase": "Released"}, False),
        ({}, {"storageClassName": "other"}, False),
        ({}, {"claimRef": {"namespace": "bank", "name": "data-db-0"}}, False),
        ({}, {"claimRef": {"namespace": "shop", "name": "uploads"}}, False),
        ({}, {"claimRef": {"namespace": "shop", "name": "data-db-0"}}, True),
        ({}, {"volumeMode": "Block"}, False),
        ({"volumeMode": "Block"}, {"volumeMode": "Block"}, True),
        ({"accessModes": ["ReadWriteMany"]}, {"accessModes": ["ReadWriteOnce"]}, False),
        ({"volumeName": "another"}, {}, False),
        ({"selector": {"matchLabels": {"tier": "gold"}}}, {}, False),
    ],
)
def test_which_static_volume_suits_a_claim(asked, offered, suits):
    volume = volume_of({**claim("any")["spec"], "storageClassName": "disk", **asked})
    assert any(storage(persistent_volume("pv", **offered)).free_volumes(volume)) is suits


def test_a_volume_that_was_set_aside_is_picked_first_and_then_the_smallest():
    found = storage(
        persistent_volume("large", size="9Gi"),
        persistent_volume("small", size="2Gi"),
        persistent_volume(
            "aside", size="20Gi", claimRef={"namespace": "shop", "name": "data-db-0"}
        ),
    )
    assert list(map(name_of, found.free_volumes(Volume("disk", GI)))) == ["aside", "small", "large"]


IMMEDIATE = storage_class(mode="Immediate")
IMMEDIATE_STATIC = storage_class(STATIC, "Immediate")
NEAR = persistent_volume("near", "a", size="2Gi")


@pytest.mark.parametrize(
    ("objects", "zone", "where"),
    [
        pytest.param([storage_class()], "a", None, id="it waits for its pod"),
        pytest.param([IMMEDIATE], "a", "in zone=b", id="immediate"),
        pytest.param([IMMEDIATE], None, None, id="the pods may run in every zone"),
        pytest.param([IMMEDIATE], "c", None, id="the pods have no node yet"),
        pytest.param([storage_class(mode="Immediate", zones="a")], "a", None, id="kept to a zone"),
        pytest.param([IMMEDIATE, persistent_volume("made")], "a", None, id="tied to no zone"),
        pytest.param([IMMEDIATE, NEAR], "a", "in zone=b", id="tied to a zone"),
        pytest.param(
            [IMMEDIATE_STATIC, NEAR, persistent_volume("far", "b", size="2Gi")],
            "a",
            "to the volume far",
            id="a static volume that may be picked",
        ),
        pytest.param(
            [IMMEDIATE_STATIC, NEAR, persistent_volume("far", "b", size="3Gi")],
            "a",
            None,
            id="a static volume that will not be picked",
        ),
    ],
)
def test_a_claim_that_binds_at_once_must_not_land_out_of_reach(objects, zone, where):
    zones = [it for each in "ab" for it in (node(each, labels={"zone": each}), csi_node(each))]
    found = storage(*objects, *zones)
    pool = replace(POOL, placement={"nodeSelector": {"zone": zone} if zone else {}})
    assert found.unreachable_volume(found.resolved(pool)) == (
        where and f"a claim of the pool data may be bound {where}, where no node can run its pods"
    )


def test_a_class_binds_immediately_only_for_claims_that_have_no_volume_yet():
    assert storage(IMMEDIATE).immediate_classes([POOL]) == ["disk"]
    assert storage(storage_class()).immediate_classes([POOL]) == []
    assert storage(IMMEDIATE, claim("shared", "pv")).immediate_classes([MOUNTING]) == []


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([], [(2, 2, [])]),
        (["data-db-0"], [(1, 1, ["data-db-0"]), (1, 2, [])]),
        (["data-db-0", "wal-db-0"], [(1, 0, ["data-db-0", "wal-db-0"]), (1, 2, [])]),
        (["data-db-10", "data-db-2", "data-db-3"], [(1, 1, ["data-db-2"]), (1, 1, ["data-db-3"])]),
        (["unnumbered"], [(2, 2, [])]),
    ],
)
def test_pods_take_up_the_claims_that_exist_by_their_ordinals(names, expected):
    pools = with_existing_claims(
        [replace(POOL, count=2, volumes=POOL.volumes * 2)], map(claim, names)
    )
    assert [(it.count, len(it.volumes), it.mounted_claims) for it in pools] == expected


def test_among_several_pools_a_claim_goes_to_the_one_with_its_labels():
    pools = [replace(POOL, name=each, labels={"role": each}) for each in ("hot", "cold")]
    taken = with_existing_claims(pools, [claim("data-0", labels={"role": "cold"})])
    assert [each.mounted_claims for each in taken] == [[], ["data-0"]]
