"""Sharing out what a reservation does not keep from other gates. No I/O.

That is what nodes have for volumes (attach slots, static volumes and free space), and host ports.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from seatrial.gate.capacity.board import Topic, Uses
from seatrial.gate.capacity.nodes import is_among
from seatrial.gate.capacity.pools import Pool, Volume
from seatrial.gate.capacity.storage import Storage, driver_on, reach_of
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

_Use = defaultdict[Hashable, Fraction]


@dataclass
class Unfit(Exception):
    """A node cannot serve a pod's volumes or host ports."""

    words: str
    """They go after "the node is"."""
    is_full: bool = False
    """Whether a new node would do better at once."""
    is_filtered: bool = True
    """Whether the scheduler would keep the real pod off the node for that."""


class Volumes:
    """Other gates' reservations are served first, and then the pods that are `take`n, in order."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._snapshot = storage, storage.snapshot
        self._taken = _Use(Fraction)

    def needs(self, node: Json, pool: Pool) -> Uses | Unfit:
        """What one more of the pool's pods would use there, or why the node cannot serve it."""
        try:
            return dict(self._use(node, pool))
        except Unfit as unfit:
            return unfit

    def take(self, uses: Uses) -> None:
        _add(self._taken, uses)

    def _use(self, node: Json, pool: Pool) -> _Use:
        storage, use = self._storage, _Use(Fraction)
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

    def _use_slots(self, node: Json, driver: str, count: int, use: _Use) -> None:
        installed = driver_on(self._snapshot.named(CSI_NODES, name_of(node)), driver)
        if installed is None:
            raise Unfit(f"without the storage driver {driver}", is_filtered=False)
        if (limit := dig(installed, "allocatable", "count")) is not None:
            key = name_of(node), driver
            use[key] += count
            if len(self._attached(node, driver)) + self._so_far(key, use) > limit:
                words = f"limited to {counted(limit, 'volume')} of {driver}"
                raise Unfit(words, is_full=count <= limit)

    def _use_ports(self, node: Json, pool: Pool, use: _Use) -> None:
        """A reservation cannot have them, since its namespace is `restricted`."""
        for port in pool.host_ports:
            key = name_of(node), port.get("hostIP"), port.get("protocol"), port["hostPort"]
            if key in self._reserved:
                raise Unfit("reserved for a database that has the same host port", is_full=True)
            use[key] = Fraction(1)

    def _use_static(self, node: Json, volume: Volume, use: _Use) -> None:
        taken = {*use, *self._taken, *self._reserved}
        for free in self._storage.free_volumes(volume, taken):
            if is_among(node, reach_of(free)):
                use[uid_of(free)] = Fraction(1)
                return
        of_class = f"of the class {volume.storage_class}" if volume.storage_class else "of no class"
        raise Unfit(f"without a free PersistentVolume {of_class} that suits the claim")

    def _use_space(self, node: Json, volume: Volume, driver: str, use: _Use) -> None:
        """As the scheduler does, for a driver that publishes its free space."""
        publishes = dig(self._snapshot.named(CSI_DRIVERS, driver), "spec", "storageCapacity")
        if not publishes or self._storage.binds_at_once(volume):
            return
        for space in self._spaces(node, volume):
            needed = self._so_far(uid_of(space), use) + volume.size
            largest = space.get("maximumVolumeSize") or space.get("capacity") or 0
            whole = parse_quantity(space["capacity"]) if "capacity" in space else needed
            if volume.size <= parse_quantity(largest) and needed <= whole:
                use[uid_of(space)] += volume.size
                return
        size = format_quantity(volume.size)
        raise Unfit(f"without {size} of free space in the class {volume.storage_class}")

    def _spaces(self, node: Json, volume: Volume) -> Iterator[Json]:
        for each in self._snapshot.objects(CSI_CAPACITIES, _by_class, volume.storage_class):
            if "nodeTopology" in each and matches(each["nodeTopology"], labels_of(node)):
                yield each

    def _attached(self, node: Json, driver: str) -> list[str | None]:
        attachments = self._snapshot.objects(VOLUME_ATTACHMENTS, _by_node, (name_of(node), driver))
        return [dig(each, "spec", "source", "persistentVolumeName") for each in attachments]

    def _so_far(self, key: Hashable, use: _Use) -> Fraction:
        return Fraction(sum(each.get(key, 0) for each in (use, self._taken, self._reserved)))

    @cached_property
    def _reserved(self) -> _Use:
        """It is read only for a limit, so that a gate which meets none is not woken by others."""
        reserved = _Use(Fraction)
        for entry in self._snapshot.others(Topic.RESERVED):
            for seat in entry.reserved:
                _add(reserved, seat.uses)
        return reserved


def _add(total: _Use, uses: Uses) -> None:
    for key, amount in uses.items():
        total[key] = total[key] + amount if key in total else amount


def _by_class(space: Json) -> list[str]:
    return [space["storageClassName"]]


def _by_node(attachment: Json) -> list[tuple[str, str]]:
    return [(attachment["spec"]["nodeName"], attachment["spec"]["attacher"])]
