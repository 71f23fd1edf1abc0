"""Works out from a Pod object how many exclusive CPUs each of its containers should have.

The kubelet's static policy assigns them to a container whose pod is Guaranteed and whose CPU
request is a whole number.
"""

from fractions import Fraction

from seatrial.kube.objects import dig, is_deleting, name_of, uid_of
from seatrial.model.base import AUDIT_NAMESPACE, Json
from seatrial.model.pinning import Workloads
from seatrial.model.quantity import format_quantity, parse_quantity
from seatrial.model.selector import matches
from seatrial.pinning.facts import Container, Pod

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
    running = []
    for kind, statuses in () if is_deleting(pod) else _STATUSES.items():
        by_name = {each["name"]: each for each in dig(pod, "status", statuses) or []}
        for container in spec.get(kind) or []:
            status = by_name.get(name := container["name"], {})
            if dig(status, "state", "running") is not None and status.get("containerID"):
                expected, ineligible = _expected_exclusive_cpus(pod, container, status)
                running.append(
                    Container(
                        name,
                        status["containerID"].rpartition("://")[2],
                        expected,
                        ineligible,
                        ephemeral=kind == "ephemeralContainers",
                        runtime_placed=_is_runtime_placed(
                            annotations, status, pinned=bool(expected)
                        ),
                    )
                )
    initial = spec.get("initContainers") or []
    return Pod(
        annotations.get(_STATIC_POD_UID) or uid_of(pod),
        pod["metadata"]["namespace"],
        name_of(pod),
        tuple(running),
        spec.get("runtimeClassName") or "",
        frozenset(each["name"] for each in initial if each.get("restartPolicy") != "Always"),
        selected,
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


def _expected_exclusive_cpus(
    pod: Json, container: Json, status: Json
) -> tuple[tuple[int, ...], str | None]:
    """The acceptable numbers of exclusive CPUs for a container, and why it gets none.

    The reason is given only if the container's resources look as if it were meant to be pinned.
    """
    asked = _amount(container, "requests", "cpu")
    # A resize shows first in the spec, then in status.allocatedResources, and last in
    # status.resources. The CPU manager follows allocatedResources. status.resources is only derived
    # from the runtime's CPU shares.
    applied = _amount(status, "requests", "cpu") or asked
    granted = parse_quantity(dig(status, "allocatedResources", "cpu") or 0) or applied
    sizes = (granted, applied, asked)
    whole = tuple(dict.fromkeys(int(n) for n in sizes if n and n.denominator == 1))
    if (qos := dig(pod, "status", "qosClass")) != "Guaranteed":
        looks_pinned = whole and asked == _amount(container, "limits", "cpu")
        return (
            (),
            f"its pod is {qos}, not Guaranteed{_why_not_guaranteed(pod)}" if looks_pinned else None,
        )
    if any(dig(pod, "spec", "resources", kind) for kind in ("requests", "limits")):
        pod_level = "its pod has pod-level resources, which turn exclusive CPUs off"
        return (), pod_level if whole else None
    if granted.denominator == 1:
        return whole, None
    if asked in whole:
        return (
            (),
            f"its resize from {format_quantity(granted)} to {asked} CPUs has not been applied",
        )
    fraction = f"its CPU request, {format_quantity(granted)}, is not a whole number"
    return (), fraction if granted > 1 else None


def _why_not_guaranteed(pod: Json) -> str:
    for container in [*pod["spec"]["containers"], *(pod["spec"].get("initContainers") or [])]:
        for resource in ("cpu", "memory"):
            request, limit = (_amount(container, kind, resource) for kind in ("requests", "limits"))
            if not limit or request != limit:
                fault = "limit differs from its request" if limit else "limit is missing"
                return f", because in the container {container['name']} the {resource} {fault}"
    return ""


def _amount(container_or_status: Json, kind: str, resource: str) -> Fraction:
    return parse_quantity(dig(container_or_status, "resources", kind, resource) or 0)
