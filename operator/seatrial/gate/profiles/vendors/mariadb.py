"""mariadb-operator."""

from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import (
    Halted,
    Needs,
    Sign,
    condition_in,
    ready_unless,
    retried,
    words_of,
)
from seatrial.gate.profiles.fields import at, count, section
from seatrial.gate.profiles.placement import apart, ordinal_labels, placement_in, term
from seatrial.gate.profiles.profile import Profile, Reading
from seatrial.gate.profiles.sketch import (
    Sidecar,
    Sketch,
    claim,
    claims_named,
    containers_in,
    deleted_by_policy,
    enabled,
    operated,
    sized,
)
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.gate import Health

_TOPOLOGIES = ("galera", "replication")
_AGENTS = [Sidecar("agent", each, "agent.resources") for each in _TOPOLOGIES]
_INITS = [Sidecar("init", each, "initContainer.resources") for each in _TOPOLOGIES]
_ERRORS = (
    "Failed",
    "InitError",
    "ScaleOutError",
    "ReplicaRecoverError",
    "ArchiveBinlogsError",
    "ReplayBinlogsError",
)


def _servers(obj: Json, _: Sequence[Json]) -> Iterator[Sketch]:
    spec, instance = section(obj, "spec"), {"app.kubernetes.io/instance": name_of(obj)}
    placement = placement_in(spec)
    if at(spec, "affinity.antiAffinityEnabled") and at(spec, "affinity.podAntiAffinity") is None:
        placement = apart(placement, term(instance))
    stated = section(spec, "inheritMetadata.labels") | section(spec, "podMetadata.labels")
    yield Sketch(
        "servers",
        count(spec, "replicas", 1),
        {**stated, "app.kubernetes.io/name": "mariadb", **instance},
        {"mariadb": sized(spec), **enabled(spec, *_AGENTS)}
        | containers_in(spec, "sidecarContainers"),
        placement,
        list(_claims(spec)),
        containers_in(spec, "initContainers") | enabled(spec, *_INITS),
        unknown_labels={"k8s.mariadb.com/role": "primary|replica", **ordinal_labels(name_of(obj))},
    )


def _claims(spec: Json) -> Iterator[Json]:
    storage, config = section(spec, "storage"), section(spec, "galera.config")
    if not storage.get("ephemeral"):
        template = section(storage, "volumeClaimTemplate")
        yield claim(storage.get("size"), storage.get("storageClassName"), template)
    if at(spec, "galera.enabled") and not config.get("reuseStorageVolume"):
        yield section(config, "volumeClaimTemplate") or claim("100Mi")


def _unrestored(obj: Json) -> Reading | None:
    """The operator calls the empty server ready just before it begins to restore into it."""
    awaited = _end_of_restore(obj)
    if awaited is None or (found := condition_in(obj, awaited)).get("status") == "True":
        return None
    message = f"its bootstrapFrom restore has not ended, as {awaited} is not true"
    return Reading(Health.PROGRESSING, message, updating=False, quote=words_of(found))


def _end_of_restore(obj: Json) -> str | None:
    """The condition that becomes true, and stays so, once `bootstrapFrom` has been restored."""
    source = at(obj, "spec.bootstrapFrom")
    if not source:
        return None
    if at(source, "pointInTimeRecoveryRef"):
        return "BinlogsReplayed"  # It is also true if there were none to replay.
    implied = at(source, "volumeSnapshotRef") or at(source, "backupRef.kind") == "PhysicalBackup"
    content = at(source, "backupContentType") or ("Physical" if implied else "Logical")
    # Files are restored before the server starts, so Ready cannot come too soon for those.
    return None if content == "Physical" else "BackupRestored"


_HEALTH = ready_unless(
    Halted("it is suspended", "spec.suspend"),
    Halted("it is scaled to zero", "spec.replicas", ["0"]),
    retried("Ready", "False", _ERRORS),
    Needs("Ready", updating=["Updating", "ScalingOut", "ResizingStorage", "WaitStorageResize"]),
    _unrestored,
    message="its Ready condition is true",
)
_RESTORE = ready_unless(
    # Complete is true for a Job that has failed, too.
    Sign("Complete", "its Job has failed", Health.FAILED, reasons=["JobFailed"]),
    Needs("Complete"),
    message="it is complete",
)

PROFILES = {
    ("k8s.mariadb.com", "MariaDB"): operated(
        _HEALTH,
        _servers,
        claims_named("storage-{}", "galera-{}"),
        deleted_by_policy("spec.storage.pvcRetentionPolicy"),
    ),
    ("k8s.mariadb.com", "Restore"): Profile(_RESTORE),
}
