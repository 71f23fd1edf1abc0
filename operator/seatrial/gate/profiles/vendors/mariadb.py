"""mariadb-operator."""

from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import (
    Halted,
    Needs,
    Sign,
    Stopped,
    condition_in,
    ready_unless,
    retried,
    stopped,
    words_of,
)
from seatrial.gate.profiles.fields import at, count, section, sections
from seatrial.gate.profiles.placement import HOSTNAME, apart, ordinal_labels, placement_in
from seatrial.gate.profiles.profile import Marks, Profile, Reading, Rollout
from seatrial.gate.profiles.sketch import (
    Sidecar,
    Sketch,
    claim,
    claims_named,
    containers_in,
    deleted_by_policy,
    enabled,
    operated,
    services_of,
    sized,
)
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.gate import Health

_GROUP = "k8s.mariadb.com"
_NAME, _INSTANCE = "app.kubernetes.io/name", "app.kubernetes.io/instance"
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
    spec = section(obj, "spec")
    yield Sketch(
        "servers",
        count(spec, "replicas", 1),
        _labels(obj, "mariadb"),
        {"mariadb": sized(spec), **enabled(spec, *_AGENTS)}
        | containers_in(spec, "sidecarContainers"),
        _placement(spec, [name_of(obj)]),
        list(_claims(spec)),
        containers_in(spec, "initContainers") | enabled(spec, *_INITS),
        unknown_labels={f"{_GROUP}/role": "primary|replica", **ordinal_labels(name_of(obj))},
        job_labels=_first_job(obj),
        rollout=Rollout(_triggers(spec)) if _rolls(spec) else None,
    )


def _proxies(obj: Json, _: Sequence[Json]) -> Iterator[Sketch]:
    spec = section(obj, "spec")
    config = section(spec, "config.volumeClaimTemplate")
    yield Sketch(
        "proxies",
        count(spec, "replicas", 1),
        _labels(obj, "maxscale"),
        {"maxscale": sized(spec)},
        _placement(spec, [each for each in (name_of(obj), at(spec, "mariaDbRef.name")) if each]),
        [claim(at(config, "resources.requests.storage", "100Mi"), template=config)],
        unknown_labels=ordinal_labels(name_of(obj)),
    )


def _labels(obj: Json, program: str) -> Json:
    stated = section(obj, "spec.inheritMetadata.labels") | section(obj, "spec.podMetadata.labels")
    return {**stated, _NAME: program, _INSTANCE: name_of(obj)}


def _placement(spec: Json, avoided: list[str]) -> Json:
    placement = placement_in(spec)
    if at(spec, "affinity.antiAffinityEnabled") and at(spec, "affinity.podAntiAffinity") is None:
        selector = {"matchExpressions": [{"key": _INSTANCE, "operator": "In", "values": avoided}]}
        return apart(placement, {"labelSelector": selector, "topologyKey": HOSTNAME})
    return placement


def _first_job(obj: Json) -> Marks:
    """The pods of the operator's Jobs have no label of the database, but the Jobs' names tell."""
    if _content(obj) == "Physical":
        return {"job-name": f"{name_of(obj)}-0-pb-init"}
    if at(obj, "spec.galera.enabled"):
        return {"job-name": f"{name_of(obj)}-init"}
    return {"job-name": f"{name_of(obj)}-restore"} if _content(obj) else {}


def _restore_job(obj: Json) -> str | None:
    return f"{name_of(obj)}-restore" if _content(obj) == "Logical" else None


def _rolls(spec: Json) -> bool:
    held_back = at(spec, "updateStrategy.rollingUpdate.partition")
    return at(spec, "updateStrategy.type") not in ("OnDelete", "Never") and not held_back


def _triggers(spec: Json) -> Json:
    variables = {each["name"]: each.get("value") or "" for each in sections(spec, "env")}
    keys = ("image", "args", "myCnf", "priorityClassName")
    return {"env": variables, **{key: spec.get(key) or None for key in keys}}


def _objects(obj: Json) -> dict[str, int]:
    spec = section(obj, "spec")
    services = ["service"]
    if any(at(spec, f"{each}.enabled") for each in _TOPOLOGIES):
        services += ["primaryService", "secondaryService"]
    types = [at(spec, f"{each}.type") for each in services]
    return {
        **services_of([*types, None]),  # and a headless one
        "configmaps": 2 if spec.get("myCnf") and not spec.get("myCnfConfigMapKeyRef") else 1,
        "statefulsets.apps": 1,
    }


def _children(obj: Json) -> list[Json]:
    """The operator makes these only after it has called the server ready."""
    if not at(obj, "spec.database"):
        return []
    suffixes = {"Database": "database"}
    suffixes |= {"User": "user", "Grant": "user-all"} if at(obj, "spec.username") else {}
    return [
        {
            "apiVersion": obj["apiVersion"],
            "kind": kind,
            "metadata": {"name": f"{name_of(obj)}-{suffix}"},
        }
        for kind, suffix in suffixes.items()
    ]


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
    if at(obj, "spec.bootstrapFrom.pointInTimeRecoveryRef"):
        return "BinlogsReplayed"  # It is also true if there were none to replay.
    # Files are restored before the server starts, so Ready cannot come too soon for those.
    return "BackupRestored" if _content(obj) == "Logical" else None


def _content(obj: Json) -> str | None:
    """What sort of backup `bootstrapFrom` names."""
    if not (source := at(obj, "spec.bootstrapFrom")):
        return None
    files = at(source, "volumeSnapshotRef") or at(source, "pointInTimeRecoveryRef")
    implied = "Physical" if files or at(source, "backupRef.kind") == "PhysicalBackup" else "Logical"
    return str(at(source, "backupContentType") or implied)


def _in_maintenance(obj: Json) -> Reading | None:
    """By itself the mode keeps no client out."""
    effects = {"cordon": "is cordoned", "readOnly": "is read-only"}
    found = [words for key, words in effects.items() if at(obj, f"spec.maintenance.{key}")]
    if found and at(obj, "spec.maintenance.enabled"):
        return stopped(f"it {found[0]} for maintenance")
    return None


def _unreplaced(obj: Json) -> Reading | None:
    """Ready stays true until the first pod has been replaced, which may be left to a person."""
    found = condition_in(obj, "Updated")
    if found.get("status") == "False" and _rolls(at(obj, "spec", {})):
        return Reading(Health.PROGRESSING, "not all its pods are up to date", True, words_of(found))
    return None


def _job(obj: Json) -> Reading:
    """A schedule is done once its operator has taken it, whenever its first run may be."""
    found = condition_in(obj, "Complete")
    if at(obj, "spec.schedule") and found and found.get("reason") != "Failed":
        return Reading(Health.READY, "it is scheduled")
    return _COMPLETE(obj)


_SUSPENDED = Halted("it is suspended", "spec.suspend")
_NO_REPLICAS = Stopped("it is scaled to zero", "spec.replicas", ["0"])
_HEALTH = ready_unless(
    _NO_REPLICAS,
    _SUSPENDED,
    _in_maintenance,
    retried("Ready", "False", _ERRORS),
    Needs("Ready", updating=["Updating", "ScalingOut", "ResizingStorage", "WaitStorageResize"]),
    _unrestored,
    _unreplaced,
    message="its Ready condition is true",
)
_READY = (retried("Ready", "False", ["Failed"]), Needs("Ready"))
_SQL = ready_unless(*_READY, message="its Ready condition is true")
_MAXSCALE = ready_unless(
    _NO_REPLICAS, _SUSPENDED, _in_maintenance, *_READY, message="its Ready condition is true"
)
_COMPLETE = ready_unless(
    # Complete is true for a Job that has failed, too.
    Sign("Complete", "it has failed", Health.FAILED, reasons=["JobFailed", "SnapshotFailed"]),
    retried("Complete", "False", ["Failed"]),
    Needs("Complete"),
    message="it is complete",
)

PROFILES = {
    (_GROUP, kind): profile
    for kind, profile in {
        "MariaDB": operated(
            _HEALTH,
            _servers,
            claims_named("storage-{}", "galera-{}"),
            deleted_by_policy("spec.storage.pvcRetentionPolicy"),
            objects=_objects,
            children=_children,
            restore_job=_restore_job,
        ),
        "MaxScale": operated(_MAXSCALE, _proxies),
        **dict.fromkeys(("User", "Grant", "Database"), Profile(_SQL)),
        **dict.fromkeys(("Restore", "SqlJob", "Backup", "PhysicalBackup"), Profile(_job)),
    }.items()
}
