"""Percona's operators for XtraDB Cluster and for MongoDB, which describe their pods alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial.gate.profiles.checks import Enough, Halted, Word, ready_unless
from seatrial.gate.profiles.fields import at, count, listed, number, section, sections
from seatrial.gate.profiles.placement import (
    HOSTNAME,
    SPREAD,
    apart,
    omitted_in,
    ordinal_labels,
    placement_in,
    term,
)
from seatrial.gate.profiles.profile import DeletesClaims, Profile
from seatrial.gate.profiles.sketch import (
    Containers,
    Sidecar,
    Sketch,
    claims_in,
    claims_labelled,
    claims_named,
    containers_in,
    enabled,
    operated,
    sized,
)
from seatrial.kube.objects import name_of
from seatrial.model.base import Json

_APP = "app.kubernetes.io"
_XTRADB, _MONGODB = "percona-xtradb-cluster", "percona-server-mongodb"
_PMM = Sidecar("pmm-client", "pmm")
_LOGS = (Sidecar("logs", "logcollector"), Sidecar("logrotate", "logcollector"))
_BACKUP = Sidecar("backup-agent", "backup")
# The operators take any other key for the host's name.
_TOPOLOGIES = [
    f"{prefix}.kubernetes.io/{level}"
    for prefix in ("topology", "failure-domain.beta")
    for level in ("zone", "region")
]
_SPREAD_DEFAULTS = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "ScheduleAnyway"}
_MEMBERS = {"arbiter": "arbiter", "nonvoting": "nonVoting", "hidden": "hidden"}
"""A replica set's further members: their field, and their component label."""


def _labels(obj: Json, product: str, **more: str) -> Json:
    own = {"name": product, "part-of": product, "managed-by": f"{product}-operator"}
    return {f"{_APP}/{k}": v for k, v in {**own, "instance": name_of(obj), **more}.items()}


def _component(name: str, part: Json, own: Json, added: Containers) -> Sketch:
    advanced, key = at(part, "affinity.advanced"), at(part, "affinity.antiAffinityTopologyKey")
    constraints = [
        _SPREAD_DEFAULTS | ({} if "matchLabelKeys" in each else term(own)) | each
        for each in sections(part, SPREAD)
    ]
    placement = placement_in(part, affinity=advanced, topologySpreadConstraints=constraints)
    if advanced is None and key != "none":
        placement = apart(placement, term(own, key if key in _TOPOLOGIES else HOSTNAME))
    data = section(part, "volumeSpec.persistentVolumeClaim")
    return Sketch(
        name,
        count(part, "size"),
        {**section(part, "labels"), **own},
        {"main": sized(part), **containers_in(part, "sidecars"), **added},
        placement,
        [*([data] if data else []), *claims_in(part, "sidecarPVCs")],
        unknown_labels=ordinal_labels(own[f"{_APP}/instance"]),
        omitted=omitted_in(part),
    )


def _xtradb(obj: Json, _: Sequence[Json]) -> Iterator[Sketch]:
    spec = section(obj, "spec")
    server = sized(spec, "pxc.resources")
    # Both fall back on the server's size, in a proxy's pod too.
    pmm = {
        name: each if each["resources"] else server for name, each in enabled(spec, _PMM).items()
    }
    stated = at(spec, "initContainer.resources") is not None
    init = {"pxc-init": sized(spec, "initContainer.resources") if stated else server}
    monitors = {"haproxy": ["pxc-monit"], "proxysql": ["pxc-monit", "proxysql-monit"]}
    if at(spec, "proxysql.scheduler.enabled"):
        monitors["proxysql"].pop()
    added = {"pxc": enabled(spec, *_LOGS)} | {
        proxy: dict.fromkeys(names, sized(spec, f"{proxy}.sidecarResources"))
        for proxy, names in monitors.items()
        if at(spec, f"{proxy}.enabled")
    }
    for name, containers in added.items():
        own = _labels(obj, _XTRADB, component=name)
        sketch = _component(name, section(spec, name), own, containers | pmm)
        yield replace(sketch, init=init, claims=[] if name == "haproxy" else sketch.claims)


def _mongodb(obj: Json, _: Sequence[Json]) -> Iterator[Sketch]:
    spec = section(obj, "spec")
    sets = [
        (each.get("name") or f"rs{index}", "mongod", each)
        for index, each in enumerate(sections(spec, "replsets"))
    ]
    if at(spec, "sharding.enabled"):
        sets.append(("cfg", "cfg", {**section(spec, "sharding.configsvrReplSet"), "arbiter": {}}))
    agents = enabled(spec, _BACKUP, _PMM, *_LOGS)
    for name, component, part in sets:
        own = _labels(obj, _MONGODB, replset=name, component=component)
        yield _component(name, part, own, agents)
        for field, role in _MEMBERS.items():
            if (members := section(part, field)).get("enabled"):
                has_data = field != "arbiter"
                inherited = {"volumeSpec": part.get("volumeSpec")} if has_data else {}
                labels = {**own, f"{_APP}/component": role}
                added = agents if has_data else {}
                yield _component(f"{name}-{field}", inherited | members, labels, added)
    if at(spec, "sharding.enabled"):
        own = _labels(obj, _MONGODB, component="mongos")
        yield _component("mongos", section(spec, "sharding.mongos"), own, enabled(spec, _PMM))


_HEALTH = ready_unless(
    Halted("it is paused", "spec.pause"),
    Word("state", ready=["ready"], retried=["error"], detail="message"),
    Enough("ready", lambda obj: number(obj, "status.size"), "pods ready"),
    message="its operator says that it is ready",
)


def _deleted_by(*finalizers: str) -> DeletesClaims:
    """Older releases spell the finalizers without Percona's domain."""

    def why(obj: Json, _: Sequence[Json]) -> str | None:
        stated = [
            str(each).removeprefix("percona.com/") for each in listed(obj, "metadata.finalizers")
        ]
        found = [each for each in finalizers if each in stated]
        return f"its metadata.finalizers has {' and '.join(found)}" if found else None

    return why


def _task(done: str, failed: list[str], detail: str) -> Profile:
    return Profile(ready_unless(Word("state", [done], failed, detail=detail), message="it is done"))


PROFILES = {
    ("pxc.percona.com", "PerconaXtraDBCluster"): operated(
        _HEALTH,
        _xtradb,
        claims_named("datadir-{}-pxc", "proxydata-{}-proxysql"),
        _deleted_by("delete-pxc-pvc", "delete-proxysql-pvc"),
    ),
    ("pxc.percona.com", "PerconaXtraDBClusterBackup"): _task("Succeeded", ["Failed"], "error"),
    ("pxc.percona.com", "PerconaXtraDBClusterRestore"): _task("Succeeded", ["Failed"], "comments"),
    ("psmdb.percona.com", "PerconaServerMongoDB"): operated(
        _HEALTH,
        _mongodb,
        claims_labelled(f"{_APP}/instance", {f"{_APP}/name": _MONGODB}),
        _deleted_by("delete-psmdb-pvc"),
    ),
    **{
        ("psmdb.percona.com", kind): _task("ready", ["error", "rejected"], "error")
        for kind in ("PerconaServerMongoDBBackup", "PerconaServerMongoDBRestore")
    },
}
