"""The profiles for Percona's operators for XtraDB Cluster and for MongoDB.

They predict a cluster's pods and claims, so that capacity can be reserved for them, and judge its
health. Both operators describe their pods in the same way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial.gate.profiles.checks import MinimumCount, StatusField, Stopped, ready_unless, stopped
from seatrial.gate.profiles.fields import at, count, listed, number, section, sections
from seatrial.gate.profiles.placement import (
    HOSTNAME,
    SPREAD,
    ZONE,
    omitted_in,
    ordinal_labels,
    placement_in,
    term,
    with_anti_affinity,
)
from seatrial.gate.profiles.pod_shapes import (
    Containers,
    PodShape,
    Sidecar,
    claims_in,
    claims_labelled,
    containers_in,
    enabled,
    operator_profile,
    services_of,
    sized,
)
from seatrial.gate.profiles.profile import (
    NAME_PREFIX,
    DeletesClaims,
    MatchLabels,
    Profile,
    Reading,
    Rollout,
)
from seatrial.kube.objects import name_of
from seatrial.model.base import Json

_APP = "app.kubernetes.io"
_XTRADB, _MONGODB = "percona-xtradb-cluster", "percona-server-mongodb"
_PMM = Sidecar("pmm-client", "pmm")
_LOGS = (Sidecar("logs", "logcollector"), Sidecar("logrotate", "logcollector"))
_BACKUP = Sidecar("backup-agent", "backup")
_XTRADB_INIT = {"resources": {"limits": {"cpu": "50m", "memory": "50M"}}}
_TOPOLOGIES = ["none", ZONE, "topology.kubernetes.io/region"]
"""The values of antiAffinityTopologyKey that the operator accepts. Others mean the hostname."""
_XTRADB_TOPOLOGIES = [
    *_TOPOLOGIES,
    *(f"failure-domain.beta.kubernetes.io/{level}" for level in ("zone", "region")),
]
_MEMBERS = {"arbiter": "arbiter", "nonvoting": "nonVoting", "hidden": "hidden"}
"""The other member types of a replica set: each one's field in the spec, and its component label.
"""


def _labels(obj: Json, product: str, **more: str) -> Json:
    own = {"name": product, "part-of": product, "managed-by": f"{product}-operator"}
    return {f"{_APP}/{k}": v for k, v in {**own, "instance": name_of(obj), **more}.items()}


def _spread(part: Json, peers: Json) -> list[Json]:
    """The spread constraints. The operator adds a selector to any that has none."""
    return [
        each if "matchLabelKeys" in each else term(peers) | each for each in sections(part, SPREAD)
    ]


def _placement(part: Json, peers: Json, topologies: Sequence[str]) -> Json:
    advanced, key = at(part, "affinity.advanced"), at(part, "affinity.antiAffinityTopologyKey")
    placement = placement_in(part, affinity=advanced, **{SPREAD: _spread(part, peers)})
    if advanced is not None or key == "none":
        return placement
    return with_anti_affinity(placement, term(peers, key if key in topologies else HOSTNAME))


def _component(name: str, part: Json, own: Json, added: Containers, placement: Json) -> PodShape:
    """The pods of one `part` of the spec, with the operator's `own` labels and `added` sidecars."""
    data = section(part, "volumeSpec.persistentVolumeClaim")
    return PodShape(
        name,
        count(part, "size"),
        {**section(part, "labels"), **own},
        {"main": sized(part), **containers_in(part, "sidecars"), **added},
        placement,
        [*([data] if data else []), *claims_in(part, "sidecarPVCs")],
        unknown_labels=ordinal_labels(own[f"{_APP}/instance"]),
        omitted=omitted_in(part),
    )


def _rollout(obj: Json, part: Json, *triggers: object) -> Rollout | None:
    if at(obj, "spec.updateStrategy") == "OnDelete":
        return None
    return Rollout([part.get("priorityClassName") or "", *triggers])


def _objects(stateful_sets: int, services: Sequence[object]) -> dict[str, int]:
    """`services` has each Service's type. Secrets are not counted, since they outlive a cluster."""
    return {"statefulsets.apps": stateful_sets, **services_of(services)}


def _xtradb(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """The pods of an XtraDB cluster: its servers, its proxies and its binlog collector."""
    spec = section(obj, "spec")
    stated = at(spec, "initContainer.resources") is not None
    init = {"pxc-init": sized(spec, "initContainer.resources") if stated else _XTRADB_INIT}
    monitors = {"haproxy": ["pxc-monit"], "proxysql": ["pxc-monit", "proxysql-monit"]}
    if at(spec, "proxysql.scheduler.enabled"):
        monitors["proxysql"].pop()
    added = {"pxc": enabled(spec, *_LOGS)} | {
        proxy: dict.fromkeys(names, sized(spec, f"{proxy}.sidecarResources"))
        for proxy, names in monitors.items()
        if at(spec, f"{proxy}.enabled")
    }
    for name, containers in added.items():
        own, part = _labels(obj, _XTRADB, component=name), section(spec, name)
        part = part | {"volumeSpec": None} if name == "haproxy" else part
        placement = _placement(part, own, _XTRADB_TOPOLOGIES)
        shape = _component(name, part, own, containers | enabled(spec, _PMM), placement)
        rollout = _rollout(obj, part, part.get("image"), part.get("configuration") or "")
        yield replace(shape, init=init, rollout=rollout)
    if at(spec, "backup.pitr.enabled"):
        yield replace(_binlog_collector(obj), init=init)


def _binlog_collector(obj: Json) -> PodShape:
    """The point-in-time recovery pod. Its labels and placement come from the backup storage."""
    backup = section(obj, "spec.backup")
    storage = at(backup, ("storages", at(backup, "pitr.storageName", "")), {})
    labels = _labels(obj, _XTRADB, component="pitr") | section(storage, "labels")
    return PodShape(
        "pitr",
        1,
        labels,
        {"pitr": sized(backup, "pitr.resources")},
        placement_in(storage, **{SPREAD: _spread(storage, labels)}),
        rollout=Rollout(backup.get("image"), spare=1),
    )


def _xtradb_claims(obj: Json) -> list[MatchLabels]:
    templates = [("datadir", "pxc"), ("proxydata", "proxysql")]
    templates += [
        (at(each, "metadata.name"), part)
        for part in ("pxc", "haproxy", "proxysql")
        for each in listed(obj, f"spec.{part}.sidecarPVCs")
    ]
    return [{NAME_PREFIX: f"{template}-{name_of(obj)}-{part}"} for template, part in templates]


def _xtradb_objects(obj: Json) -> dict[str, int]:
    spec = section(obj, "spec")
    services: list[object] = ["ClusterIP", "ClusterIP"]
    if at(spec, "pxc.expose.enabled"):
        services += [at(spec, "pxc.expose.type")] * count(spec, "pxc.size")
    if has_haproxy := bool(at(spec, "haproxy.enabled")):
        services.append(at(spec, "haproxy.exposePrimary.type"))
        replicas = at(spec, "haproxy.exposeReplicas", {"enabled": True})
        services += [replicas.get("type")] if replicas.get("enabled") else []
    if has_proxysql := bool(at(spec, "proxysql.enabled")):
        services += [at(spec, "proxysql.expose.type"), "ClusterIP"]
    return _objects(1 + has_haproxy + has_proxysql, services)


def _mongodb_component(obj: Json, name: str, part: Json, own: Json, added: Containers) -> PodShape:
    """One group of MongoDB pods. Unlike XtraDB's, its rules also select by the user's labels."""
    part = part | {"schedulerName": at(obj, "spec.schedulerName")}
    placement = _placement(part, section(part, "labels") | own, _TOPOLOGIES)
    shape = _component(name, part, own, added, placement)
    return replace(shape, rollout=_rollout(obj, part, at(obj, "spec.image")))


def _mongodb(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """The pods of a MongoDB cluster: each replica set's, and any config servers and routers."""
    spec = section(obj, "spec")
    agents = enabled(spec, _BACKUP, _PMM, *_LOGS)
    for index, part in enumerate(sections(spec, "replsets")):
        name = part.get("name") or f"rs{index}"
        own = _labels(obj, _MONGODB, replset=name, component="mongod")
        yield _mongodb_component(obj, name, part, own, agents)
        for field, role in _MEMBERS.items():
            if (members := section(part, field)).get("enabled"):
                has_data = field != "arbiter"
                members = ({"volumeSpec": part.get("volumeSpec")} if has_data else {}) | members
                labels, added = {**own, f"{_APP}/component": role}, agents if has_data else {}
                yield _mongodb_component(obj, f"{name}-{field}", members, labels, added)
        if at(spec, "search.enabled"):
            yield _search(obj, name, section(spec, "search") | section(part, "search"))
    if at(spec, "sharding.enabled"):
        own = _labels(obj, _MONGODB, replset="cfg", component="cfg")
        yield _mongodb_component(
            obj, "cfg", section(spec, "sharding.configsvrReplSet"), own, agents
        )
        own = _labels(obj, _MONGODB, component="mongos")
        # The routers share these claims, so none is made per pod.
        routers = section(spec, "sharding.mongos") | {"sidecarPVCs": None}
        yield _mongodb_component(obj, "mongos", routers, own, enabled(spec, _PMM))


def _search(obj: Json, replica_set: str, part: Json) -> PodShape:
    """The search pods. They have no default anti-affinity, and roll under any update strategy."""
    own = _labels(obj, _MONGODB, replset=replica_set, component="search")
    affinity = {"antiAffinityTopologyKey": "none", **section(part, "affinity")}
    part = {"size": 1, **part, "affinity": affinity, "volumeSpec": part.get("storage")}
    part |= {"schedulerName": at(obj, "spec.schedulerName")}
    peers = section(part, "labels") | own
    placement = _placement(part, peers, [affinity["antiAffinityTopologyKey"]])
    shape = _component(f"{replica_set}-search", part, own, {}, placement)
    return replace(shape, rollout=Rollout(part.get("image")))


def _mongodb_objects(obj: Json) -> dict[str, int]:
    spec = section(obj, "spec")
    is_sharded = at(spec, "sharding.enabled")
    config = [section(spec, "sharding.configsvrReplSet")] if is_sharded else []
    services: list[object] = []
    for each in (*sections(spec, "replsets"), *config):
        exposed = count(each, "size") if at(each, "expose.enabled") else 0
        services += ["ClusterIP", *[_service_type(each)] * exposed]
    if is_sharded:
        routers = section(spec, "sharding.mongos")
        exposed = count(routers, "size") if at(routers, "expose.servicePerPod") else 1
        services += [_service_type(routers)] * exposed
    return _objects(len(list(_mongodb(obj, []))), services)


def _service_type(part: Json) -> object:
    return at(part, "expose.exposeType") or at(part, "expose.type")


_STATE = StatusField("state", ready=["ready"], retried=["error"], detail="message")
_PAUSED = Stopped("its spec.pause is true", "spec.pause")
_REPORTED = ready_unless(
    _STATE,
    MinimumCount("ready", lambda obj: number(obj, "status.size"), "pods ready"),
    message="its operator says that it is ready",
)


def _health(obj: Json) -> Reading:
    if paused := _PAUSED(obj):
        return paused
    servers = [at(obj, "spec.pxc")] if at(obj, "spec.pxc") else listed(obj, "spec.replsets")
    if servers and all(at(each, "size") == 0 for each in servers):
        return stopped("it is scaled to zero")
    # A failed reconcile does not update observedGeneration, so check for an error before staleness.
    state = _STATE(obj)
    return state if state and state.retried else _REPORTED(obj)


def _deleted_by(*finalizers: str) -> DeletesClaims:
    """Check for finalizers that delete the claims.

    Older releases omit the `percona.com/` prefix.
    """

    def why(obj: Json, _: Sequence[Json]) -> str | None:
        stated = [
            str(each).removeprefix("percona.com/") for each in listed(obj, "metadata.finalizers")
        ]
        found = [each for each in finalizers if each in stated]
        return f"its metadata.finalizers has {' and '.join(found)}" if found else None

    return why


def _task(done: str, failed: list[str], detail: str) -> Profile:
    return Profile(
        ready_unless(StatusField("state", [done], failed, detail=detail), message="it is done")
    )


PROFILES = {
    ("pxc.percona.com", "PerconaXtraDBCluster"): operator_profile(
        _health,
        _xtradb,
        _xtradb_claims,
        _deleted_by("delete-pxc-pvc", "delete-proxysql-pvc"),
        objects=_xtradb_objects,
    ),
    ("pxc.percona.com", "PerconaXtraDBClusterBackup"): _task("Succeeded", ["Failed"], "error"),
    ("pxc.percona.com", "PerconaXtraDBClusterRestore"): _task("Succeeded", ["Failed"], "comments"),
    ("psmdb.percona.com", "PerconaServerMongoDB"): operator_profile(
        _health,
        _mongodb,
        claims_labelled(f"{_APP}/instance", {f"{_APP}/name": _MONGODB}),
        _deleted_by("delete-psmdb-pvc"),
        objects=_mongodb_objects,
    ),
    **{
        ("psmdb.percona.com", kind): _task("ready", ["error", "rejected"], "error")
        for kind in ("PerconaServerMongoDBBackup", "PerconaServerMongoDBRestore")
    },
}
