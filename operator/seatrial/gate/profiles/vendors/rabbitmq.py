"""The profile for RabbitMQ's cluster operator.

It predicts a RabbitmqCluster's pods and claims, so that capacity can be reserved for them, and
judges the cluster's health.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from seatrial.gate.profiles.checks import (
    NotReadyCondition,
    Paused,
    RequiredCondition,
    Stopped,
    condition_in,
    condition_message,
    ready_unless,
    retried,
    stale,
)
from seatrial.gate.profiles.fields import annotation, at, count, listed, merged, section, sections
from seatrial.gate.profiles.placement import (
    SPREAD,
    ZONE,
    omitted_in,
    ordinal_labels,
    placement_in,
    spread,
    term,
)
from seatrial.gate.profiles.pod_shapes import (
    PodShape,
    claim,
    claims_in,
    containers_in,
    fixed,
    operator_profile,
    services_of,
    sized,
)
from seatrial.gate.profiles.profile import NAME_PREFIX, MatchLabels, Reading
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.gate import Health
from seatrial.model.quantity import parse_quantity

_NAME = "app.kubernetes.io/name"
_COMPONENT = "app.kubernetes.io/component"
_DEFAULT = {
    "resources": {
        "requests": {"cpu": "1", "memory": "2Gi"},
        "limits": {"cpu": "2", "memory": "2Gi"},
    }
}
_SETUP = {"setup-container": fixed(cpu="20m", memory="64Mi")}
_UPDATER = {
    "default-user-credential-updater": {
        "resources": {
            "requests": {"cpu": "10m", "memory": "512Ki"},
            "limits": {"cpu": "500m", "memory": "128Mi"},
        }
    }
}
_REFUSALS = ("InvalidConfiguration", "UnsupportedOperation")
_NO_SPREAD = annotation("rabbitmq.com/disable-default-topology-spread-constraints")


def _servers(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """The cluster's pods, with the spec's StatefulSet override merged in."""
    spec, override = section(obj, "spec"), section(obj, "spec.override.statefulSet.spec")
    pod = section(override, "template.spec")
    own = {_NAME: name_of(obj), _COMPONENT: "rabbitmq", "app.kubernetes.io/part-of": "rabbitmq"}
    placement = merged(placement_in(spec), placement_in(pod))
    if at(obj, _NO_SPREAD) != "true":
        placement = _over_zones(placement, term({_NAME: name_of(obj)}, ZONE))
    main = sized(_DEFAULT if spec.get("resources") is None else spec)
    vault = section(spec, "secretBackend.vault")
    is_updated = vault.get("defaultUserPath") and vault.get("defaultUserUpdaterImage") != ""
    size = at(spec, "persistence.storage", "10Gi")
    claims = claims_in(override, "volumeClaimTemplates")
    claims = claims or [claim(size, at(spec, "persistence.storageClassName"))]
    yield PodShape(
        "servers",
        count(override, "replicas", count(spec, "replicas", 1)),
        own | section(override, "template.metadata.labels"),
        merged(
            {"rabbitmq": main}, _UPDATER if is_updated else {}, containers_in(pod, "containers")
        ),
        placement,
        claims if parse_quantity(size) else [],
        merged(_SETUP, containers_in(pod, "initContainers")),
        pod.get("resources"),
        unknown_labels=ordinal_labels(f"{name_of(obj)}-server"),
        omitted=omitted_in(pod),
    )


def _over_zones(placement: Json, rule: Json) -> Json:
    """Add the operator's zone spread. A user's is deep-merged into it, including its selector."""
    stated = sections(placement, SPREAD)
    rules = [merged(rule, each) if each.get("topologyKey") == ZONE else each for each in stated]
    return spread({**placement, SPREAD: rules}, rule, required=False)


def _claims(obj: Json) -> list[MatchLabels]:
    """Claims from an override's templates lack the component label, so they are matched by name."""
    templates = listed(obj, "spec.override.statefulSet.spec.volumeClaimTemplates")
    stems = (f"{at(each, 'metadata.name')}-{name_of(obj)}-server" for each in templates)
    return [{_NAME: name_of(obj), _COMPONENT: "rabbitmq"}, *({NAME_PREFIX: each} for each in stems)]


def _objects(obj: Json) -> dict[str, int]:
    """Only the Erlang cookie's Secret counts, since the default user's may already exist."""
    service = at(obj, "spec.override.service.spec.type") or at(obj, "spec.service.type")
    return {**services_of([service, None]), "secrets": 1, "configmaps": 2, "statefulsets.apps": 1}


def _deletes_claims(obj: Json, _: Sequence[Json]) -> str | None:
    """The cluster owns the claims from an override's templates, whatever the retention policy."""
    override = section(obj, "spec.override.statefulSet.spec")
    policy = override.get("persistentVolumeClaimRetentionPolicy")
    retained = policy is not None and at(policy, "whenDeleted") != "Delete"
    if retained and not override.get("volumeClaimTemplates"):
        return None
    return "its operator has them deleted"


_STATUS = ready_unless(
    Paused("it is paused", ("metadata", "labels", "rabbitmq.com/pauseReconciliation")),
    Stopped("it is scaled to zero", "spec.replicas", ["0"]),
    Stopped("it is scaled to zero", "spec.override.statefulSet.spec.replicas", ["0"]),
    NotReadyCondition(
        "ReconcileSuccess", "its operator refuses its spec", Health.FAILED, "False", _REFUSALS
    ),
    retried("ReconcileSuccess", "False"),
    *map(RequiredCondition, ("AllReplicasReady", "ClusterAvailable", "ReconcileSuccess")),
    message="it is available, and all its replicas are ready",
)


def _health(obj: Json) -> Reading:
    """Judge the cluster, whose observedGeneration is updated only by a successful reconcile.

    With an outdated status, the last error may be about an earlier edit. So it is quoted, but does
    not count as a failure.
    """
    reading, last = _STATUS(obj), condition_in(obj, "ReconcileSuccess")
    if reading == stale(obj) and last.get("status") == "False":
        message = "its operator has yet to finish with the edit, and last reported an error"
        return replace(reading, message=message, quote=condition_message(last))
    return reading


PROFILES = {
    ("rabbitmq.com", "RabbitmqCluster"): operator_profile(
        _health,
        _servers,
        _claims,
        _deletes_claims,
        objects=_objects,
    ),
}
