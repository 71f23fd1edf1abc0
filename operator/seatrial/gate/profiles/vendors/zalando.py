"""Zalando's Postgres operator. Its labels and defaults are settings: these are the shipped ones."""

import re
from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import Halted, Word, ready_unless
from seatrial.gate.profiles.fields import at, count, section, sections
from seatrial.gate.profiles.placement import omitted_in, ordinal_labels, placement_in
from seatrial.gate.profiles.sketch import Sketch, claim, claims_named, containers_in, operated
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.quantity import parse_quantity

_SPILO = {"requests": {"cpu": "100m", "memory": "100Mi"}, "limits": {"cpu": "1", "memory": "500Mi"}}
_POOLER = {
    "requests": {"cpu": "500m", "memory": "100Mi"},
    "limits": {"cpu": "1", "memory": "100Mi"},
}
_UNSET = ("", "0", "null", None)


def _pods(obj: Json, _: Sequence[Json]) -> Iterator[Sketch]:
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
    yield Sketch(
        "instances",
        count(spec, "numberOfInstances"),
        {"application": "spilo", "cluster-name": name},
        {"postgres": _sized(spec, _SPILO), **sidecars},
        placement_in({**spec, **nodes}, priorityClassName=priority),
        [claim(at(spec, "volume.size"), at(spec, "volume.storageClass"))],
        containers_in(spec, "initContainers"),
        other_labels=team,
        unknown_labels={**unknown, **ordinal_labels(name)},
        omitted=omitted_in(spec),
    )
    pooler = section(spec, "connectionPooler")
    poolers = {
        "pooler": at(spec, "enableConnectionPooler", spec.get("connectionPooler") is not None),
        "pooler-repl": spec.get("enableReplicaConnectionPooler"),
    }
    for role in filter(poolers.get, poolers):
        labels = {"application": "db-connection-pooler", "connection-pooler": f"{name}-{role}"}
        yield Sketch(
            role,
            max(count(pooler, "numberOfInstances", 2), 1),
            {**labels, "cluster-name": name},
            {"connection-pooler": _sized(pooler, _POOLER)},
            nodes,
            other_labels=team,
            unknown_labels=unknown,
        )


def _sized(source: Json, defaults: dict[str, dict[str, str]]) -> Json:
    """Each amount has its own default, and a limit is raised to its request."""

    def amounts(side: str) -> Json:
        stated = section(source, f"resources.{side}").items()
        return defaults[side] | {key: value for key, value in stated if value not in _UNSET}

    requests, limits = amounts("requests"), amounts("limits")
    for key in limits.keys() & requests.keys():
        limits[key] = max(limits[key], requests[key], key=parse_quantity)
    return {"resources": {"requests": requests, "limits": limits}}


def _deletes_claims(_: Json, __: Sequence[Json]) -> str:
    return "its operator deletes them, unless enable_persistent_volume_claim_deletion is off"


_HEALTH = ready_unless(
    Halted("it is scaled to zero", "spec.numberOfInstances", ["0"]),
    Word(
        "PostgresClusterStatus",
        ready=["Running"],
        failed=["Invalid"],
        # The operator's repair scan takes up each of these again, by default every five minutes.
        retried=["CreateFailed", "UpdateFailed", "SyncFailed"],
        updating=["Updating"],
    ),
    message="its operator says that it is running",
)

PROFILES = {
    ("acid.zalan.do", "postgresql"): operated(
        _HEALTH, _pods, claims_named("pgdata-{}"), _deletes_claims
    )
}
