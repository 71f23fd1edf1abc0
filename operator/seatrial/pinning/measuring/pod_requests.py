"""Summarizes a Pod object for the audit: its running containers, and the CPUs they should have."""

from seatrial.kube.objects import dig, is_deleting, name_of, uid_of
from seatrial.model.base import AUDIT_NAMESPACE, Json
from seatrial.model.pinning import Workloads
from seatrial.model.selector import matches
from seatrial.pinning.eligibility import eligibility_of
from seatrial.pinning.facts import Container, Pod

_DRA_DRIVER_IMAGE = "/dra-driver-cpu"
_STATIC_POD_UID = "kubernetes.io/config.mirror"
_STATUSES = {
    "initContainers": "initContainerStatuses",
    "containers": "containerStatuses",
    "ephemeralContainers": "ephemeralContainerStatuses",
}


def is_selected(pod: Json, workloads: Workloads) -> bool:
    namespace, labels = dig(pod, "metadata", "namespace"), dig(pod, "metadata", "labels") or {}
    return (
        namespace != AUDIT_NAMESPACE
        and (workloads.namespaces is None or namespace in workloads.namespaces)
        and (workloads.selector is None or matches(workloads.selector.to_json(), labels))
    )


def read_pod(pod: Json, *, selected: bool = True) -> Pod:
    """Summarize a pod and its running containers.

    A pod that is being deleted is given no containers, because it may lose its CPUs at any moment.
    """
    annotations, spec = dig(pod, "metadata", "annotations") or {}, pod["spec"]
    running, eligibilities = [], []
    for kind, statuses in () if is_deleting(pod) else _STATUSES.items():
        by_name = {each["name"]: each for each in dig(pod, "status", statuses) or []}
        for container in spec.get(kind) or []:
            status = by_name.get(name := container["name"], {})
            if dig(status, "state", "running") is not None and status.get("containerID"):
                eligibilities.append(eligibility := eligibility_of(pod, container, status))
                running.append(
                    Container(
                        name,
                        status["containerID"].rpartition("://")[2],
                        eligibility.cpu_counts,
                        eligibility.why_not if eligibility.looks_pinned else None,
                        ephemeral=kind == "ephemeralContainers",
                        runtime_placed=_is_runtime_placed(
                            annotations, status, pinned=bool(eligibility.cpu_counts)
                        ),
                        must_share=eligibility.must_share,
                    )
                )
    initial = spec.get("initContainers") or []
    is_plain = not any(each.cpu_counts or each.looks_pinned for each in eligibilities)
    return Pod(
        annotations.get(_STATIC_POD_UID) or uid_of(pod),
        pod["metadata"]["namespace"],
        name_of(pod),
        tuple(running),
        spec.get("runtimeClassName") or "",
        frozenset(each["name"] for each in initial if each.get("restartPolicy") != "Always"),
        selected,
        any(_DRA_DRIVER_IMAGE in each.get("image", "") for each in spec["containers"]),
        eligibilities[0].why_not if eligibilities and is_plain else None,
    )


def _is_runtime_placed(annotations: Json, status: Json, *, pinned: bool) -> bool:
    """Whether annotations tell CRI-O to use other CPUs than the kubelet assigned.

    Other runtimes ignore these annotations.
    """
    name = status["name"]
    # OpenShift's management pods get the reserved CPUs.
    partitioned = f"resources.workload.openshift.io/{name}" in annotations and any(
        key.startswith("target.workload.openshift.io/") for key in annotations
    )
    # With this annotation, a pinned container gets CRI-O's shared_cpuset as well as its own CPUs.
    shares = pinned and annotations.get(f"cpu-shared.crio.io/{name}") == "enable"
    return status["containerID"].startswith("cri-o://") and (partitioned or shares)
