"""The profiles for mariadb-operator.

They predict the pods and claims of a MariaDB or a MaxScale, so that capacity can be reserved for
them, and judge the health of those and of the operator's other kinds.
"""

from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import (
    NotReadyCondition,
    Paused,
    RequiredCondition,
    Stopped,
    condition_in,
    condition_message,
    ready_unless,
    retried,
    stopped,
)
from seatrial.gate.profiles.fields import at, count, section, sections
from seatrial.gate.profiles.placement import (
    HOSTNAME,
    ordinal_labels,
    placement_in,
    with_anti_affinity,
)
from seatrial.gate.profiles.pod_shapes import (
    PodShape,
    Sidecar,
    claim,
    claims_named,
    containers_in,
    deleted_by_policy,
    enabled,
    operator_profile,
    services_of,
    sized,
)
from seatrial.gate.profiles.profile import MatchLabels, Profile, Reading, Rollout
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


def _servers(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """The pods of a MariaDB."""
    spec = section(obj, "spec")
    yield PodShape(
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


def _proxies(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """The pods of a MaxScale."""
    spec = section(obj, "spec")
    config = section(spec, "config.volumeClaimTemplate")
    yield PodShape(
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
        return with_anti_affinity(placement, {"labelSelector": selector, "topologyKey": HOSTNAME})
    return placement


def _first_job(obj: Json) -> MatchLabels:
    """The labels of the first Job's pods.

    They have no label of the database, only the Job's name.
    """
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
    """The objects other than pods and claims that a MariaDB adds to a quota's counts."""
    spec = section(obj, "spec")
    services = ["service"]
    if any(at(spec, f"{each}.enabled") for each in _TOPOLOGIES):
        services += ["primaryService", "secondaryService"]
    types = [at(spec, f"{each}.type") for each in services]
    return {
        **services_of([*types, None]),  # The last one is the headless Service.
        "configmaps": 2 if spec.get("myCnf") and not spec.get("myCnfConfigMapKeyRef") else 1,
        "statefulsets.apps": 1,
    }


def _children(obj: Json) -> list[Json]:
    """The objects that the operator creates only after it has reported the server as ready."""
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
    """Wait for `bootstrapFrom`.

    The operator reports the empty server as ready before it restores.
    """
    awaited = _end_of_restore(obj)
    if awaited is None or (found := condition_in(obj, awaited)).get("status") == "True":
        return None
    message = f"its bootstrapFrom restore has not ended, as {awaited} is not true"
    return Reading(Health.PROGRESSING, message, updating=False, quote=condition_message(found))


def _end_of_restore(obj: Json) -> str | None:
    """The condition that becomes true, and stays so, once `bootstrapFrom` has been restored."""
    if at(obj, "spec.bootstrapFrom.pointInTimeRecoveryRef"):
        return "BinlogsReplayed"  # It is also true if there were none to replay.
    # A physical backup is restored before the server starts, so Ready is never early for one.
    return "BackupRestored" if _content(obj) == "Logical" else None


def _content(obj: Json) -> str | None:
    """What sort of backup `bootstrapFrom` names."""
    if not (source := at(obj, "spec.bootstrapFrom")):
        return None
    files = at(source, "volumeSnapshotRef") or at(source, "pointInTimeRecoveryRef")
    implied = "Physical" if files or at(source, "backupRef.kind") == "PhysicalBackup" else "Logical"
    return str(at(source, "backupContentType") or implied)


def _in_maintenance(obj: Json) -> Reading | None:
    """Maintenance mode counts as stopped only if the server is also cordoned or read-only."""
    effects = {"cordon": "is cordoned", "readOnly": "is read-only"}
    found = [words for key, words in effects.items() if at(obj, f"spec.maintenance.{key}")]
    if found and at(obj, "spec.maintenance.enabled"):
        return stopped(f"it {found[0]} for maintenance")
    return None


def _unreplaced(obj: Json) -> Reading | None:
    """Check the Updated condition, since Ready stays true until the first pod is replaced.

    An update strategy that leaves the replacement to a person is not waited for.
    """
    found = condition_in(obj, "Updated")
    if found.get("status") == "False" and _rolls(at(obj, "spec", {})):
        return Reading(
            Health.PROGRESSING, "not all its pods are up to date", True, condition_message(found)
        )
    return None


def _job(obj: Json) -> Reading:
    """The health of a task. One with a schedule is ready once the operator has accepted it."""
    found = condition_in(obj, "Complete")
    if at(obj, "spec.schedule") and found and found.get("reason") != "Failed":
        return Reading(Health.READY, "it is scheduled")
    return _COMPLETE(obj)


_SUSPENDED = Paused("it is suspended", "spec.suspend")
_NO_REPLICAS = Stopped("it is scaled to zero", "spec.replicas", ["0"])
_HEALTH = ready_unless(
    _NO_REPLICAS,
    _SUSPENDED,
    _in_maintenance,
    retried("Ready", "False", _ERRORS),
    RequiredCondition(
        "Ready", updating=["Updating", "ScalingOut", "ResizingStorage", "WaitStorageResize"]
    ),
    _unrestored,
    _unreplaced,
    message="its Ready condition is true",
)
_READY = (retried("Ready", "False", ["Failed"]), RequiredCondition("Ready"))
_SQL = ready_unless(*_READY, message="its Ready condition is true")
_MAXSCALE = ready_unless(
    _NO_REPLICAS, _SUSPENDED, _in_maintenance, *_READY, message="its Ready condition is true"
)
_COMPLETE = ready_unless(
    # Complete is true for a Job that has failed, too.
    NotReadyCondition(
        "Complete", "it has failed", Health.FAILED, reasons=["JobFailed", "SnapshotFailed"]
    ),
    retried("Complete", "False", ["Failed"]),
    RequiredCondition("Complete"),
    message="it is complete",
)

PROFILES = {
    (_GROUP, kind): profile
    for kind, profile in {
        "MariaDB": operator_profile(
            _HEALTH,
            _servers,
            claims_named("storage-{}", "galera-{}"),
            deleted_by_policy("spec.storage.pvcRetentionPolicy"),
            objects=_objects,
            children=_children,
            restore_job=_restore_job,
        ),
        "MaxScale": operator_profile(_MAXSCALE, _proxies),
        **dict.fromkeys(("User", "Grant", "Database"), Profile(_SQL)),
        **dict.fromkeys(("Restore", "SqlJob", "Backup", "PhysicalBackup"), Profile(_job)),
    }.items()
}
