"""Allocates the per-node storage limits and host ports that a database's pods will need. No I/O.

The limits are CSI attach slots, static PersistentVolumes and free space. The pods that reserve CPU
and memory for a database cannot hold any of these. So they are counted here, including what other
GatedDatabaseClusters ("gates") have published that they will use.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from seatrial.gate.capacity.nodes import matches_terms
from seatrial.gate.capacity.pools import Pool, Volume
from seatrial.gate.capacity.registry import Topic, Usage
from seatrial.gate.capacity.storage import Storage, driver_on, volume_node_terms
from seatrial.kube.objects import dig, labels_of, name_of, uid_of
from seatrial.kube.resources import (
    CSI_CAPACITIES,
    CSI_DRIVERS,
    CSI_NODES,
    VOLUME_ATTACHMENTS,
)
from seatrial.model.base import Json
from seatrial.model.quantity import format_quantity, parse_quantity
from seatrial.model.selector import matches
from seatrial.model.verdict import counted

_Tally = defaultdict[Hashable, Fraction]


@dataclass
class NodeUnsuitable(Exception):
    """A node cannot provide a pod's volumes or host ports."""

    reason: str
    """The reason, worded to follow "the node is"."""
    is_full: bool = False
    """Whether the node has run out of something that a new node would have."""
    is_filtered: bool = True
    """Whether the scheduler would keep the real pod off the node for this reason."""


class VolumeAllocator:
    """Counts other gates' reservations first, and then this gate's pods as they are allocated."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._snapshot = storage, storage.snapshot
        self._taken = _Tally(Fraction)

    def needs(self, node: Json, pool: Pool) -> Usage | NodeUnsuitable:
        """What one more of the pool's pods would use on the node, or why it cannot run there."""
        try:
            return dict(self._use(node, pool))
        except NodeUnsuitable as unfit:
            return unfit

    def allocate(self, uses: Usage) -> None:
        _add(self._taken, uses)

    def _use(self, node: Json, pool: Pool) -> _Tally:
        storage, use = self._storage, _Tally(Fraction)
        drivers: Counter[str] = Counter()
        for volume in storage.unbound(pool):
            if storage.is_static(volume):
                self._use_static(node, volume, use)
            elif driver := storage.driver_of(volume):
                drivers[driver] += 1
                self._use_space(node, volume, driver, use)
        for bound in storage.bound(pool):
            driver = dig(bound, "spec", "csi", "driver")
            if driver and name_of(bound) not in self._attached(node, driver):
                drivers[driver] += 1
        for driver, count in drivers.items():
            self._use_slots(node, driver, count, use)
        self._use_ports(node, pool, use)
        return use

    def _use_slots(self, node: Json, driver: str, count: int, use: _Tally) -> None:
        """Count attachments against the CSI driver's limit for the node."""
        installed = driver_on(self._snapshot.named(CSI_NODES, name_of(node)), driver)
        if installed is None:
            raise NodeUnsuitable(f"without the storage driver {driver}", is_filtered=False)
        if (limit := dig(installed, "allocatable", "count")) is not None:
            key = name_of(node), driver
            use[key] += count
            if len(self._attached(node, driver)) + self._so_far(key, use) > limit:
                words = f"limited to {counted(limit, 'volume')} of {driver}"
                raise NodeUnsuitable(words, is_full=count <= limit)

    def _use_ports(self, node: Json, pool: Pool, use: _Tally) -> None:
        """Reservation pods cannot hold host ports, since their namespace is `restricted`."""
        for port in pool.host_ports:
            key = name_of(node), port.get("hostIP"), port.get("protocol"), port["hostPort"]
            if key in self._reserved:
                raise NodeUnsuitable(
                    "reserved for a database that has the same host port", is_full=True
                )
            use[key] = Fraction(1)

    def _use_static(self, node: Json, volume: Volume, use: _Tally) -> None:
        """Take a free PersistentVolume that the node can reach."""
        taken = {*use, *self._taken, *self._reserved}
        for free in self._storage.free_volumes(volume, taken):
            if matches_terms(node, volume_node_terms(free)):
                use[uid_of(free)] = Fraction(1)
                return
        of_class = f"of the class {volume.storage_class}" if volume.storage_class else "of no class"
        raise NodeUnsuitable(f"without a free PersistentVolume {of_class} that suits the claim")

    def _use_space(self, node: Json, volume: Volume, driver: str, use: _Tally) -> None:
        """Check CSIStorageCapacity as the scheduler does, if the driver publishes it."""
        publishes = dig(self._snapshot.named(CSI_DRIVERS, driver), "spec", "storageCapacity")
        if not publishes or self._storage.binds_immediately(volume):
            return
        for space in self._spaces(node, volume):
            needed = self._so_far(uid_of(space), use) + volume.size
            largest = space.get("maximumVolumeSize") or space.get("capacity") or 0
            whole = parse_quantity(space["capacity"]) if "capacity" in space else needed
            if volume.size <= parse_quantity(largest) and needed <= whole:
                use[uid_of(space)] += volume.size
                return
        size = format_quantity(volume.size)
        raise NodeUnsuitable(f"without {size} of free space in the class {volume.storage_class}")

    def _spaces(self, node: Json, volume: Volume) -> Iterator[Json]:
        for each in self._snapshot.objects(CSI_CAPACITIES, _by_class, volume.storage_class):
            if "nodeTopology" in each and matches(each["nodeTopology"], labels_of(node)):
                yield each

    def _attached(self, node: Json, driver: str) -> list[str | None]:
        attachments = self._snapshot.objects(VOLUME_ATTACHMENTS, _by_node, (name_of(node), driver))
        return [dig(each, "spec", "source", "persistentVolumeName") for each in attachments]

    def _so_far(self, key: Hashable, use: _Tally) -> Fraction:
        """The usage by this pod, by this gate's earlier pods, and by other gates together."""
        return Fraction(sum(each.get(key, 0) for each in (use, self._taken, self._reserved)))

    @cached_property
    def _reserved(self) -> _Tally:
        """Other gates' usage. It is read lazily, so they wake only gates that share a limit."""
        reserved = _Tally(Fraction)
        for entry in self._snapshot.others(Topic.RESERVED):
            for allocation in entry.reserved:
                _add(reserved, allocation.uses)
        return reserved


def _add(total: _Tally, uses: Usage) -> None:
    for key, amount in uses.items():
        total[key] = total[key] + amount if key in total else amount


def _by_class(space: Json) -> list[str]:
    return [space["storageClassName"]]


def _by_node(attachment: Json) -> list[tuple[str, str]]:
    return [(attachment["spec"]["nodeName"], attachment["spec"]["attacher"])]
