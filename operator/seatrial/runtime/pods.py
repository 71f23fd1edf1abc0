"""Builds the pods that run Seatrial's own programs, and follows them until they have started."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from seatrial.kube.informer import Informer, within
from seatrial.kube.objects import condition_of, dig, is_deleting, name_of, uid_of
from seatrial.model.base import ROLE_LABEL, Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.trial import PodOptions
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.pod_resources import SMALL, fit_resources
from seatrial.runtime.run import Run

IDLE = "seatrial.inpod"
"""The module to run in a pod that does nothing but occupy its node."""

IMAGE_EVENTS = ("Pulling", "Pulled")
"""The first Event reasons that prove that a pod's volumes are mounted and its sandbox is up."""

_NO_EVICTION_ANNOTATIONS = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
# A mesh's sidecar would change what is measured.
_NO_SIDECAR_LABELS = {"sidecar.istio.io/inject": "false"}
_NO_SIDECAR_ANNOTATIONS = {"linkerd.io/inject": "disabled"}
_IMAGE_PULL_FAILURES = {"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}
_START_SECONDS = 600  # an autoscaler may have to add a node first


def program_pod(
    name: str,
    role: str,
    image: str,
    program: str,
    arguments: Sequence[str] = (),
    options: PodOptions | None = None,
) -> Json:
    """Return a small pod that runs a Python module, at the `restricted` Pod Security level."""
    settings = options.to_json() if options else {}
    settings.pop("resources", None)  # they belong to the container, and `trial_pod` sets them
    container = {
        "name": role,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        # The kubelet would expand $(NAME) in an argument; $$ stands for $.
        "command": ["python", "-m", program, *(each.replace("$", "$$") for each in arguments)],
        "resources": deepcopy(SMALL),
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    return {
        "metadata": {
            "name": name,
            "labels": {**_NO_SIDECAR_LABELS, **settings.pop("labels", {}), ROLE_LABEL: role},
            "annotations": {
                **_NO_EVICTION_ANNOTATIONS,
                **_NO_SIDECAR_ANNOTATIONS,
                **settings.pop("annotations", {}),
            },
        },
        "spec": {
            **settings,
            "nodeSelector": {"kubernetes.io/os": "linux", **settings.get("nodeSelector", {})},
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 5,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "dnsPolicy": "Default",  # none of them needs the cluster's DNS
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
        },
    }


def trial_pod(
    run: Run[Any],
    suffix: str,
    role: str,
    program: str,
    arguments: Sequence[str] = (),
    default_resources: Json = SMALL,
    *,
    keep_cpu: bool = False,
) -> Json:
    """Return a `program_pod` for a trial's run, with spec.pods and the LimitRanges applied.

    The pod has a deadline, so that it ends even if the operator is gone. With `keep_cpu`,
    spec.pods.resources does not change its CPU.
    """
    name = run.owner.name(suffix)
    pod = program_pod(name, role, run.cluster.image, program, arguments, run.spec.pods)
    options = run.spec.pods
    from_spec = options.resources.to_json() if options and options.resources else {}
    if keep_cpu:
        from_spec = {field: {**amounts, "cpu": None} for field, amounts in from_spec.items()}
    resources = fit_resources(default_resources, from_spec, run.limit_ranges)
    pod["spec"]["containers"][0]["resources"] = resources
    pod["spec"]["activeDeadlineSeconds"] = math.ceil(run.spec.timeout) + 60
    return with_pull_secrets(pod, run.cluster.pull_secrets)


def with_pull_secrets(pod: Json, names: Sequence[str]) -> Json:
    """Return a copy of the pod with the named image pull Secrets added to its own."""
    own = [each["name"] for each in pod["spec"].get("imagePullSecrets", [])]
    secrets = [{"name": name} for name in dict.fromkeys([*own, *names])]
    return {**pod, "spec": {**pod["spec"], "imagePullSecrets": secrets}} if secrets else pod


def on_node(node: str) -> Json:
    """Return an affinity for one node. Unlike spec.nodeName, it does not bypass the scheduler."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    required = {"nodeSelectorTerms": [term]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def has_started(pod: Json) -> bool:
    """Whether its container runs or has run, so that it has a log."""
    return any("running" in state or "terminated" in state for state in _container_states(pod))


def termination(pod: Json) -> Json | None:
    """Return the `terminated` state of the pod's container, or None if it has not ended."""
    return next(filter(None, (state.get("terminated") for state in _container_states(pod))), None)


def why_waiting(pod: Json) -> str | None:
    """Return the scheduler's or the kubelet's message about why the pod has not started."""
    scheduled = condition_of(pod, "PodScheduled")
    if scheduled.get("status") == "False":
        return str(scheduled.get("message") or scheduled.get("reason"))
    reasons = (state.get("waiting", {}).get("message") for state in _container_states(pod))
    return next(filter(None, reasons), None)


def _check_can_start(pod: Json, *, gone: bool) -> None:
    """Raise CannotMeasure if the pod was deleted or can never start."""
    subject = f"Pod/{name_of(pod)}"
    for state in _container_states(pod):
        if dig(state, "waiting", "reason") in _IMAGE_PULL_FAILURES:
            message = f"The pod's image cannot be pulled: {why_waiting(pod)}"
            remedy = (
                "Check the operator's image setting, or --base-image of `seatrial check`, and that"
                " this namespace has the image's pull secret."
            )
            raise CannotMeasure(CommonCode.IMAGE_UNAVAILABLE, subject, message, remedy)
    if gone or is_deleting(pod):
        remedy = "Run it again when no node is being drained."
        raise CannotMeasure(CommonCode.POD_LOST, subject, "Something else deleted the pod.", remedy)
    if dig(pod, "status", "phase") == "Failed" and not has_started(pod):
        message = f"{dig(pod, 'status', 'reason')}: {dig(pod, 'status', 'message')}"
        raise CannotMeasure(
            CommonCode.POD_NOT_STARTED, subject, message, "Fix what the kubelet names."
        )


def tracker(pods: Informer, created: Json) -> Callable[[], Json]:
    """Return a function that gives the latest state of a pod that was just created.

    That function raises CannotMeasure if the pod was deleted or can never start.
    """
    seen = False

    def latest() -> Json:
        nonlocal seen
        pod = pods.get(name_of(created))
        if pod is None or uid_of(pod) != uid_of(created):
            # A pod that the informer has never had is not gone: its event has yet to arrive.
            _check_can_start(created, gone=seen)
            return created
        seen = True
        _check_can_start(pod, gone=False)
        return pod

    return latest


async def await_pod(
    pods: Informer,
    created: Json,
    condition: Callable[[Json], bool] = has_started,
    seconds: float = _START_SECONDS,
) -> Json:
    """Wait until `condition` holds, and return the pod. Raise CannotMeasure if it never does."""
    latest = tracker(pods, created)
    if await within(seconds, lambda: condition(latest()), pods):
        return latest()
    message = f"The pod did not start: {why_waiting(latest()) or 'no reason is given.'}"
    remedy = "Check the pod's Events, and spec.pods."
    raise CannotMeasure(CommonCode.POD_NOT_STARTED, f"Pod/{name_of(created)}", message, remedy)


def _container_states(pod: Json) -> list[Json]:
    return [each.get("state", {}) for each in dig(pod, "status", "containerStatuses") or []]
