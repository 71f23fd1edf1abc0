"""The profile for the Couchbase operator's CouchbaseCluster.

It predicts the cluster's pods and claims, so that capacity can be reserved for them, and judges the
cluster's health.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from seatrial.gate.profiles.checks import (
    MinimumCount,
    NotReadyCondition,
    Paused,
    RequiredCondition,
    Stopped,
    condition_in,
    ready_unless,
    retried,
    sum_of,
)
from seatrial.gate.profiles.fields import annotation, at, count, merged, section, sections
from seatrial.gate.profiles.placement import (
    ZONE,
    names_from,
    omitted_in,
    on_nodes_with,
    placement_in,
    spread,
    term,
    with_anti_affinity,
)
from seatrial.gate.profiles.pod_shapes import (
    Containers,
    PodShape,
    Sidecar,
    always_deleted,
    claim_from,
    claims_labelled,
    containers_in,
    enabled,
    operator_profile,
    services_of,
    sized,
)
from seatrial.gate.profiles.profile import Reading, Rollout
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.gate import Health
from seatrial.model.quantity import format_quantity, parse_quantity

_CLUSTER = "couchbase_cluster"
_LOCAL = annotation("storage.couchbase.com/local")
_LOGGING = Sidecar("logging", "logging.server", "sidecar.resources")
_AUDIT = Sidecar("audit-cleanup", "logging.audit.garbageCollection.sidecar")
_METRICS = Sidecar("metrics", "monitoring.prometheus")
_INIT = {"couchbase-server-init": {"resources": {"limits": {"cpu": "500m", "memory": "128Mi"}}}}
_SCALING = ("ScalingUp", "ScalingDown")
_QUOTAS = {
    "data": "256Mi",
    "index": "256Mi",
    "search": "256Mi",
    "eventing": "256Mi",
    "analytics": "1Gi",
}


def _servers(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """One group of pods for each server class."""
    spec = section(obj, "spec")
    gateway = {"couchbase_cloud_native_gateway": "enabled"} if _has_gateway(spec) else {}
    for server in sections(spec, "servers"):
        own = {_CLUSTER: name_of(obj), "couchbase_node_conf": server["name"]}
        services = {f"couchbase_service_{each}": "enabled" for each in at(server, "services", [])}
        placement = _placement(obj, server)
        # The operator spreads a server class over all its zones, even those that have no nodes.
        if zones := server.get("serverGroups") or spec.get("serverGroups"):
            placement = on_nodes_with(placement, ZONE, zones)
            placement = spread(placement, {**term(own, ZONE), "minDomains": len(set(zones))})
        yield PodShape(
            server["name"],
            count(server, "size"),
            {**section(server, "pod.metadata.labels"), "app": "couchbase", **own, **services},
            {
                "couchbase-server": merged(_allocated(spec, server), sized(server)),
                **_sidecars(spec),
            },
            placement,
            _claims(spec, server),
            containers_in(server, "pod.spec.initContainers") | (_INIT if _persists(server) else {}),
            resources=section(server, "pod.spec.resources"),
            other_labels={"couchbase_server": "true", **gateway},
            unknown_labels={"couchbase_node": names_from(name_of(obj))},
            omitted=omitted_in(section(server, "pod.spec") | _host_network(spec)),
            rollout=_rollout(obj, server),
        )


def _placement(obj: Json, server: Json) -> Json:
    """The server class's scheduling rules, without the zones of `serverGroups`."""
    placement = placement_in(section(server, "pod.spec"))
    if at(obj, "spec.antiAffinity"):
        return with_anti_affinity(placement, term({_CLUSTER: name_of(obj)}))
    return placement


def _sidecars(spec: Json) -> Containers:
    audits = at(spec, "logging.server.enabled") and at(spec, "logging.audit.enabled")
    sidecars = enabled(spec, _LOGGING, _METRICS, *([_AUDIT] if audits else []))
    return sidecars | ({"cloud-native-gateway": sized({})} if _has_gateway(spec) else {})


def _has_gateway(spec: Json) -> bool:
    return at(spec, "networking.cloudNativeGateway") is not None


def _persists(server: Json) -> bool:
    return bool(at(server, "volumeMounts.default"))


def _host_network(spec: Json) -> Json:
    switches = ("improvedHostNetwork", "initPodsWithNodeHostname")
    return {"hostNetwork": True} if all(at(spec, f"networking.{s}") for s in switches) else {}


def _rollout(obj: Json, server: Json) -> Rollout:
    """What replaces the pods. A change of zones does not count, since it moves only some pods."""
    spec = section(obj, "spec")
    # Ignore the image if some pods keep the old one on purpose, or the operator's setting chooses
    # it.
    fixed = at(spec, "upgrade.previousVersionPodCount") or spec.get("envImagePrecedence")
    image = None if fixed else server.get("image") or spec.get("image")
    claims = [] if spec.get("enableOnlineVolumeExpansion") else _claims(spec, server)
    triggers = {
        "image": image,
        "env": {each["name"]: each.get("value") or "" for each in sections(server, "env")},
        "placement": _placement(obj, server),
        # Operator 2.10 has no metrics sidecar.
        "sidecars": sorted(_sidecars(spec).keys() - {_METRICS.name}),
        "claims": [int(parse_quantity(at(it, "resources.requests.storage", 0))) for it in claims],
    }
    return Rollout(triggers, _spare(spec, server), by_placement=False)


def _spare(spec: Json, server: Json) -> int:
    """How many extra servers an upgrade adds. They take over the data before the old ones leave."""
    size, settings = count(server, "size"), at(spec, "upgrade", spec)
    if settings.get("upgradeProcess") in ("InPlaceUpgrade", "DeltaRecovery") and _persists(server):
        return 0
    if settings.get("upgradeStrategy") == "ImmediateUpgrade":
        return size
    rolling = at(spec, "upgrade.rollingUpgrade", section(spec, "rollingUpgrade"))
    limits = [limit] if (limit := count(rolling, "maxUpgradable")) else []
    if percent := rolling.get("maxUpgradablePercent"):
        total = sum(count(each, "size") for each in sections(spec, "servers"))
        limits.append(max(1, total * int(percent.rstrip("%")) // 100))
    return min(size, min(limits, default=1))


def _allocated(spec: Json, server: Json) -> Json:
    """The resources that autoResourceAllocation gives a server that sets none itself."""
    auto = section(spec, "autoResourceAllocation")
    if not auto.get("enabled"):
        return {}
    quotas = (
        at(spec, f"cluster.{each}ServiceMemoryQuota", _QUOTAS.get(each, 0))
        for each in at(server, "services", [])
    )
    memory = sum(map(parse_quantity, quotas), Fraction())
    share = memory * count(auto, "overheadPercent", 25) // 100
    memory += parse_quantity(at(auto, "overheadMemory", share))
    requests = {"cpu": at(auto, "cpuRequests", "2"), "memory": format_quantity(memory)}
    return {"resources": {"requests": requests, "limits": {"cpu": at(auto, "cpuLimits", "4")}}}


def _claims(spec: Json, server: Json) -> list[Json]:
    """The claims of one pod of the server class."""
    mounts = section(server, "volumeMounts")
    templates = {at(each, "metadata.name"): each for each in sections(spec, "volumeClaimTemplates")}
    names = [mounts.get(each) for each in ("default", "data", "index", "logs")]
    names = [each for each in (*names, *at(mounts, "analytics", [])) if each]
    if not templates.keys() >= set(names):
        raise ValueError("volumeMounts names a template that volumeClaimTemplates does not have")
    # All the mounts of a local template share one claim.
    local = [
        each for each in templates if each in names and at(templates[each], _LOCAL) is not None
    ]
    names = [*local, *(each for each in names if each not in local)]
    return [claim_from(templates[each]) for each in names]


def _objects(obj: Json) -> dict[str, int]:
    """The objects other than pods and claims that the cluster adds to a quota's counts."""
    spec, networking = section(obj, "spec"), section(obj, "spec.networking")
    members = sum(count(each, "size") for each in sections(spec, "servers"))
    exposed = {
        "adminConsole": 1 if networking.get("exposeAdminConsole") else 0,
        "exposedFeature": members if networking.get("exposedFeatures") else 0,
    }
    types = [None] * (2 + _has_gateway(spec))
    for name, amount in exposed.items():
        stated = networking.get(f"{name}ServiceType", "NodePort")
        types += [at(networking, f"{name}ServiceTemplate.spec.type", stated)] * amount
    return {
        **services_of(types),
        "secrets": 1,
        "poddisruptionbudgets.policy": 1,
    }


def _error(obj: Json) -> Reading | None:
    """Check the Error condition. During an upgrade or scaling, it counts as part of that update."""
    reading = retried("Error")(obj)
    updates = (condition_in(obj, each) for each in ("Upgrading", *_SCALING))
    if reading and any(each.get("status") == "True" for each in updates):
        return replace(reading, updating=True)
    return reading


_HEALTH = ready_unless(
    Stopped("it is hibernated", "spec.hibernate"),
    Paused("it is paused", "spec.paused"),
    NotReadyCondition("Hibernating", "it has yet to wake from hibernation"),
    NotReadyCondition("Unreconcilable", "its operator refuses its spec", Health.FAILED),
    NotReadyCondition("ManualInterventionRequired", "it needs manual intervention", Health.FAILED),
    _error,
    NotReadyCondition("Upgrading", "it is being upgraded", updating=True),
    RequiredCondition("Available"),
    *(NotReadyCondition(each, "it is being scaled", updating=True) for each in _SCALING),
    RequiredCondition("Balanced"),
    MinimumCount("members.ready", sum_of("spec.servers", "size"), "members ready"),
    message="it is available and balanced, and all its members are ready",
)

PROFILES = {
    # Require couchbase_volume: a backup's claim has the cluster's label too, and may exist before
    # the cluster.
    ("couchbase.com", "CouchbaseCluster"): operator_profile(
        _HEALTH,
        _servers,
        claims_labelled(_CLUSTER, {"couchbase_volume": None}),
        always_deleted,
        objects=_objects,
    ),
}
