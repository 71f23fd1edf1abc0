"""Recognizes a pod that has been Ready and is starting again, as after its node rebooted.

Its first start is then of no interest. It is explained as a new pod, created when it stopped being
Ready.
"""

from seatrial.attach.explaining.timestamps import SLACK_SECONDS, moment, was_never_ready
from seatrial.attach.measuring.events import SETUP_FAILURES
from seatrial.kube.informer import Change
from seatrial.kube.objects import condition_of, dig, is_ready
from seatrial.model.base import Json

_SANDBOX = "PodReadyToStartContainers"


def is_starting_again(pod: Json, events: list[Change]) -> bool:
    """Whether the whole pod is being set up again, which a container's own restart is not."""
    containers = dig(pod, "status", "containerStatuses") or []
    if (
        is_ready(pod)
        or was_never_ready(pod)
        or any(dig(it, "state", "running") for it in containers)
    ):
        return False
    ran = [_started(each.get(state)) for each in containers for state in ("state", "lastState")]
    since = max([_unready_since(pod), *ran])
    return (
        dig(pod, "status", "phase") == "Pending"
        or condition_of(pod, _SANDBOX).get("status") == "False"
        or any(it.at > since and it.object.get("reason") in SETUP_FAILURES for it in events)
    )


def without_earlier_runs(pod: Json, events: list[Change]) -> tuple[Json, list[Change]]:
    """The pod and its Events, as if it had been created when it stopped being Ready."""
    ready, sandbox = condition_of(pod, "Ready"), condition_of(pod, _SANDBOX)
    created, since = ready["lastTransitionTime"], _unready_since(pod)
    is_new = (moment(sandbox.get("lastTransitionTime")) or 0) > since
    status = {"phase": "Pending", "conditions": [ready, sandbox] if is_new else [ready]}
    for key in ("initContainerStatuses", "containerStatuses"):
        states = (each.get("state") or {} for each in pod["status"].get(key) or [])
        status[key] = [
            {"state": it if "waiting" in it or _started(it) > since else {}} for it in states
        ]
    metadata = {**pod["metadata"], "creationTimestamp": created}
    return {**pod, "metadata": metadata, "status": status}, [it for it in events if it.at > since]


def _unready_since(pod: Json) -> float:
    return (moment(condition_of(pod, "Ready").get("lastTransitionTime")) or 0) - SLACK_SECONDS


def _started(state: Json | None) -> float:
    return moment(dig(state, "running", "startedAt") or dig(state, "terminated", "startedAt")) or 0
