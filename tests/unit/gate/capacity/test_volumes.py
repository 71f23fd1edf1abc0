from dataclasses import replace

import pytest

from seatrial.gate.capacity.pools import Pool, Volume
from seatrial.gate.capacity.registry import Allocation, TopicKey
from seatrial.gate.capacity.storage import Storage
from seatrial.gate.capacity.volumes import NodeUnsuitable, VolumeAllocator
from tests.support.snapshots import (
    EBS,
    attachment,
    claim,
    csi_node,
    entry,
    node,
    persistent_volume,
    snapshot_of,
    storage_class,
    thing,
)

GI = 2**30
NODE = node("one", labels={"zone": "a"})
POOL = Pool("data", 1, volumes=[Volume("disk", 4 * GI)])
STATIC = storage_class("kubernetes.io/no-provisioner")
PUBLISHING = [
    storage_class(),
    csi_node("one"),
    thing("CSIDriver", EBS, spec={"storageCapacity": True}),
]
LIMITED = f"limited to 3 volumes of {EBS}"
NO_VOLUME = "without a free PersistentVolume of the class disk that suits the claim"
NO_SPACE = "without 4Gi of free space in the class disk"
MANY = 5


def space(zone="a", **fields):
    topology = {"matchLabels": {"zone": zone}}
    return thing(
        "CSIStorageCapacity", zone, storageClassName="disk", nodeTopology=topology, **fields
    )


def fitting(objects, pool=POOL, others=()):
    """How many of the pool's pods the node takes, up to MANY, and why it takes no more."""
    volumes = VolumeAllocator(Storage(snapshot_of(NODE, *objects, others=others)))
    for count in range(MANY):
        if isinstance(needs := volumes.needs(NODE, pool), NodeUnsuitable):
            return count, needs.reason
        volumes.allocate(needs)
    return MANY, None


CASES = {
    "no limit": ([storage_class(), csi_node("one")], MANY, None),
    "no driver is needed": ([storage_class("rancher.io/local-path")], MANY, None),
    "no driver": ([storage_class(), csi_node("two")], 0, f"without the storage driver {EBS}"),
    "attach slots": (
        [storage_class(), csi_node("one", limit=3), attachment("one"), attachment("two")],
        2,
        LIMITED,
    ),
    "static volumes": (
        [STATIC, *(persistent_volume(*it) for it in (("x", "a"), ("y", None), ("z", "b")))],
        2,
        NO_VOLUME,
    ),
    "a class that is only a name": ([persistent_volume("x")], 1, NO_VOLUME),
    "free space": ([*PUBLISHING, space(capacity="9Gi")], 2, NO_SPACE),
    "free space elsewhere": ([*PUBLISHING, space("b", capacity="9Gi")], 0, NO_SPACE),
    "scattered space": ([*PUBLISHING, space(capacity="9Gi", maximumVolumeSize="3Gi")], 0, NO_SPACE),
    "only a largest size": ([*PUBLISHING, space(maximumVolumeSize="4Gi")], MANY, None),
    "no published space": (PUBLISHING, 0, NO_SPACE),
    "immediate binding": ([storage_class(mode="Immediate"), *PUBLISHING[1:]], MANY, None),
}


@pytest.mark.parametrize("case", CASES)
def test_how_many_pods_a_node_can_serve(case):
    objects, count, words = CASES[case]
    assert fitting(objects) == (count, words)


@pytest.mark.parametrize("case", ["attach slots", "static volumes", "free space"])
def test_other_gates_reservations_are_served_first(case):
    objects, count, words = CASES[case]
    allocation = Allocation(
        "one", POOL, VolumeAllocator(Storage(snapshot_of(NODE, *objects))).needs(NODE, POOL)
    )
    assert fitting(objects, others=[entry(reserved=[allocation])]) == (count - 1, words)
    assert fitting(objects, others=[entry(held=[allocation])]) == (count, words)


@pytest.mark.parametrize(("theirs", "count"), [(5432, 0), (6379, MANY)])
def test_a_host_port_that_another_gate_has_reserved_is_taken(theirs, count):
    ours, other = (Pool("data", 1, host_ports=[{"hostPort": each}]) for each in (5432, theirs))
    allocation = Allocation(
        "one", other, VolumeAllocator(Storage(snapshot_of())).needs(NODE, other)
    )
    assert fitting([], ours, others=[entry(reserved=[allocation])])[0] == count


def test_a_claim_of_no_class_needs_a_volume_of_no_class():
    objects = [storage_class(), persistent_volume("x", storageClassName=""), persistent_volume("y")]
    count, words = fitting(objects, replace(POOL, volumes=[Volume("", GI)]))
    assert (count, "of no class" in words) == (1, True)


@pytest.mark.parametrize(("attached", "count"), [("pv", MANY), ("other", 0)])
def test_a_reused_claim_needs_a_slot_unless_it_is_attached_there(attached, count):
    bound = [claim("old", "pv"), persistent_volume("pv", phase="Bound", csi={"driver": EBS})]
    objects = [*bound, csi_node("one", limit=1), attachment("one", attached)]
    assert fitting(objects, Pool("data", 1, mounted_claims=["old"]))[0] == count


@pytest.mark.parametrize(("claims", "is_full"), [(1, True), (2, False)])
def test_a_node_is_full_only_if_an_empty_one_would_do(claims, is_full):
    snapshot = snapshot_of(storage_class(), csi_node("one", limit=1), attachment("one"))
    unfit = VolumeAllocator(Storage(snapshot)).needs(
        NODE, replace(POOL, volumes=POOL.volumes * claims)
    )
    assert unfit.is_full is is_full


def test_volumes_that_meet_no_limit_do_not_depend_on_other_gates():
    snapshot = snapshot_of(storage_class(), csi_node("one"))
    VolumeAllocator(Storage(snapshot)).needs(NODE, POOL)
    assert not any(isinstance(each, TopicKey) for each in snapshot.read.reads)


@pytest.mark.parametrize(
    ("obj", "wakes"),
    [
        pytest.param(claim("backups"), True, id="a claim that it mounts"),
        pytest.param(claim("data-other-0"), False, id="another's claim"),
        pytest.param(persistent_volume("archive"), True, id="that claim's volume"),
        pytest.param(persistent_volume("other"), False, id="another's volume"),
        pytest.param(thing("StorageClass", "any"), True, id="a class"),
        pytest.param(csi_node("one"), True, id="its node's drivers"),
        pytest.param(csi_node("two"), False, id="another node's drivers"),
        pytest.param(attachment("one"), True, id="a slot"),
        pytest.param(attachment("two"), False, id="a slot elsewhere"),
    ],
)
def test_only_storage_that_it_depends_on_wakes_a_gate(obj, wakes):
    snapshot = snapshot_of(storage_class(), csi_node("one", limit=9), claim("backups", "archive"))
    VolumeAllocator(Storage(snapshot)).needs(NODE, replace(POOL, mounted_claims=["backups"]))
    assert snapshot.read.would_wake(obj) is wakes
