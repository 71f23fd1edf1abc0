"""The profile for Altinity's ClickHouse operator.

It predicts the pods and claims of a ClickHouseInstallation, so that capacity can be reserved for
them, and judges its health. A cluster is a grid of shards and replicas, with one pod in each cell.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial.gate.profiles.checks import Paused, StatusField, Stopped, ready_unless
from seatrial.gate.profiles.fields import at, count, merged, section, sections
from seatrial.gate.profiles.placement import (
    HOSTNAME,
    PREFERRED,
    REQUIRED,
    ZONE,
    omitted_in,
    on_nodes_with,
    ordinal_labels,
    placement_in,
    term,
    with_anti_affinity,
    with_rule,
)
from seatrial.gate.profiles.pod_shapes import (
    PodShape,
    claims_labelled,
    containers_in,
    operator_profile,
    sized,
)
from seatrial.gate.profiles.profile import ANY, Rollout
from seatrial.kube.objects import name_of
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.gate_spec import MAX_PODS

_GROUP = "clickhouse.altinity.com"
_APP, _CHI, _CLUSTER, _SHARD, _REPLICA = (
    f"{_GROUP}/{each}" for each in ("app", "chi", "cluster", "shard", "replica")
)
_NODE_TERMS = f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms"
_MAX_HOSTS = 10 * MAX_PODS
_YES = ("1", "true", "yes", "on", "enable", "enabled")
# These podDistribution types separate the pods that share these labels and those of the scope.
_APART = {
    "ClickHouseAntiAffinity": [_APP],
    "ShardAntiAffinity": [_SHARD],
    "ReplicaAntiAffinity": [_REPLICA],
}
# These types keep a pod away from every pod that has another value of the label, or none.
_ALONE = {
    "AnotherClickHouseInstallationAntiAffinity": _CHI,
    "AnotherClusterAntiAffinity": _CLUSTER,
}
# These types are only preferences. A rule covers one namespace, so NamespaceAffinity selects all
# ClickHouse pods.
_TOGETHER = {
    "NamespaceAffinity": _APP,
    "ClickHouseInstallationAffinity": _CHI,
    "ClusterAffinity": _CLUSTER,
    "ShardAffinity": _SHARD,
    "ReplicaAffinity": _REPLICA,
}
_EXPRESSED = {*_APART, *_ALONE, *_TOGETHER, "Unspecified"}
# The operator expands this type into several. The others limit the pods per node, which cannot be
# reproduced in advance.
_EXPANDED = {"CircularReplication": ["ShardAntiAffinity", "ReplicaAntiAffinity"]}
_MACRO = re.compile(r"\{\w+\}")
_NAMED_BY = {"{chi}": _CHI, "{cluster}": _CLUSTER, "{shard}": _SHARD, "{replica}": _REPLICA}
_COUNTERS = [
    *(f"{scope}ScopeIndex" for scope in ("shard", "replica")),
    *(
        f"{scope}Scope{figure}"
        for scope in ("chi", "cluster")
        for figure in ("Index", "CycleSize", "CycleIndex", "CycleOffset")
    ),
]
_OWN = ("namespace", "shard", "replica", "ready", *_COUNTERS)
# Pods inherit all the installation's labels, including Seatrial's owner label.
_UNKNOWN = dict.fromkeys((OWNER_LABEL, *(f"{_GROUP}/{each}" for each in _OWN)), ANY)
_SCOPES = {
    "Shard": [_CHI, _CLUSTER, _SHARD],
    "Replica": [_CHI, _CLUSTER, _REPLICA],
    "Cluster": [_CHI, _CLUSTER],
    "ClickHouseInstallation": [_CHI],
}


def _clusters(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """One group of pods for a cluster of identical hosts, and otherwise one for each host."""
    spec = section(obj, "spec")
    for cluster in sections(spec, "configuration.clusters") or [{"name": "cluster"}]:
        own = {_APP: "chop", _CHI: name_of(obj), _CLUSTER: cluster["name"]}
        inherited = section(spec, "defaults.templates") | section(cluster, "templates")
        hosts = [
            _host(obj, {**own, _SHARD: shard, _REPLICA: replica}, inherited | chosen)
            for shard, replica, chosen in _grid(section(cluster, "layout"))
        ]
        shared = {k: v for k, v in hosts[0].labels.items() if k not in (_SHARD, _REPLICA)}
        alike = all(
            replace(each, name=hosts[0].name, labels=hosts[0].labels) == hosts[0]
            and shared.items() <= each.labels.items()
            for each in hosts
        )
        rules = json.dumps(hosts[0].placement)
        if alike and _SHARD not in rules and _REPLICA not in rules:
            yield replace(hosts[0], name=cluster["name"], count=len(hosts), labels=shared)
        else:
            yield from hosts


def _grid(layout: Json) -> Iterator[tuple[str, str, Json]]:
    """Each host's shard, its replica, and the templates that the layout chooses for it."""
    shards, replicas = sections(layout, "shards"), sections(layout, "replicas")
    width = _extent([layout, *replicas], "shards")
    depth = _extent([layout, *shards], "replicas")
    if width * depth > _MAX_HOSTS:
        raise ValueError(f"a layout has more than {_MAX_HOSTS:,} hosts")
    for column in range(width):
        shard = _entry(shards, column)
        hosts = sections(shard, "replicas")
        for row in range(count(shard, "replicasCount") or len(hosts) or depth):
            replica = _entry(replicas, row)
            host = _entry(hosts, row) or _entry(sections(replica, "shards"), column)
            chosen = section(shard if shards else replica, "templates") | section(host, "templates")
            yield shard.get("name") or str(column), replica.get("name") or str(row), chosen


def _extent(parts: list[Json], key: str) -> int:
    return max(1, *(max(count(each, f"{key}Count"), len(sections(each, key))) for each in parts))


def _entry(entries: list[Json], index: int) -> Json:
    return entries[index] if index < len(entries) else {}


def _host(obj: Json, own: Json, chosen: Json) -> PodShape:
    """The pod of one host. `own` are its labels, and `chosen` names the templates that it uses."""
    spec = section(obj, "spec")
    templates = {each["name"]: each for each in sections(spec, "templates.podTemplates")}
    template = templates.get(chosen.get("podTemplate"), {})
    pod = section(template, "spec")
    stated, inherited = section(template, "metadata.labels"), section(obj, "metadata.labels")
    with_macros = [key for key, value in (inherited | stated).items() if _MACRO.search(value)]
    mounted = {
        chosen.get("dataVolumeClaimTemplate") or chosen.get("volumeClaimTemplate"),
        chosen.get("logVolumeClaimTemplate"),
        *(
            mount.get("name")
            for each in sections(pod, "containers")
            for mount in sections(each, "volumeMounts")
        ),
    }
    claims = sections(spec, "templates.volumeClaimTemplates")
    images = [each.get("image") for each in sections(pod, "containers")]
    affinity = _with_names(section(pod, "affinity"), own)
    return PodShape(
        f"{own[_CLUSTER]}-{own[_SHARD]}-{own[_REPLICA]}",
        1,
        {key: value for key, value in stated.items() if key not in with_macros} | own,
        containers_in(pod, "containers") or {"clickhouse": sized({})},
        _placement(template, affinity, own),
        [section(each, "spec") for each in claims if each["name"] in mounted],
        containers_in(pod, "initContainers"),
        pod.get("resources"),
        other_labels={key: value for key, value in inherited.items() if key not in with_macros},
        unknown_labels={
            **_UNKNOWN,
            **dict.fromkeys(with_macros, ANY),
            **ordinal_labels(f"chi-{own[_CHI]}"),
        },
        omitted=[*_omitted(spec, template, affinity), *omitted_in(pod)],
        rollout=Rollout([images, pod.get("priorityClassName")]),
    )


def _omitted(spec: Json, template: Json, affinity: Json) -> Iterator[str]:
    if spec.get("useTemplates"):
        yield "useTemplates"
    types = {each.get("type") or "Unspecified" for each in sections(template, "podDistribution")}
    if types - _EXPRESSED:
        yield "podDistribution"
    if _has_macro(affinity):
        yield "affinity with macros"


def _has_macro(rules: object) -> bool:
    return _MACRO.search(json.dumps(rules)) is not None


def _with_names(affinity: Json, own: Json) -> Json:
    """Expand the macros, such as {shard}, whose values for this host follow from the manifest."""

    def value(macro: re.Match[str]) -> str:
        return json.dumps(str(own.get(_NAMED_BY.get(macro[0], ""), macro[0])))[1:-1]

    expanded: Json = json.loads(_MACRO.sub(value, json.dumps(affinity)))
    return expanded


def _without_macros(affinity: Json) -> Json:
    """Drop the rules that still have macros, which are not valid label values."""
    return {
        kind: {
            key: rules for key, rules in section(affinity, kind).items() if not _has_macro(rules)
        }
        for kind in affinity
    }


def _placement(template: Json, affinity: Json, own: Json) -> Json:
    """The scheduling rules of a pod template, with its `zone` and `podDistribution`."""
    placement = placement_in(section(template, "spec"), affinity=_without_macros(affinity))
    if zones := at(template, "zone.values"):
        # The operator adds the zone as a separate term, which widens the user's node affinity.
        zonal = on_nodes_with({}, at(template, "zone.key") or ZONE, zones)
        terms = [*sections(placement, _NODE_TERMS), *sections(zonal, _NODE_TERMS)]
        required = {REQUIRED: {"nodeSelectorTerms": terms}}
        placement = merged(placement, {"affinity": {"nodeAffinity": required}})
    for each in sections(template, "podDistribution"):
        kind = each.get("type", "")
        for part in _EXPANDED.get(kind, [kind]):
            placement = _distributed(placement, {**each, "type": part}, own)
    return placement


def _distributed(placement: Json, distribution: Json, own: Json) -> Json:
    """Add the affinity rule that the operator makes of one podDistribution entry."""
    kind, topology = distribution["type"], distribution.get("topologyKey") or HOSTNAME
    if keys := _APART.get(kind):
        scope = _SCOPES.get(distribution.get("scope") or "Cluster", [])
        return with_anti_affinity(
            placement, term({key: own[key] for key in (*keys, *scope)}, topology)
        )
    if key := _ALONE.get(kind):
        others = {"matchExpressions": [{"key": key, "operator": "NotIn", "values": [own[key]]}]}
        return with_anti_affinity(placement, {"labelSelector": others, "topologyKey": topology})
    if key := _TOGETHER.get(kind):
        wish = {"weight": 1, "podAffinityTerm": term({key: own[key]}, topology)}
        return with_rule(placement, "podAffinity", wish, PREFERRED)
    return placement


def _objects(obj: Json) -> dict[str, int]:
    """Each host has a StatefulSet, a Service and a ConfigMap, besides the shared ones."""
    hosts = sum(each.count for each in _clusters(obj, ()))
    is_stopped = str(at(obj, "spec.stop")).lower() in _YES
    return {
        "services": hosts if is_stopped else hosts + 1,
        "configmaps": hosts + 2,
        "statefulsets.apps": hosts,
    }


def _deletes_claims(obj: Json, _: Sequence[Json]) -> str | None:
    default = at(obj, "spec.defaults.storageManagement.reclaimPolicy")
    templates = sections(obj, "spec.templates.volumeClaimTemplates")
    # Assume that the claim templates from useTemplates have no policy of their own.
    templates = [*templates, {}] if at(obj, "spec.useTemplates") else templates
    kept = all((each.get("reclaimPolicy") or default) == "Retain" for each in templates)
    return None if kept else "the reclaimPolicy of its volumeClaimTemplates does not keep them all"


_HEALTH = ready_unless(
    Stopped("spec.stop is set", "spec.stop", _YES),
    Paused("it is suspended", "spec.suspend", _YES),
    Paused("it is being troubleshot", "spec.troubleshoot", _YES),
    StatusField(
        "status", ["Completed"], ["Aborted", "Failed"], updating=["InProgress"], detail="error"
    ),
    message="its operator has completed it",
)

PROFILES = {
    (_GROUP, "ClickHouseInstallation"): operator_profile(
        _HEALTH, _clusters, claims_labelled(_CHI), _deletes_claims, objects=_objects
    )
}
