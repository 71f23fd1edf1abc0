"""The profile for Elasticsearch under Elastic Cloud on Kubernetes (ECK).

It predicts the cluster's pods and claims, so that capacity can be reserved for them, and judges the
cluster's health.
"""

from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import (
    MinimumCount,
    Paused,
    StatusField,
    ready_unless,
    stopped,
    sum_of,
)
from seatrial.gate.profiles.fields import (
    annotation,
    at,
    count,
    listed,
    merged,
    number,
    section,
    sections,
)
from seatrial.gate.profiles.placement import (
    ZONE,
    omitted_in,
    on_nodes_with,
    ordinal_labels,
    placement_in,
    spread,
    term,
    with_anti_affinity,
)
from seatrial.gate.profiles.pod_shapes import (
    PodShape,
    claim,
    claims_in,
    claims_labelled,
    containers_in,
    fixed,
    operator_profile,
    services_of,
    sized,
)
from seatrial.gate.profiles.profile import Reading, Rollout
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.gate import Health

_GROUP = "elasticsearch.k8s.elastic.co"
_CLUSTER = f"{_GROUP}/cluster-name"
_SET = f"{_GROUP}/statefulset-name"
_SUSPEND = "eck.k8s.elastic.co/suspend"
_ROLES = (
    "master",
    "data",
    "ingest",
    "ml",
    "transform",
    "remote_cluster_client",
    "voting_only",
    *(f"data_{tier}" for tier in ("content", "hot", "warm", "cold", "frozen")),
)
_BEATS = {"metrics": "metricbeat", "logs": "filebeat"}
_KEYSTORE = {"elastic-internal-init-keystore": fixed(cpu="500m", memory="196Mi")}
_PREPARE = {"elastic-internal-init-filesystem": fixed(cpu="100m", memory="50Mi")}


def _node_sets(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """One group of pods for each node set, with the operator's default containers and resources."""
    node_sets = sections(section(obj, "spec"), "nodeSets")
    aware = [each for each in node_sets if each.get("zoneAwareness") is not None]
    own_init = _PREPARE | (_KEYSTORE if at(obj, "spec.secureSettings") else {})
    beats = {
        name: sized({})
        for key, name in _BEATS.items()
        if at(obj, f"spec.monitoring.{key}.elasticsearchRefs")
    }
    for each in node_sets:
        pod = section(each, "podTemplate.spec")
        own = {_CLUSTER: name_of(obj), _SET: f"{name_of(obj)}-es-{each['name']}"}
        containers = containers_in(pod, "containers")
        main = merged(containers.get("elasticsearch", {}), sized(each))
        main = main if main["resources"] else fixed(memory="2Gi")
        init = {
            name: fields if fields["resources"] else {**fields, **own_init.get(name, main)}
            for name, fields in containers_in(pod, "initContainers").items()
        }
        placement = placement_in(pod)
        if pod.get("affinity") is None:
            placement = with_anti_affinity(
                placement, term({_CLUSTER: name_of(obj)}), required=False
            )
        if aware:  # If any node set is zone-aware, all of them need nodes with the zone label.
            zone = at(each if each in aware else aware[0], "zoneAwareness.topologyKey") or ZONE
            placement = on_nodes_with(placement, zone, at(each, "zoneAwareness.zones", []))
            placement = spread(placement, term(own, zone)) if each in aware else placement
        has_volume = "elasticsearch-data" in (one.get("name") for one in sections(pod, "volumes"))
        yield PodShape(
            each["name"],
            count(each, "count"),
            {**section(each, "podTemplate.metadata.labels"), **own},
            {**beats, **containers, "elasticsearch": main},
            placement,
            claims_in(each, "volumeClaimTemplates") or ([] if has_volume else [claim("1Gi")]),
            own_init | init,
            pod.get("resources"),
            other_labels={
                "common.k8s.elastic.co/type": "elasticsearch",
                "eck.k8s.elastic.co/watched": "true",
                f"{_GROUP}/version": str(at(obj, "spec.version")),
                **_role_labels(section(each, "config")),
            },
            unknown_labels={
                **{f"{_GROUP}/node-{role}": "true|false" for role in _ROLES},
                f"{_GROUP}/http-scheme": "https?",
                **ordinal_labels(own[_SET]),
            },
            omitted=omitted_in(pod),
            rollout=Rollout([at(obj, "spec.version"), placement.get("priorityClassName")]),
        )


def _role_labels(config: Json) -> Json:
    """The pods' role labels, or {} if the config uses the old settings such as `node.master`."""
    settings = {f"node.{key}": value for key, value in section(config, "node").items()} | config
    roles = settings.get("node.roles")
    if roles is None and not any(f"node.{each}" in settings for each in _ROLES):
        roles = [each for each in _ROLES if each != "voting_only"]
    if not isinstance(roles, list):
        return {}
    return {f"{_GROUP}/node-{each}": str(each in roles).lower() for each in _ROLES}


def _deletes_claims(obj: Json, _: Sequence[Json]) -> str | None:
    if at(obj, "spec.volumeClaimDeletePolicy") == "DeleteOnScaledownOnly":
        return None
    return "its spec.volumeClaimDeletePolicy does not keep them"


def _objects(obj: Json) -> dict[str, int]:
    """The objects other than pods and claims that the cluster adds to a quota's counts."""
    node_sets = len(sections(obj, "spec.nodeSets"))
    exposed = [at(obj, f"spec.{each}.service.spec.type") for each in ("http", "transport")]
    return {
        "statefulsets.apps": node_sets,
        **services_of([*exposed, *[None] * (1 + node_sets)]),
        "configmaps": 2,
        "secrets": 6 + 2 * node_sets,
    }


def _suspended(obj: Json) -> Reading | None:
    """Check the annotation that suspends pods, which then wait in an init container."""
    names = {each.strip() for each in str(at(obj, annotation(_SUSPEND), "")).split(",")}
    pods = (
        f"{name_of(obj)}-es-{at(each, 'name')}-{index}"
        for each in listed(obj, "spec.nodeSets")
        for index in range(min(number(each, "count"), len(names) + 1))
    )
    are_named = {each in names for each in pods}
    if True not in are_named:
        return None
    if False not in are_named:
        return stopped("all its pods are suspended")
    return Reading(Health.PROGRESSING, "some of its pods are suspended", updating=False)


_HEALTH = ready_unless(
    Paused("it is not being managed", annotation("eck.k8s.elastic.co/managed"), ["false"]),
    Paused("it is not being managed", annotation("common.k8s.elastic.co/pause")),
    Paused("it is paused", annotation("eck.k8s.elastic.co/pause-orchestration")),
    _suspended,
    StatusField(
        "phase",
        ["Ready"],
        failed=["Invalid"],
        retried=["Stalled"],
        updating=["ApplyingChanges", "MigratingData"],
    ),
    # Yellow counts, since a single node with replicated indices never turns green.
    StatusField("health", ready=["green", "yellow"]),
    MinimumCount("availableNodes", sum_of("spec.nodeSets", "count"), "nodes available"),
    message="all its nodes and primary shards are available",
)

PROFILES = {
    (_GROUP, "Elasticsearch"): operator_profile(
        _HEALTH, _node_sets, claims_labelled(_CLUSTER), _deletes_claims, objects=_objects
    ),
}
