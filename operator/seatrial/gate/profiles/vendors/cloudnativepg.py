"""The profiles for CloudNativePG.

They predict the pods and claims of a Cluster or a Pooler, so that capacity can be reserved for
them, and judge the health of those and of the operator's other kinds.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from seatrial.gate.profiles.checks import (
    MinimumCount,
    NotReadyCondition,
    Paused,
    RequiredCondition,
    StatusField,
    Stopped,
    ready_unless,
    stopped,
)
from seatrial.gate.profiles.fields import annotation, at, count, listed, number, section, sections
from seatrial.gate.profiles.placement import (
    HOSTNAME,
    names_from,
    omitted_in,
    placement_in,
    term,
    with_anti_affinity,
)
from seatrial.gate.profiles.pod_shapes import (
    PodShape,
    always_deleted,
    claim,
    claims_labelled,
    containers_in,
    operator_profile,
    sized,
)
from seatrial.gate.profiles.profile import ANY, Profile, Reading, Rollout, exists
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.gate import Health

_CLUSTER = "cnpg.io/cluster"
_POD_PATCH = "cnpg.io/podPatch"
_APP = "app.kubernetes.io"


def _app_labels(cluster: str | None, component: str) -> Json:
    labels = {
        "name": "postgresql",
        "instance": cluster,
        "component": component,
        "managed-by": "cloudnative-pg",
    }
    return {f"{_APP}/{key}": value for key, value in labels.items() if value}


def _claims(spec: Json) -> list[Json]:
    """The claims of one instance."""
    volumes = [section(spec, "storage"), section(spec, "walStorage")]
    volumes += [section(each, "storage") for each in sections(spec, "tablespaces")]
    if scratch := section(spec, "ephemeralVolumeSource.volumeClaimTemplate.spec"):
        volumes.append({"pvcTemplate": scratch})
    return [
        claim(each.get("size"), each.get("storageClass"), each.get("pvcTemplate"))
        for each in volumes
        if each
    ]


def _rollout(obj: Json) -> Rollout | None:
    if at(obj, annotation("cnpg.io/reconcilePodSpec")) == "disabled":
        return None
    spec = section(obj, "spec")
    fields = ("imageName", "imageCatalogRef.major", "env", "envFrom")
    return Rollout([*(at(spec, each) or None for each in fields), len(_claims(spec))])


def _instances(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    """The PostgreSQL pods of a Cluster."""
    spec, rules = section(obj, "spec"), section(obj, "spec.affinity")
    own = {_CLUSTER: name_of(obj), "cnpg.io/podRole": "instance"}  # Job pods do not have this role.
    affinity = {
        "nodeAffinity": rules.get("nodeAffinity"),
        "podAffinity": rules.get("additionalPodAffinity"),
        "podAntiAffinity": rules.get("additionalPodAntiAffinity"),
    }
    placement = placement_in({**spec, **rules}, affinity=affinity)
    if at(rules, "enablePodAntiAffinity", True):
        required = rules.get("podAntiAffinityType") == "required"
        rule = term(own, rules.get("topologyKey") or HOSTNAME)
        placement = with_anti_affinity(placement, rule, required=required)
    yield PodShape(
        "instances",
        count(spec, "instances", 1),
        {**section(spec, "inheritedMetadata.labels"), **own},
        {"postgres": sized(spec)},
        placement,
        _claims(spec),
        other_labels=_app_labels(name_of(obj), "database"),
        unknown_labels={
            # The operator's settings say which of the Cluster's own labels its pods inherit.
            **{key: re.escape(value) for key, value in section(obj, "metadata.labels").items()},
            **dict.fromkeys(("role", "cnpg.io/instanceRole"), "primary|replica"),
            "cnpg.io/instanceName": names_from(name_of(obj)),
            f"{_APP}/version": ANY,
        },
        omitted=[_POD_PATCH] if at(obj, annotation(_POD_PATCH)) else [],
        job_labels={_CLUSTER: name_of(obj), "cnpg.io/jobRole": None},
        rollout=_rollout(obj),
    )


def _services(specs: Sequence[Json]) -> Counter[str]:
    """What Services with these specs count as in a quota. A LoadBalancer also has a node port."""
    found = Counter({"services": len(specs)})
    for spec in specs:
        is_balanced = spec.get("type") == "LoadBalancer"
        found["services.loadbalancers"] += is_balanced
        found["services.nodeports"] += spec.get("type") == "NodePort" or (
            is_balanced and spec.get("allocateLoadBalancerNodePorts") is not False
        )
    return found


def _secrets(spec: Json) -> int:
    """Count the Secrets that the operator generates: each one that the spec does not supply."""
    given, bootstrap = section(spec, "certificates"), section(spec, "bootstrap")
    initdb = section(bootstrap, "initdb")
    is_new = "initdb" in bootstrap or not bootstrap
    made = (
        not (given.get("serverCASecret") and given.get("clientCASecret")),
        not given.get("serverTLSSecret"),
        not given.get("replicationTLSSecret"),
        is_new and not initdb.get("secret") and not initdb.get("import"),
        spec.get("enableSuperuserAccess") and not spec.get("superuserSecret"),
    )
    return sum(map(bool, made))


def _cluster_objects(obj: Json) -> Counter[str]:
    """The objects other than instances and claims that a Cluster adds to a quota's counts."""
    spec, services = section(obj, "spec"), section(obj, "spec.managed.services")
    usual = {"r", "ro", "rw"} - set(at(services, "disabledDefaultServices", []))
    more = [section(each, "serviceTemplate.spec") for each in sections(services, "additional")]
    instances = count(spec, "instances", 1)
    # There is one PodDisruptionBudget for the primary, and one for two or more replicas.
    budgets = 2 if instances > 2 else 1
    has_budgets = at(spec, "enablePDB", True) and not at(spec, "nodeMaintenanceWindow.inProgress")
    others = {
        "secrets": _secrets(spec),
        # Each instance's Job stays until all are ready, and so does its finished pod.
        "jobs.batch": instances,
        "pods": instances,
        "poddisruptionbudgets.policy": budgets if has_budgets else 0,
        "serviceaccounts": 0 if spec.get("serviceAccountName") else 1,
        "roles.rbac.authorization.k8s.io": 1,
        "rolebindings.rbac.authorization.k8s.io": 1,
    }
    return _services([*({} for _ in usual), *more]) + Counter(others)


def _pooler_objects(obj: Json) -> Counter[str]:
    return _services([section(obj, "spec.serviceTemplate.spec")]) + Counter(["deployments.apps"])


def _pooler_pods(obj: Json, _: Sequence[Json]) -> Iterator[PodShape]:
    pod, cluster = section(obj, "spec.template.spec"), at(obj, "spec.cluster.name")
    yield PodShape(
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


def _fenced(obj: Json) -> Reading | None:
    """Check for fencing, which stops PostgreSQL but keeps its pod.

    A fenced primary stops the database, because no replica is promoted.
    """
    try:
        names = json.loads(at(obj, annotation("cnpg.io/fencedInstances"), "[]"))
    except (TypeError, ValueError):
        return None  # The operator ignores a malformed annotation too.
    if not isinstance(names, list):
        return None
    if "*" in names:
        return stopped("all its instances are fenced")
    if any(each and each == at(obj, "status.currentPrimary") for each in names):
        return stopped("its primary is fenced")
    if any(each in names for each in listed(obj, "status.instanceNames")):
        return Reading(Health.PROGRESSING, "one of its replicas is fenced", updating=False)
    return None


_HEALTH = ready_unless(
    Stopped("it is hibernated", annotation("cnpg.io/hibernation"), ["on"]),
    Paused("it is not being reconciled", annotation("cnpg.io/reconciliationLoop"), ["disabled"]),
    _fenced,
    NotReadyCondition("cnpg.io/hibernation", "it is waking from hibernation"),
    StatusField(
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
            "Waiting for user action",
        ],
        detail="phaseReason",
    ),
    RequiredCondition("Ready"),
    MinimumCount("readyInstances", _wanted, "instances ready"),
    message="it is healthy, and all its instances are ready",
)
_BACKUP = ready_unless(
    StatusField("phase", ["completed"], ["failed", "invalid backup definition"], detail="error"),
    message="it is complete",
)
_POOLER = ready_unless(
    Stopped("it is paused", "spec.pgbouncer.paused"),
    StatusField("phase", ["active"], retried=["failed"], detail="phaseReason", optional=True),
    MinimumCount("instances", _wanted, "instances created"),
    message="its instances have been created",
)
# `applied: false` is not a failure, because the operator tries again.
_APPLIED = Profile(
    ready_unless(StatusField("applied", ["True"], detail="message"), message="it is applied")
)

PROFILES = {
    ("postgresql.cnpg.io", kind): profile
    for kind, profile in {
        "Cluster": operator_profile(
            _HEALTH, _instances, claims_labelled(_CLUSTER), always_deleted, objects=_cluster_objects
        ),
        "Pooler": operator_profile(_POOLER, _pooler_pods, objects=_pooler_objects),
        "Backup": Profile(_BACKUP),
        "ScheduledBackup": Profile(exists, runs_once=False),
        **dict.fromkeys(("Database", "DatabaseRole", "Publication", "Subscription"), _APPLIED),
    }.items()
}
