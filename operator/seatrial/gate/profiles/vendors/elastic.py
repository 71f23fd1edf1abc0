"""Elastic Cloud on Kubernetes."""

from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import Enough, Halted, Word, ready_unless, sum_of
from seatrial.gate.profiles.fields import annotation, at, count, merged, section, sections
from seatrial.gate.profiles.placement import ZONE, apart, on_nodes_with, placement_in, spread, term
from seatrial.gate.profiles.sketch import (
    Sketch,
    claim,
    claims_in,
    claims_labelled,
    containers_in,
    fixed,
    operated,
    sized,
)
from seatrial.kube.objects import name_of
from seatrial.model.base import Json

_CLUSTER = "elasticsearch.k8s.elastic.co/cluster-name"
_SET = "elasticsearch.k8s.elastic.co/statefulset-name"
_PREPARE = {"elastic-internal-init-filesystem": fixed(cpu="100m", memory="50Mi")}


def _node_sets(obj: Json, _: Sequence[Json]) -> Iterator[Sketch]:
    node_sets = sections(section(obj, "spec"), "nodeSets")
    aware = [each for each in node_sets if each.get("zoneAwareness") is not None]
    for each in node_sets:
        pod = section(each, "podTemplate.spec")
        own = {_CLUSTER: name_of(obj), _SET: f"{name_of(obj)}-es-{each['name']}"}
        containers = containers_in(pod, "containers")
        main = merged(containers.get("elasticsearch", {}), sized(each))
        main = main if main["resources"] else fixed(memory="2Gi")
        init = {
            name: fields if fields["resources"] else {**fields, **main}
            for name, fields in containers_in(pod, "initContainers").items()
        }
        placement = placement_in(pod)
        if pod.get("affinity") is None:
            placement = apart(placement, term({_CLUSTER: name_of(obj)}), required=False)
        if aware:  # then every node set needs the label
            zone = at(each if each in aware else aware[0], "zoneAwareness.topologyKey") or ZONE
            placement = on_nodes_with(placement, zone, at(each, "zoneAwareness.zones", []))
            placement = spread(placement, term(own, zone)) if each in aware else placement
        has_volume = "elasticsearch-data" in (one.get("name") for one in sections(pod, "volumes"))
        yield Sketch(
            each["name"],
            count(each, "count"),
            {**section(each, "podTemplate.metadata.labels"), **own},
            {**containers, "elasticsearch": main},
            placement,
            claims_in(each, "volumeClaimTemplates") or ([] if has_volume else [claim("1Gi")]),
            _PREPARE | init,
            pod.get("resources"),
        )


_HEALTH = ready_unless(
    Halted("it is not being managed", annotation("eck.k8s.elastic.co/managed"), ["false"]),
    Halted("it is paused", annotation("eck.k8s.elastic.co/pause-orchestration")),
    Word(
        "phase",
        ["Ready"],
        failed=["Invalid"],
        retried=["Stalled"],
        updating=["ApplyingChanges", "MigratingData"],
    ),
    Word("health", ready=["green", "yellow"]),  # one node with replicated indices stays yellow
    Enough("availableNodes", sum_of("spec.nodeSets", "count"), "nodes available"),
    message="all its nodes and primary shards are available",
)

PROFILES = {
    ("elasticsearch.k8s.elastic.co", "Elasticsearch"): operated(
        _HEALTH, _node_sets, claims_labelled(_CLUSTER)
    ),
}
