"""The profiles for Strimzi.

They predict a Kafka's pods and claims, so that capacity can be reserved for them, and judge its
health. Brokers and controllers are defined in KafkaNodePools, which are passed in as `companions`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial.gate.profiles.checks import (
    NotReadyCondition,
    Paused,
    RequiredCondition,
    ready_unless,
    retried,
)
from seatrial.gate.profiles.fields import annotation, at, count, section, sections
from seatrial.gate.profiles.placement import names_from, omitted_in, on_nodes_with, placement_in
from seatrial.gate.profiles.pod_shapes import (
    PodShape,
    claim,
    claims_labelled,
    operator_profile,
    sized,
)
from seatrial.gate.profiles.profile import ANY, Profile, Reading, Rollout, exists
from seatrial.kube.objects import label_of, name_of
from seatrial.model.base import OWNER_LABEL, Json

_CLUSTER = "strimzi.io/cluster"
_KIND = "strimzi.io/kind"
_APP = "app.kubernetes.io"
_POD_NAMES = ("strimzi.io/pod-name", "statefulset.kubernetes.io/pod-name")
_NOT_INHERITED = (f"{_APP}/", "kustomize.toolkit.fluxcd.io")
_HELPERS = {"cruise-control": "cruiseControl", "kafka-exporter": "kafkaExporter"}
_OPERATORS = {"topic-operator": "topicOperator", "user-operator": "userOperator"}


def _pods(obj: Json, companions: Sequence[Json]) -> Iterator[PodShape]:
    """All pods of a Kafka: its brokers, any ZooKeeper, and its auxiliary Deployments."""
    spec = section(obj, "spec")
    brokers = list(_brokers(obj, companions))
    if not any(each.count for each in brokers):
        return  # Without brokers, the auxiliary pods would be mistaken for the whole database.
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
            part = section(spec, key)
            surges = at(part, "template.deployment.deploymentStrategy") != "Recreate"
            yield replace(_component(obj, name, part), count=1, rollout=Rollout(spare=int(surges)))


def _brokers(obj: Json, companions: Sequence[Json]) -> Iterator[PodShape]:
    """The broker and controller pods, with one group for each node pool."""
    kafka = section(obj, "spec.kafka")
    pools = _node_pools(obj, companions)
    if not pools:  # Strimzi before 0.46 allows a Kafka without node pools.
        yield _in_racks(_component(obj, "kafka", kafka), kafka)
    for pool in pools:
        own, roles = section(pool, "spec"), at(pool, "spec.roles", [])
        template = section(kafka, "template") | section(own, "template")
        part = {"resources": kafka.get("resources"), **own, "template": template}
        shape = _component(obj, "kafka", part, pool)
        labels = {
            "strimzi.io/pool-name": name_of(pool),
            **{f"strimzi.io/{r}-role": str(r in roles).lower() for r in ("broker", "controller")},
        }
        # The Kafka's status shows its own rollouts, but stays Ready while a node pool's edit rolls
        # out.
        java = at(own, "jvmOptions", kafka.get("jvmOptions")) or {}
        triggers = [sorted(roles), java, shape.placement.get("priorityClassName")]
        is_resized = str(at(obj, annotation("strimzi.io/in-place-resizing"))).lower() == "true"
        rollout = None if is_resized else Rollout(triggers)
        shape = replace(shape, name=name_of(pool), labels=shape.labels | labels, rollout=rollout)
        yield _in_racks(shape, kafka) if "broker" in roles else shape


def _node_pools(obj: Json, companions: Sequence[Json]) -> list[Json]:
    return [
        each
        for each in companions
        if each["kind"] == "KafkaNodePool" and label_of(each, _CLUSTER) == name_of(obj)
    ]


def _component(obj: Json, name: str, part: Json, pool: Json | None = None) -> PodShape:
    """The pods of one component. They inherit their node pool's labels, or else the Kafka's.

    The operator drops any app.kubernetes.io labels from a pod template.
    """
    own = {
        _KIND: "Kafka",
        _CLUSTER: name_of(obj),
        "strimzi.io/name": f"{name_of(obj)}-{name}",
        f"{_APP}/name": name,
        f"{_APP}/instance": name_of(obj),
    }
    stated = section(part, "template.pod.metadata.labels")
    inherited = section(pool or obj, "metadata.labels")
    others = {
        **{key: value for key, value in inherited.items() if not key.startswith(_NOT_INHERITED)},
        "strimzi.io/component-type": name,
        f"{_APP}/part-of": f"strimzi-{name_of(obj)}",
        f"{_APP}/managed-by": "strimzi-cluster-operator",
    }
    unknown = {OWNER_LABEL: ANY}  # The pods also inherit Seatrial's owner label.
    if name in ("kafka", "zookeeper"):  # The other components are Deployments.
        pod_set = f"{name_of(obj)}-{name_of(pool) if pool else name}"
        others |= {"strimzi.io/controller": "strimzipodset", "strimzi.io/controller-name": pod_set}
        unknown |= dict.fromkeys(_POD_NAMES, names_from(pod_set))
    return PodShape(
        name,
        count(part, "replicas"),
        {key: value for key, value in stated.items() if not key.startswith(f"{_APP}/")} | own,
        {name: sized(part)},
        placement_in(section(part, "template.pod")),
        [claim(each.get("size"), each.get("class")) for each in _persistent(part)],
        other_labels=others,
        unknown_labels=unknown,
        omitted=omitted_in(section(part, "template.pod")),
    )


def _persistent(part: Json) -> list[Json]:
    volumes = sections(part, "storage.volumes") or [section(part, "storage")]
    return [each for each in volumes if each.get("type") == "persistent-claim"]


def _deletes_claims(obj: Json, companions: Sequence[Json]) -> str | None:
    brokers = [section(each, "spec") for each in _node_pools(obj, companions)]
    parts = [*(brokers or [section(obj, "spec.kafka")]), section(obj, "spec.zookeeper")]
    deletes = any(each.get("deleteClaim") for part in parts for each in _persistent(part))
    return "its storage has deleteClaim" if deletes else None


def _in_racks(shape: PodShape, kafka: Json) -> PodShape:
    label = at(kafka, "rack.topologyKey")
    return replace(shape, placement=on_nodes_with(shape.placement, label)) if label else shape


def _objects(obj: Json) -> dict[str, int]:
    """The Kafka's own objects. Those for each broker are omitted, since node pools define them."""
    spec = section(obj, "spec")
    listeners = [
        each.get("type")
        for each in sections(spec, "kafka.listeners")
        if at(each, "configuration.createBootstrapService", True)
    ]
    authorities = [
        at(spec, f"{each}.generateCertificateAuthority", True)
        and at(spec, f"{each}.generateSecretOwnerReference", True)
        for each in ("clusterCa", "clientsCa")
    ]
    has_operators = any(at(spec, f"entityOperator.{it}") is not None for it in _OPERATORS.values())
    return {
        "services": 2 + len(listeners) - listeners.count("internal"),
        "services.loadbalancers": listeners.count("loadbalancer"),
        "services.nodeports": listeners.count("nodeport"),
        "secrets": 1 + 2 * authorities.count(True),
        "deployments.apps": has_operators
        + sum(spec.get(it) is not None for it in _HELPERS.values()),
    }


_PAUSED = Paused("it is paused", annotation("strimzi.io/pause-reconciliation"))
_CREATING = NotReadyCondition("NotReady", "it is being created", reasons=["Creating"])
# Even an "invalid" Kafka may only lack its node pools, and is reconciled again on a timer.
_REPORTED = ready_unless(
    retried("NotReady"), RequiredCondition("Ready"), message="its Ready condition is true"
)


def _health(obj: Json) -> Reading:
    """Check for creation first: observedGeneration is 0 then, which would look like an edit."""
    return _PAUSED(obj) or _CREATING(obj) or _REPORTED(obj)


PROFILES = {
    ("kafka.strimzi.io", "Kafka"): operator_profile(
        _health,
        _pods,
        claims_labelled(_CLUSTER, {_KIND: "Kafka"}),
        _deletes_claims,
        objects=_objects,
    ),
    ("kafka.strimzi.io", "KafkaNodePool"): Profile(exists),
    # These kinds also report errors in a NotReady condition.
    ("kafka.strimzi.io", "KafkaUser"): Profile(_health),
    ("kafka.strimzi.io", "KafkaRebalance"): Profile(_health, runs_once=True),
}
