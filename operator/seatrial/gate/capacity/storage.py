"""Works out how a database's volumes restrict the nodes that its pods can use. No I/O.

Capacity is tested with placeholder pods, but those have no volumes. So this module checks
StorageClasses, PersistentVolumes and CSI topology itself. A pool is a group of identical pods.
"""

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from seatrial.gate import queries
from seatrial.gate.capacity.affinity import node_terms, restricted_to
from seatrial.gate.capacity.nodes import is_eligible, matches_terms
from seatrial.gate.capacity.pools import Pool, Volume, volume_of
from seatrial.gate.resource import Gate
from seatrial.gate.snapshot import Snapshot
from seatrial.kube.objects import dig, is_deleting, labels_of, name_of, uid_of
from seatrial.kube.resources import (
    CLAIMS,
    CSI_DRIVERS,
    CSI_NODES,
    NODES,
    PERSISTENT_VOLUMES,
    STORAGE_CLASSES,
)
from seatrial.model.base import Json
from seatrial.model.quantity import parse_quantity
from seatrial.model.selector import matches
from seatrial.runtime.classes import choose_class

# In-tree provisioners, and the CSI drivers to which Kubernetes has migrated them.
_MIGRATED = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/azure-file": "file.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
}
_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_PROBE_SIZE = {"cpu": parse_quantity("10m"), "memory": parse_quantity("32Mi")}
# With more topologies than this they are hosts or racks, which no autoscaler adds.
_MOST_PROBES = 8


@dataclass(frozen=True)
class Storage:
    """Reads storage objects lazily, so that only those which the pools need are watched."""

    snapshot: Snapshot

    def missing(self, pools: Iterable[Pool]) -> str | None:
        """Describe a StorageClass or claim that the pods need and that does not exist, if any."""
        for pool in pools:
            for volume in pool.volumes:
                name = volume.storage_class
                if name != "" and not self.class_of(volume) and not any(self.free_volumes(volume)):
                    wanted = f"StorageClass {name}" if name else "default StorageClass"
                    return f"the pool {pool.name} needs the {wanted}, which does not exist"
            for name in pool.mounted_claims:
                claim = self._claim(name)
                if claim is None or is_deleting(claim):
                    return f"the pool {pool.name} mounts the claim {name}, which does not exist"
                if dig(claim, "status", "phase") == "Lost":
                    return f"the pool {pool.name} mounts the claim {name}, whose volume is lost"
        return None

    def resolved(self, pool: Pool) -> Pool:
        """The pool with default classes named, and restricted to nodes that reach its volumes."""
        volumes = [self._named(each) for each in pool.volumes]
        pool = replace(pool, volumes=volumes)
        classes = {name_of(it): it for it in map(self.class_of, self.unbound(pool)) if it}
        for found in classes.values():
            pool = restricted_to(pool, _allowed_terms(found))
        for bound in self.bound(pool):
            pool = restricted_to(pool, volume_node_terms(bound))
        return pool

    def unbound(self, pool: Pool) -> list[Volume]:
        """The claims of one of the pool's pods that are not bound to a volume yet."""
        claims = filter(None, map(self._claim, pool.mounted_claims))
        waiting = (each for each in claims if dig(each, "status", "phase") != "Bound")
        return [*pool.volumes, *(self._named(volume_of(each["spec"])) for each in waiting)]

    def bound(self, pool: Pool) -> list[Json]:
        """The PersistentVolumes of the bound claims that the pool's pods mount."""
        # Trust volumeName only in a bound claim. An unbound one can name anybody's volume.
        claims = filter(None, map(self._claim, pool.mounted_claims))
        names = (it["spec"]["volumeName"] for it in claims if dig(it, "status", "phase") == "Bound")
        return [it for name in names if (it := self.snapshot.named(PERSISTENT_VOLUMES, name))]

    def class_of(self, volume: Volume) -> Json | None:
        return choose_class(STORAGE_CLASSES, self._classes, volume.storage_class)

    def is_static(self, volume: Volume) -> bool:
        """Whether the claim has no provisioner, and so needs an existing PersistentVolume."""
        return dig(self.class_of(volume), "provisioner") in (None, _NO_PROVISIONER)

    def binds_immediately(self, volume: Volume) -> bool:
        """Whether the claim is bound immediately, regardless of where its pod can run."""
        return str(dig(self.class_of(volume), "volumeBindingMode")) != "WaitForFirstConsumer"

    def free_volumes(self, volume: Volume, taken: Container[Hashable] = ()) -> Iterator[Json]:
        """The PersistentVolumes that the claim could bind to, in Kubernetes' order of choice."""
        free = self.snapshot.objects(PERSISTENT_VOLUMES, _free_by_class, volume.storage_class or "")
        ordered = sorted((each for each in free if uid_of(each) not in taken), key=_preference)
        return (each for each in ordered if _matches_claim(each, volume, self.snapshot.gate))

    def driver_of(self, volume: Volume) -> str | None:
        """The claim's CSI driver. Other provisioners, such as local-path, need none on the node."""
        provisioner = dig(self.class_of(volume), "provisioner")
        if provisioner is None or "/" in provisioner:
            return _MIGRATED.get(provisioner or "")
        # A driver need not have a CSIDriver, and none of its nodes may be up yet.
        is_csi = (
            "csi" in provisioner.replace("-", ".").split(".")
            or self.snapshot.named(CSI_DRIVERS, provisioner)
            or self.snapshot.objects(CSI_NODES, _by_driver, provisioner)
        )
        return str(provisioner) if is_csi else None

    def immediate_classes(self, pools: Iterable[Pool]) -> list[str]:
        volumes = (each for pool in pools for each in self.unbound(pool))
        classes = (self.class_of(each) for each in volumes if self.binds_immediately(each))
        return sorted({name_of(each) for each in classes if each})

    def unreachable_volume(self, pool: Pool) -> str | None:
        """Describe how an immediately bound claim could get a volume that the pods cannot reach."""
        volumes = [each for each in self.unbound(pool) if self.binds_immediately(each)]
        nodes = (
            [it for it in self.snapshot.objects(NODES) if is_eligible(it, pool)] if volumes else []
        )
        for volume in volumes if nodes else ():
            find = (
                self._unreachable_volumes
                if self.is_static(volume)
                else self._unreachable_topologies
            )
            if where := min(find(volume, pool, nodes), default=None):
                claim = f"a claim of the pool {pool.name}"
                return f"{claim} may be bound {where}, where no node can run its pods"
        return None

    def topology_probes(self, pool: Pool) -> Iterator[Pool]:
        """A tiny placeholder for each topology, such as a zone, where a volume may be created.

        It makes an autoscaler add one of the pool's nodes there, if there is none yet.
        """
        volumes = (each for each in self.unbound(pool) if self.binds_immediately(each))
        topologies = sorted({it for each in volumes for it in self._topologies(each)})
        rules = pool.rules("nodeSelector", "tolerations")
        probe = restricted_to(Pool(pool.name, 1, _PROBE_SIZE, placement=rules), node_terms(pool))
        for topology in topologies if len(topologies) <= _MOST_PROBES else ():
            labels = [{"key": key, "operator": "In", "values": [value]} for key, value in topology]
            yield restricted_to(probe, [{"matchExpressions": labels}] if labels else [])

    def _unreachable_volumes(
        self, volume: Volume, pool: Pool, nodes: Sequence[Json]
    ) -> Iterator[str]:
        """The static volumes that the claims may get, and that none of the nodes can reach."""
        tied = self.snapshot.objects(
            PERSISTENT_VOLUMES, _free_with_affinity_by_class, volume.storage_class or ""
        )
        stray = {
            uid_of(it)
            for it in tied
            if not any(matches_terms(node, volume_node_terms(it)) for node in nodes)
        }
        free = list(self.free_volumes(volume)) if stray else []
        for each in free:
            is_picked = _preference(each) <= _preference(free[: pool.count][-1])
            if is_picked and uid_of(each) in stray:
                yield f"to the volume {name_of(each)}"

    def _unreachable_topologies(
        self, volume: Volume, _: Pool, nodes: Sequence[Json]
    ) -> Iterator[str]:
        """The topologies where a volume may be created, and that have none of the nodes."""
        for each in self._topologies(volume):
            is_served = any(set(each) <= labels_of(node).items() for node in nodes)
            if not (is_served or self._is_reached_everywhere(volume)):
                yield f"in {', '.join(f'{key}={value}' for key, value in each)}"

    def _topologies(self, volume: Volume) -> set[tuple[tuple[str, str], ...]]:
        """The topologies that the provisioner chooses from: those of nodes with its driver."""
        driver, allowed = self.driver_of(volume), _allowed_terms(self.class_of(volume) or {})
        possible = set()
        for csi_node in self.snapshot.objects(CSI_NODES, _by_driver, driver):
            node = self.snapshot.named(NODES, name_of(csi_node))
            if node and matches_terms(node, allowed):
                keys = (driver_on(csi_node, driver) or {}).get("topologyKeys") or []
                possible.add(tuple(it for it in sorted(labels_of(node).items()) if it[0] in keys))
        return possible

    def _is_reached_everywhere(self, volume: Volume) -> bool:
        """Whether the class's volumes have no node affinity, although its driver has topology."""
        made = self.snapshot.objects(PERSISTENT_VOLUMES, _by_class, volume.storage_class)
        return bool(made) and not any(map(volume_node_terms, made))

    def _named(self, volume: Volume) -> Volume:
        found = self.class_of(volume)
        return replace(volume, storage_class=name_of(found)) if found else volume

    def _claim(self, name: str) -> Json | None:
        """The claim, or its manifest if it will only be created together with the database."""
        gate = self.snapshot.gate
        companions = (each for each in gate.companions if each.body["kind"] == CLAIMS.kind)
        planned = next((each.body for each in companions if each.name == name), None)
        return self.snapshot.named(queries.claims(gate.namespace), name) or planned

    @cached_property
    def _classes(self) -> Sequence[Json]:
        return self.snapshot.objects(STORAGE_CLASSES)


def with_existing_claims(
    pools: Sequence[Pool], claims: Iterable[Json], among: Sequence[Pool] = ()
) -> list[Pool]:
    """Split the pools, so that each pod that will reuse existing claims is a pool of its own.

    A pod's claims are those whose names end in the same ordinal, and low ordinals are used first.
    If only some pools are growing, `among` has all the database's pools.
    """
    stateful = [each for each in among or pools if each.volumes]
    spare = {name_of(each): each for each in claims}
    result = []
    for pool in pools:
        by_ordinal: dict[int, list[str]] = {}
        for name, claim in sorted(spare.items()) if pool.volumes else ():
            has_labels = bool(pool.labels) and pool.labels.items() <= labels_of(claim).items()
            ordinals = [part for part in name.split("-") if part.isdecimal()]
            if ordinals and (has_labels or len(stateful) == 1):
                by_ordinal.setdefault(int(ordinals[-1]), []).append(name)
        taken = [by_ordinal[ordinal] for ordinal in sorted(by_ordinal)[: pool.count]]
        for names in taken:
            mounted, unmade = [*pool.mounted_claims, *names], pool.volumes[len(names) :]
            result.append(replace(pool, count=1, volumes=unmade, mounted_claims=mounted))
            for name in names:
                del spare[name]
        if rest := pool.count - len(taken):
            result.append(replace(pool, count=rest))
    return result


def driver_on(csi_node: Json | None, driver: str | None) -> Json | None:
    drivers: list[Json] = dig(csi_node, "spec", "drivers") or []
    return next((each for each in drivers if each["name"] == driver), None)


def volume_node_terms(volume: Json) -> list[Json]:
    """The terms of a PersistentVolume's node affinity."""
    return dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms") or []


def _allowed_terms(storage_class: Json) -> list[Json]:
    """The class's allowedTopologies, as the terms of a node affinity."""
    topologies = storage_class.get("allowedTopologies") or []
    rules = (each.get("matchLabelExpressions") or [] for each in topologies)
    return [{"matchExpressions": [it | {"operator": "In"} for it in each]} for each in rules]


def _matches_claim(free: Json, volume: Volume, gate: Gate) -> bool:
    """Whether Kubernetes would bind the claim `volume` to the PersistentVolume `free`."""
    spec, claim = free["spec"], volume.spec
    mode = spec.get("volumeMode", "Filesystem")
    meant_for = spec.get("claimRef") or {"namespace": gate.namespace, "name": gate.database.name}
    return (
        meant_for.get("namespace") == gate.namespace
        # The database's claims contain its name.
        and gate.database.name in meant_for.get("name", "")
        and claim.get("volumeName") in (None, "", name_of(free))
        and parse_quantity(spec["capacity"]["storage"]) >= volume.size
        and set(claim.get("accessModes") or []) <= set(spec.get("accessModes") or [])
        and (not claim or claim.get("volumeMode", "Filesystem") == mode)
        and matches(claim.get("selector") or {}, labels_of(free))
    )


def _preference(free: Json) -> tuple[bool, float]:
    """A sort key: a volume that is reserved for a claim comes first, and then the smallest."""
    spec = free["spec"]
    return "claimRef" not in spec, _size(spec["capacity"]["storage"])


@lru_cache(maxsize=256)  # A class may have thousands of free volumes, of a few sizes.
def _size(quantity: str) -> float:
    return float(parse_quantity(quantity))


def _by_class(volume: Json) -> list[str]:
    return [volume["spec"].get("storageClassName", "")]


def _free_by_class(volume: Json) -> list[str]:
    is_free = dig(volume, "status", "phase") == "Available" and not is_deleting(volume)
    return _by_class(volume) if is_free else []


def _free_with_affinity_by_class(volume: Json) -> list[str]:
    return _free_by_class(volume) if volume_node_terms(volume) else []


def _by_driver(csi_node: Json) -> list[str]:
    return [each["name"] for each in dig(csi_node, "spec", "drivers") or []]
