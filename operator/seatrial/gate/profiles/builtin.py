"""The profiles of Kubernetes' own kinds, such as StatefulSet and Job.

A profile predicts an object's pods from its manifest, and judges from its status if it is ready.
"""

from collections.abc import Sequence
from dataclasses import replace

from seatrial.gate.profiles.checks import stopped
from seatrial.gate.profiles.fields import at, count, listed, number, section, sections
from seatrial.gate.profiles.placement import ordinal_labels
from seatrial.gate.profiles.pod_shapes import claim_from, deleted_by_policy
from seatrial.gate.profiles.profile import (
    NAME_PREFIX,
    PER_POD_CLAIM,
    MatchLabels,
    Profile,
    Reading,
    Replicas,
    exists,
)
from seatrial.kube.objects import condition_of, is_ready, name_of
from seatrial.model.base import Json
from seatrial.model.gate import Health
from seatrial.model.verdict import counted


def _replicated_pods(obj: Json, _: Sequence[Json]) -> list[Replicas]:
    """The pods of a workload with a pod template: a StatefulSet, a Deployment or a Job."""
    spec, pod = obj["spec"], obj["spec"]["template"]
    claims = {name_of(each): claim_from(each) for each in sections(spec, "volumeClaimTemplates")}
    volumes = [each for each in sections(pod, "spec.volumes") if each["name"] not in claims]
    volumes += [
        {"name": each, "persistentVolumeClaim": {"claimName": PER_POD_CLAIM}} for each in claims
    ]
    metadata = {**section(pod, "metadata"), "labels": section(pod, "metadata.labels")}
    pod = {"metadata": metadata, "spec": {**pod["spec"], "volumes": volumes}}
    omitted = ["resourceClaims"] if pod["spec"].get("resourceClaims") else []
    replicas = count(spec, "replicas", 1)
    return [Replicas("pods", replicas, pod, list(claims.values()), omitted=omitted)]


def _stateful_pods(obj: Json, companions: Sequence[Json]) -> list[Replicas]:
    (pods,) = _replicated_pods(obj, companions)
    return [replace(pods, unknown_labels=ordinal_labels(name_of(obj)))]


def _job_pods(job: Json, companions: Sequence[Json]) -> list[Replicas]:
    at_once = count(job["spec"], "parallelism", 1)
    at_once = min(at_once, count(job["spec"], "completions", at_once))
    (pods,) = _replicated_pods(job, companions)
    named = dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), name_of(job))
    return [replace(pods, count=at_once, other_labels=named)]


def _replicated_health(obj: Json) -> Reading:
    """The health of a StatefulSet or a Deployment."""
    wanted, ready = number(obj, "spec.replicas", 1), number(obj, "status.readyReplicas")
    if at(obj, "status.observedGeneration") is None:
        return Reading(Health.PROGRESSING, "its controller has not seen it yet")
    if not wanted:
        return stopped("it is scaled to zero")
    message = f"{ready} of {counted(wanted, 'pod')} ready"
    held_back = number(obj, "spec.updateStrategy.rollingUpdate.partition")
    rolls = at(obj, "spec.updateStrategy.type") != "OnDelete"
    if ready >= wanted and rolls and number(obj, "status.updatedReplicas") < wanted - held_back:
        return Reading(Health.PROGRESSING, f"{message}, but an update is under way", updating=True)
    if ready >= wanted:
        return Reading(Health.READY, message)
    if not ready and wanted > 1:  # A rolling update never takes all pods down.
        return Reading(Health.PROGRESSING, message, updating=False)
    # With a partition, the two revisions differ permanently.
    revised = at(obj, "status.currentRevision") != at(obj, "status.updateRevision")
    if rolls and not held_back and revised:
        return Reading(Health.PROGRESSING, f"{message}, and an update is under way", updating=True)
    return Reading(Health.PROGRESSING, message)


def _stateful_set_claims(manifest: Json) -> list[MatchLabels]:
    templates = listed(manifest, "spec.volumeClaimTemplates")
    return [{NAME_PREFIX: f"{at(each, 'metadata.name')}-{name_of(manifest)}"} for each in templates]


def _job_health(job: Json) -> Reading:
    if (failed := condition_of(job, "Failed")).get("status") == "True":
        return Reading(
            Health.FAILED,
            "it has given up",
            quote=failed.get("message") or failed.get("reason", ""),
        )
    if condition_of(job, "Complete").get("status") == "True":
        return Reading(Health.READY, "it is complete")
    return Reading(Health.PROGRESSING, "it has not completed yet")


def _has_ttl(job: Json) -> bool:
    return at(job, "spec.ttlSecondsAfterFinished") is not None


def _pod_health(pod: Json) -> Reading:
    """A pod that restarts is ready when it is Ready, and any other when it has succeeded."""
    phase = at(pod, "status.phase", "Pending")
    serves = at(pod, "spec.restartPolicy", "Always") == "Always"
    if phase == "Failed":
        return Reading(Health.FAILED, "it has failed")
    # A program may exit with 0 on SIGTERM, so Succeeded does not prove that it finished. A grace
    # period shows that the pod was still running when it was deleted.
    evicted = phase == "Succeeded" and condition_of(pod, "DisruptionTarget").get("status") == "True"
    if not serves and (evicted or at(pod, "metadata.deletionGracePeriodSeconds")):
        return Reading(Health.FAILED, "it was stopped, and may not have done all its work")
    done = is_ready(pod) if serves else phase == "Succeeded"
    return Reading(Health.READY if done else Health.PROGRESSING, f"it is {phase}")


BUILT_IN = {
    ("apps", "StatefulSet"): Profile(
        _replicated_health,
        _stateful_pods,
        database=True,
        claims=_stateful_set_claims,
        deletes_claims=deleted_by_policy("spec.persistentVolumeClaimRetentionPolicy"),
    ),
    ("apps", "Deployment"): Profile(_replicated_health, _replicated_pods),
    ("batch", "Job"): Profile(_job_health, _job_pods, may_delete_itself=_has_ttl),
    ("", "Pod"): Profile(_pod_health, may_delete_itself=lambda _: True),
    # These have a status, but never a Ready condition.
    ("", "PersistentVolumeClaim"): Profile(exists),
    ("", "Service"): Profile(exists),
    ("batch", "CronJob"): Profile(exists),
    ("networking.k8s.io", "Ingress"): Profile(exists),
    ("policy", "PodDisruptionBudget"): Profile(exists),
}
