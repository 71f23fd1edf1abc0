"""Pods that run one of Seatrial's programs."""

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
"""The program of a pod that only occupies its place."""

IMAGE_EVENTS = ("Pulling", "Pulled")
"""The earliest sure sign that a pod's volumes are mounted and its sandbox is up."""

_STAY_PUT = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
# A mesh's sidecar would change what is measured.
_NO_SIDECAR_LABELS = {"sidecar.istio.io/inject": "false"}
_NO_SIDECAR_ANNOTATIONS = {"linkerd.io/inject": "disabled"}
_HOPELESS = {"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}
_START_SECONDS = 600  # an autoscaler may have to add a node first


def program_pod(
    name: str,
    role: str,
    image: str,
    program: str,
    arguments: Sequence[str] = (),
    options: PodOptions | None = None,
) -> Json:
    """A small pod, within the `restricted` Pod Security level, for the caller to add to."""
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
                **_STAY_PUT,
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
    """A `program_pod` that follows spec.pods, and stops by itself should the operator vanish.

    With `keep_cpu`, spec.pods.resources does not change the pod's CPU.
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
    """A copy that has those Secrets besides its own."""
    own = [each["name"] for each in pod["spec"].get("imagePullSecrets", [])]
    secrets = [{"name": name} for name in dict.fromkeys([*own, *names])]
    return {**pod, "spec": {**pod["spec"], "imagePullSecrets": secrets}} if secrets else pod


def on_node(node: str) -> Json:
    """An affinity for one node. Unlike spec.nodeName, it leaves the scheduler its part."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    required = {"nodeSelectorTerms": [term]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def has_started(pod: Json) -> bool:
    """Whether its container runs or has run, so that it has a log."""
    return any("running" in state or "terminated" in state for state in _container_states(pod))


def termination(pod: Json) -> Json | None:
    """How its container ended, if it has."""
    return next(filter(None, (state.get("terminated") for state in _container_states(pod))), None)


def why_waiting(pod: Json) -> str | None:
    """The scheduler's or the kubelet's own words."""
    scheduled = condition_of(pod, "PodScheduled")
    if scheduled.get("status") == "False":
        return str(scheduled.get("message") or scheduled.get("reason"))
    reasons = (state.get("waiting", {}).get("message") for state in _container_states(pod))
    return next(filter(None, reasons), None)


def _check_viable(pod: Json, *, gone: bool) -> None:
    subject = f"Pod/{name_of(pod)}"
    for state in _container_states(pod):
        if dig(state, "waiting", "reason") in _HOPELESS:
            message = f"Seatrial's image cannot be pulled: {why_waiting(pod)}"
            remedy = (
                "Check the operator's image setting, and that this namespace has its pull secret."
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
    """Gives the pod's latest state, and raises CannotMeasure once it can never start."""
    seen = False

    def latest() -> Json:
        nonlocal seen
        pod = pods.get(name_of(created))
        if pod is None or uid_of(pod) != uid_of(created):
            _check_viable(created, gone=seen)  # if never seen, the watch has yet to catch up
            return created
        seen = True
        _check_viable(pod, gone=False)
        return pod

    return latest


async def await_pod(
    pods: Informer,
    created: Json,
    condition: Callable[[Json], bool] = has_started,
    seconds: float = _START_SECONDS,
) -> Json:
    """The pod once `condition` holds. Raises CannotMeasure, with the reason, if it never does."""
    latest = tracker(pods, created)
    if await within(seconds, lambda: condition(latest()), pods):
        return latest()
    message = f"The pod did not start: {why_waiting(latest()) or 'no reason is given.'}"
    remedy = "Check the pod's Events, and spec.pods."
    raise CannotMeasure(CommonCode.POD_NOT_STARTED, f"Pod/{name_of(created)}", message, remedy)


def _container_states(pod: Json) -> list[Json]:
    return [each.get("state", {}) for each in dig(pod, "status", "containerStatuses") or []]
