"""What a pod asked for, and what the static policy owes each of its containers for that."""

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
    """With its running containers. One that is being deleted has none: it may lose its CPUs."""
    annotations, spec = dig(pod, "metadata", "annotations") or {}, pod["spec"]
    running = []
    for kind, statuses in () if is_deleting(pod) else _STATUSES.items():
        by_name = {each["name"]: each for each in dig(pod, "status", statuses) or []}
        for container in spec.get(kind) or []:
            status = by_name.get(name := container["name"], {})
            if dig(status, "state", "running") is not None and status.get("containerID"):
                owed, ineligible = _entitlement(pod, container, status)
                running.append(
                    Container(
                        name,
                        status["containerID"].rpartition("://")[2],
                        owed,
                        ineligible,
                        ephemeral=kind == "ephemeralContainers",
                        runtime_placed=_is_runtime_placed(annotations, status, pinned=bool(owed)),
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
    """Whether CRI-O departs from the kubelet's set on purpose. Other runtimes ignore these."""
    name = status["name"]
    # OpenShift's management pods get the reserved CPUs.
    partitioned = f"resources.workload.openshift.io/{name}" in annotations and any(
        key.startswith("target.workload.openshift.io/") for key in annotations
    )
    # A pinned container gets CRI-O's shared_cpuset too.
    shares = pinned and annotations.get(f"cpu-shared.crio.io/{name}") == "enable"
    return status["containerID"].startswith("cri-o://") and (partitioned or shares)


def _entitlement(pod: Json, container: Json, status: Json) -> tuple[tuple[int, ...], str | None]:
    """How many CPUs it is owed, or else why it only looks pinned."""
    asked = _amount(container, "requests", "cpu")
    # A resize shows first in the spec, then in what is allocated, and last in what is applied.
    # The CPU manager goes by the second. The third is only worked back from the runtime's shares.
    applied = _amount(status, "requests", "cpu") or asked
    granted = parse_quantity(dig(status, "allocatedResources", "cpu") or 0) or applied
    sizes = (granted, applied, asked)
    whole = tuple(dict.fromkeys(int(n) for n in sizes if n and n.denominator == 1))
    if (qos := dig(pod, "status", "qosClass")) != "Guaranteed":
        looks_pinned = whole and asked == _amount(container, "limits", "cpu")
        return (), f"its pod is {qos}, not Guaranteed{_spoiler(pod)}" if looks_pinned else None
    if any(dig(pod, "spec", "resources", kind) for kind in ("requests", "limits")):
        pod_level = "its pod has pod-level resources, which turn exclusive CPUs off"
        return (), pod_level if whole else None
    if granted.denominator == 1:
        return whole, None
    if asked in whole:
        return (), f"its resize from {format_quantity(granted)} to {asked} CPUs is not in force"
    fraction = f"its CPU request, {format_quantity(granted)}, is not a whole number"
    return (), fraction if granted > 1 else None


def _spoiler(pod: Json) -> str:
    for container in [*pod["spec"]["containers"], *(pod["spec"].get("initContainers") or [])]:
        for resource in ("cpu", "memory"):
            request, limit = (_amount(container, kind, resource) for kind in ("requests", "limits"))
            if not limit or request != limit:
                fault = "limit differs from its request" if limit else "limit is missing"
                return f", because in the container {container['name']} the {resource} {fault}"
    return ""


def _amount(holder: Json, kind: str, resource: str) -> Fraction:
    return parse_quantity(dig(holder, "resources", kind, resource) or 0)
