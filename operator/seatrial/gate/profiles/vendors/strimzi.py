"""Strimzi. A Kafka's brokers and controllers are in its KafkaNodePools, which are companions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial.gate.profiles.checks import Halted, Needs, Sign, ready_unless, retried
from seatrial.gate.profiles.fields import annotation, at, count, section, sections
from seatrial.gate.profiles.placement import on_nodes_with, placement_in
from seatrial.gate.profiles.profile import Profile, exists
from seatrial.gate.profiles.sketch import Sketch, claim, claims_labelled, operated, sized
from seatrial.kube.objects import label_of, name_of
from seatrial.model.base import Json

_CLUSTER = "strimzi.io/cluster"
_KIND = "strimzi.io/kind"
_HELPERS = {"cruise-control": "cruiseControl", "kafka-exporter": "kafkaExporter"}
_OPERATORS = {"topic-operator": "topicOperator", "user-operator": "userOperator"}


def _pods(obj: Json, companions: Sequence[Json]) -> Iterator[Sketch]:
    spec = section(obj, "spec")
    brokers = list(_brokers(obj, companions))
    if not any(each.count for each in brokers):
        return  # its helpers alone would pass for the whole database
    yield from brokers
    if at(obj, annotation("strimzi.io/kraft")) != "enabled":
        yield _component(obj, "zookeeper", section(spec, "zookeeper"))
    entity = section(spec, "entityOperator")
    operators = {
        name: sized(entity[key]) for name, key in _OPERATORS.items() if entity.get(key) is not None
    }
    if operators:
        yield replace(_component(obj, "entity-operator", entity), count=1, containers=operators)
    for name, key in _HELPERS.items():
        if spec.get(key) is not None:
            yield replace(_component(obj, name, section(spec, key)), count=1)


def _brokers(obj: Json, companions: Sequence[Json]) -> Iterator[Sketch]:
    kafka = section(obj, "spec.kafka")
    pools = [
        each
        for each in companions
        if each["kind"] == "KafkaNodePool" and label_of(each, _CLUSTER) == name_of(obj)
    ]
    if not pools:  # as releases before 0.46 allow
        yield _in_racks(_component(obj, "kafka", kafka), kafka)
    for pool in pools:
        own, roles = section(pool, "spec"), at(pool, "spec.roles", [])
        template = section(kafka, "template") | section(own, "template")
        part = {"resources": kafka.get("resources"), **own, "template": template}
        sketch = _component(obj, "kafka", part)
        labels = {
            "strimzi.io/pool-name": name_of(pool),
            **{f"strimzi.io/{r}-role": str(r in roles).lower() for r in ("broker", "controller")},
        }
        sketch = replace(sketch, name=name_of(pool), labels=sketch.labels | labels)
        yield _in_racks(sketch, kafka) if "broker" in roles else sketch


def _component(obj: Json, name: str, part: Json) -> Sketch:
    own = {
        _KIND: "Kafka",
        _CLUSTER: name_of(obj),
        "strimzi.io/name": f"{name_of(obj)}-{name}",
        "app.kubernetes.io/name": name,
        "app.kubernetes.io/instance": name_of(obj),
    }
    volumes = sections(part, "storage.volumes") or [section(part, "storage")]
    return Sketch(
        name,
        count(part, "replicas"),
        section(part, "template.pod.metadata.labels") | own,
        {name: sized(part)},
        placement_in(section(part, "template.pod")),
        [
            claim(each.get("size"), each.get("class"))
            for each in volumes
            if each.get("type") == "persistent-claim"
        ],
    )


def _in_racks(sketch: Sketch, kafka: Json) -> Sketch:
    label = at(kafka, "rack.topologyKey")
    return replace(sketch, placement=on_nodes_with(sketch.placement, label)) if label else sketch


_HEALTH = ready_unless(
    Halted("it is paused", annotation("strimzi.io/pause-reconciliation")),
    Sign("NotReady", "it is being created", reasons=["Creating"]),
    # Even an "invalid" Kafka may only lack its node pools, and is reconciled again on a timer.
    retried("NotReady"),
    Needs("Ready"),
    message="its Ready condition is true",
)

PROFILES = {
    ("kafka.strimzi.io", "Kafka"): operated(
        _HEALTH, _pods, claims_labelled(_CLUSTER, {_KIND: "Kafka"})
    ),
    ("kafka.strimzi.io", "KafkaNodePool"): Profile(exists),
}
