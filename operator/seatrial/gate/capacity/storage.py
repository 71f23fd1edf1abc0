"""What a database's volumes ask of its nodes, which placeholders cannot prove. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from seatrial.gate.capacity.affinity import confined
from seatrial.gate.capacity.pools import Pool
from seatrial.kube.objects import dig, is_deleting, name_of
from seatrial.kube.resources import STORAGE_CLASSES
from seatrial.model.base import Json
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, warning
from seatrial.runtime.classes import choose_class

# Kubernetes hands these provisioners' work to CSI drivers.
_MIGRATED = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/azure-file": "file.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
}


@dataclass(frozen=True)
class Storage:
    """The cluster's objects, by name. Only what the pools need has to be filled in."""

    classes: Mapping[str, Json] = field(default_factory=dict)
    drivers: Container[str] = ()
    """Those that have a CSIDriver."""
    csi_nodes: Mapping[str, Json] = field(default_factory=dict)
    attachments: Iterable[Json] = ()
    claims: Mapping[str, Json] = field(default_factory=dict)
    volumes: Mapping[str, Json] = field(default_factory=dict)

    def obstacle(self, pools: Iterable[Pool]) -> str | None:
        for pool in pools:
            for name in (each.storage_class for each in pool.volumes):
                if name != "" and self._class(name) is None:
                    wanted = f"StorageClass {name}" if name else "default StorageClass"
                    return f"the pool {pool.name} needs the {wanted}, which does not exist"
            for name in pool.mounted_claims:
                if name not in self.claims or is_deleting(self.claims[name]):
                    return f"the pool {pool.name} mounts the claim {name}, which does not exist"
        return None

    def resolved(self, pool: Pool) -> Pool:
        """With its classes by name, and only for the nodes from which its volumes can be used."""
        volumes = [
            replace(each, storage_class=name_of(found))
            if (found := self._class(each.storage_class))
            else each
            for each in pool.volumes
        ]
        for name in dict.fromkeys(each.storage_class for each in volumes):
            allowed = dig(self._class(name), "allowedTopologies") or []
            pool = confined(pool, list(map(_as_node_term, allowed)))
        for bound in self._bound(pool):
            required = dig(bound, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
            pool = confined(pool, required or [])
        return replace(pool, volumes=volumes)

    def objection(self, node: str, pods: Iterable[Pool]) -> str | None:
        """Why the node cannot serve the volumes of those pods, one for each entry."""
        needed = Counter(driver for pool in pods for driver in self._drivers_of(pool, node))
        installed = {each["name"]: each for each in _drivers_on(self.csi_nodes.get(node))}
        for driver, count in needed.items():
            if driver not in installed:
                return f"without the storage driver {driver}"
            limit = dig(installed[driver], "allocatable", "count")
            if limit is not None and len(self._attached[node, driver]) + count > limit:
                return f"limited to {counted(limit, 'volume')} of {driver}"
        return None

    def advice(self, pools: Iterable[Pool]) -> Iterator[Finding]:
        used = (self._class(each.storage_class) for pool in pools for each in pool.volumes)
        binding = {name_of(each): each.get("volumeBindingMode") for each in used if each}
        for name in sorted(name for name, mode in binding.items() if mode == "Immediate"):
            message = (
                f"The class {name} binds immediately, so each pod is Unschedulable until its claim"
                " is bound, and its volume may be made where there is no room."
            )
            remedy = "Use a class with volumeBindingMode: WaitForFirstConsumer."
            yield warning("ImmediateBinding", f"StorageClass/{name}", message, remedy)

    def _class(self, name: str | None) -> Json | None:
        return choose_class(STORAGE_CLASSES, self.classes.values(), name)

    def _bound(self, pool: Pool) -> list[Json]:
        # Until it is bound, a claim can name anybody's volume.
        claims = map(self.claims.get, pool.mounted_claims)
        bound = (each for each in claims if dig(each, "status", "phase") == "Bound")
        names = (dig(each, "spec", "volumeName") for each in bound)
        return [self.volumes[each] for each in names if each in self.volumes]

    def _drivers_of(self, pool: Pool, node: str) -> Iterator[str]:
        """One entry for each volume that the node would have to attach."""
        for volume in pool.volumes:
            provisioner = dig(self._class(volume.storage_class), "provisioner")
            if provisioner in _MIGRATED or self._is_csi(provisioner):
                yield _MIGRATED.get(provisioner, provisioner)
        for bound in self._bound(pool):
            driver = dig(bound, "spec", "csi", "driver")
            if driver and name_of(bound) not in self._attached[node, driver]:
                yield driver

    def _is_csi(self, provisioner: str | None) -> bool:
        """Others, such as those of local paths, need nothing on the node."""
        if provisioner is None or provisioner in self.drivers:
            return provisioner is not None
        # A driver need not have a CSIDriver, and none of its nodes may be up yet.
        named_so = "/" not in provisioner and "csi" in provisioner.replace("-", ".").split(".")
        return named_so or provisioner in self._registered

    @cached_property
    def _registered(self) -> set[str]:
        return {each["name"] for node in self.csi_nodes.values() for each in _drivers_on(node)}

    @cached_property
    def _attached(self) -> defaultdict[tuple[str, str], list[str | None]]:
        """The volumes, by node and driver."""
        volumes = defaultdict(list)
        for spec in (each["spec"] for each in self.attachments):
            volume = spec["source"].get("persistentVolumeName")
            volumes[spec["nodeName"], spec["attacher"]].append(volume)
        return volumes


def _drivers_on(csi_node: Json | None) -> list[Json]:
    return dig(csi_node, "spec", "drivers") or []


def _as_node_term(topology: Json) -> Json:
    labels = topology.get("matchLabelExpressions") or []
    return {"matchExpressions": [{**each, "operator": "In"} for each in labels]}
