"""CloudNativePG."""

import re
from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import Enough, Halted, Needs, Sign, Word, ready_unless
from seatrial.gate.profiles.fields import annotation, at, count, number, section, sections
from seatrial.gate.profiles.placement import (
    HOSTNAME,
    apart,
    names_from,
    omitted_in,
    placement_in,
    term,
)
from seatrial.gate.profiles.profile import ANY, Profile, exists
from seatrial.gate.profiles.sketch import (
    Sketch,
    always_deleted,
    claim,
    claims_labelled,
    containers_in,
    operated,
    sized,
)
from seatrial.kube.objects import name_of
from seatrial.model.base import Json

_CLUSTER = "cnpg.io/cluster"
_APP = "app.kubernetes.io"


def _app_labels(cluster: str | None, component: str) -> Json:
    labels = {
        "name": "postgresql",
        "instance": cluster,
        "component": component,
        "managed-by": "cloudnative-pg",
    }
    return {f"{_APP}/{key}": value for key, value in labels.items() if value}


def _instances(obj: Json, _: Sequence[Json]) -> Iterator[Sketch]:
    spec, rules = section(obj, "spec"), section(obj, "spec.affinity")
    own = {_CLUSTER: name_of(obj), "cnpg.io/podRole": "instance"}  # its Jobs have no such role
    affinity = {
        "nodeAffinity": rules.get("nodeAffinity"),
        "podAffinity": rules.get("additionalPodAffinity"),
        "podAntiAffinity": rules.get("additionalPodAntiAffinity"),
    }
    placement = placement_in({**spec, **rules}, affinity=affinity)
    if at(rules, "enablePodAntiAffinity", True):
        required = rules.get("podAntiAffinityType") == "required"
        rule = term(own, rules.get("topologyKey") or HOSTNAME)
        placement = apart(placement, rule, required=required)
    volumes = [section(spec, "storage"), section(spec, "walStorage")]
    volumes += [section(each, "storage") for each in sections(spec, "tablespaces")]
    yield Sketch(
        "instances",
        count(spec, "instances", 1),
        {**section(spec, "inheritedMetadata.labels"), **own},
        {"postgres": sized(spec)},
        placement,
        [
            claim(each.get("size"), each.get("storageClass"), each.get("pvcTemplate"))
            for each in volumes
            if each
        ],
        other_labels=_app_labels(name_of(obj), "database"),
        unknown_labels={
            # The operator's settings say which of the Cluster's own labels its pods inherit.
            **{key: re.escape(value) for key, value in section(obj, "metadata.labels").items()},
            **dict.fromkeys(("role", "cnpg.io/instanceRole"), "primary|replica"),
            "cnpg.io/instanceName": names_from(name_of(obj)),
            f"{_APP}/version": ANY,
        },
    )


def _bouncers(obj: Json, _: Sequence[Json]) -> Iterator[Sketch]:
    pod, cluster = section(obj, "spec.template.spec"), at(obj, "spec.cluster.name")
    yield Sketch(
        "pgbouncer",
        count(section(obj, "spec"), "instances", 1),
        {**section(obj, "spec.template.metadata.labels"), "cnpg.io/poolerName": name_of(obj)},
        {"pgbouncer": sized({}), **containers_in(pod, "containers")},
        placement_in(pod),
        init=containers_in(pod, "initContainers"),
        resources=pod.get("resources"),
        other_labels={
            _CLUSTER: cluster,
            "cnpg.io/podRole": "pooler",
            **_app_labels(cluster, "pooler"),
        },
        omitted=omitted_in(pod),
    )


def _wanted(obj: Json) -> int:
    return number(obj, "spec.instances", 1)


_HEALTH = ready_unless(
    Halted("it is hibernated", annotation("cnpg.io/hibernation"), ["on"]),
    Halted("it is not being reconciled", annotation("cnpg.io/reconciliationLoop"), ["disabled"]),
    Sign("cnpg.io/hibernation", "it is hibernated", updating=False),
    Word(
        "phase",
        ready=["Cluster in healthy state"],
        failed=[
            "Cluster is unrecoverable and needs manual intervention",
            "Cluster cannot execute instance online upgrade due to missing architecture binary",
            "Invalid cluster definition",
        ],
        retried=[
            "Cluster has incomplete or invalid image catalog",
            "Cluster cannot proceed to reconciliation due to an unknown plugin being required",
            "Cluster cannot proceed to reconciliation due to an error while interacting with"
            " plugins",
            "Unable to create required cluster objects",
        ],
        updating=[
            "Applying configuration",
            "Cluster upgrade delayed",
            "Online upgrade in progress",
            "Primary instance is being restarted in-place",
            "Primary instance is being restarted without a switchover",
            "Switchover in progress",
            "Upgrading cluster",
            "Upgrading Postgres major version",
        ],
        detail="phaseReason",
    ),
    Needs("Ready"),
    Enough("readyInstances", _wanted, "instances ready"),
    message="it is healthy, and all its instances are ready",
)
_BACKUP = ready_unless(
    Word("phase", ["completed"], ["failed", "invalid backup definition"], detail="error"),
    message="it is complete",
)
_POOLER = ready_unless(
    Halted("it is paused", "spec.pgbouncer.paused"),
    Word("phase", ["active"], retried=["failed"], detail="phaseReason", optional=True),
    Enough("instances", _wanted, "instances made"),
    message="its instances have been made",
)
# False is no failure: the operator tries again.
_APPLIED = Profile(
    ready_unless(Word("applied", ["True"], detail="message"), message="it is applied")
)

PROFILES = {
    ("postgresql.cnpg.io", kind): profile
    for kind, profile in {
        "Cluster": operated(_HEALTH, _instances, claims_labelled(_CLUSTER), always_deleted),
        "Pooler": operated(_POOLER, _bouncers),
        "Backup": Profile(_BACKUP),
        "ScheduledBackup": Profile(exists),
        **dict.fromkeys(("Database", "DatabaseRole", "Publication", "Subscription"), _APPLIED),
    }.items()
}
