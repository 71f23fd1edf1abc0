"""The profile for Zalando's Postgres operator.

It predicts a cluster's pods and claims, so that capacity can be reserved for them, and judges its
health. The operator's labels and default resources are configurable. This module assumes the
configuration that the operator ships with.
"""

import re
from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import StatusField, Stopped, ready_unless
from seatrial.gate.profiles.fields import at, count, section, sections
from seatrial.gate.profiles.placement import omitted_in, ordinal_labels, placement_in
from seatrial.gate.profiles.pod_shapes import (
    PodShape,
    claim,
    claims_named,
    containers_in,
    operator_profile,
)
from seatrial.gate.profiles.profile import Rollout
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.quantity import parse_quantity

_SPILO = {"requests": {"cpu": "100m", "memory": "100Mi"}, "limits": {"cpu": "1", "memory": "500Mi"}}
_POOLER = {
    "requests": {"cpu": "500m", "memory": "100Mi"},
    "limits": {"cpu": "1", "memory": "100Mi"},
}
_LEAST_LIMITS = {"cpu": "250m", "memory": "250Mi"}
_BALANCERS = {
    "pooler": "enableMasterPoolerLoadBalancer",
    "pooler-repl": "enableReplicaPoolerLoadBalancer",
}
_UNSET = ("", "0", "null", None)


def _pods(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """The PostgreSQL pods, and the pods of each connection pooler."""
    spec, name = section(obj, "spec"), name_of(obj)
    nodes = placement_in(
        {"tolerations": spec.get("tolerations")},
        affinity={"nodeAffinity": spec.get("nodeAffinity")},
    )
    priority = spec.get("podPriorityClassName") or spec.get("pod_priority_class_name")
    sidecars = {each["name"]: _sized(each, _SPILO) for each in sections(spec, "sidecars")}
    team = {"team": spec["teamId"]} if "teamId" in spec else {}
    # The operator's settings say which of the manifest's own labels its pods inherit.
    unknown = {key: re.escape(value) for key, value in section(obj, "metadata.labels").items()}
    unknown["spilo-role"] = "master|primary|replica"
    images = [each.get("image") for each in sections(spec, "sidecars")]
    placement = placement_in({**spec, **nodes}, priorityClassName=priority)
    compared = {key: value for key, value in placement.items() if key != "schedulerName"}
    yield PodShape(
        "instances",
        count(spec, "numberOfInstances"),
        {"application": "spilo", "cluster-name": name},
        {"postgres": _sized(spec, _SPILO, _LEAST_LIMITS), **sidecars},
        placement,
        [claim(at(spec, "volume.size"), at(spec, "volume.storageClass"))],
        containers_in(spec, "initContainers"),
        other_labels=team,
        unknown_labels={**unknown, **ordinal_labels(name)},
        omitted=omitted_in(spec),
        rollout=Rollout([spec.get("dockerImage"), images, compared], by_placement=False),
    )
    pooler = section(spec, "connectionPooler")
    poolers = max(count(pooler, "numberOfInstances", 2), 1)
    # With fewer than four pods, a Deployment adds one before it removes any.
    rollout = Rollout(pooler.get("dockerImage"), spare=int(poolers < 4), by_placement=False)
    for role in _poolers(spec):
        labels = {"application": "db-connection-pooler", "connection-pooler": f"{name}-{role}"}
        yield PodShape(
            role,
            poolers,
            {**labels, "cluster-name": name},
            {"connection-pooler": _sized(pooler, _POOLER)},
            nodes,
            other_labels=team,
            unknown_labels=unknown,
            rollout=rollout,
        )


def _poolers(spec: Json) -> list[str]:
    enabled = {
        "pooler": at(spec, "enableConnectionPooler", spec.get("connectionPooler") is not None),
        "pooler-repl": spec.get("enableReplicaConnectionPooler"),
    }
    return list(filter(enabled.get, enabled))


def _sized(source: Json, defaults: dict[str, dict[str, str]], least: Json | None = None) -> Json:
    """A container's resources with defaults. Each limit is raised to its request and to `least`."""

    def amounts(side: str) -> Json:
        stated = section(source, f"resources.{side}").items()
        return defaults[side] | {key: value for key, value in stated if value not in _UNSET}

    requests, limits = amounts("requests"), amounts("limits")
    for floor in (requests, least or {}):
        for key in limits.keys() & floor.keys():
            limits[key] = max(limits[key], floor[key], key=parse_quantity)
    return {"resources": {"requests": requests, "limits": limits}}


def _objects(obj: Json) -> dict[str, int]:
    """Count objects for quotas. Secrets are omitted: the operator reuses any that exist already."""
    spec = section(obj, "spec")
    poolers = _poolers(spec)
    switches = ["enableMasterLoadBalancer", "enableReplicaLoadBalancer"]
    switches += [_BALANCERS[each] for each in poolers]
    return {
        "services": 2 + len(poolers),
        "services.loadbalancers": sum(bool(spec.get(each)) for each in switches),
        "statefulsets.apps": 1,
        "deployments.apps": len(poolers),
        "cronjobs.batch": int(bool(spec.get("enableLogicalBackup"))),
        "poddisruptionbudgets.policy": 1,
    }


def _deletes_claims(_: Json, __: Sequence[Json]) -> str:
    return "its operator deletes them, unless enable_persistent_volume_claim_deletion is off"


_HEALTH = ready_unless(
    Stopped("it is scaled to zero", "spec.numberOfInstances", ["0"]),
    StatusField(
        "PostgresClusterStatus",
        ready=["Running"],
        failed=["Invalid"],
        # The operator retries these in its repair scan, by default every five minutes.
        retried=["CreateFailed", "UpdateFailed", "SyncFailed"],
        updating=["Updating"],
    ),
    message="its operator says that it is running",
)

PROFILES = {
    ("acid.zalan.do", "postgresql"): operator_profile(
        _HEALTH, _pods, claims_named("pgdata-{}"), _deletes_claims, objects=_objects
    )
}
