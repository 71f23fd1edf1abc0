"""Leaves a pod's user and group to admission, where a policy insists on assigning them.

OpenShift's restricted policy gives each namespace a range of IDs. It fills in a missing `runAsUser`
or `fsGroup` from that range, and refuses any other value. Elsewhere nothing fills them in, and a
pod without them cannot write to a new volume, or run a stock image as another user than root.
"""

from seatrial.kube.client import Client
from seatrial.kube.errors import Conflict, Denied, Refused
from seatrial.kube.objects import dig
from seatrial.kube.resources import PODS
from seatrial.model.base import Json

DEFAULT_ID = 65532
"""The user and the group of Seatrial's image. A pod that names it would accept any other."""

_FIELDS = ("runAsUser", "runAsGroup", "fsGroup")


async def create_pod(client: Client, namespace: str, pod: Json) -> Json:
    """Create the pod. If it is refused, leave out each default ID that admission would fill in."""
    defaults = [it for it in _FIELDS if dig(pod, "spec", "securityContext", it) == DEFAULT_ID]
    try:
        return await client.create(PODS, namespace, pod)
    except (Conflict, Denied):
        raise
    except Refused:
        if not defaults:
            raise
        admitted = await client.create(PODS, namespace, _without(pod, defaults), dry_run=True)
        if not (assigned := [each for each in defaults if _has(admitted, each)]):
            raise
    if "runAsUser" in assigned and "runAsGroup" in defaults:
        assigned.append("runAsGroup")  # A runtime refuses a sandbox with a group and no user.
    return await client.create(PODS, namespace, _without(pod, assigned))


def _without(pod: Json, fields: list[str]) -> Json:
    kept = {key: it for key, it in pod["spec"]["securityContext"].items() if key not in fields}
    return {**pod, "spec": {**pod["spec"], "securityContext": kept}}


def _has(pod: Json, field: str) -> bool:
    """OpenShift sets the group on the pod, and the user on each container."""
    places = (pod["spec"], pod["spec"]["containers"][0])
    return any(dig(each, "securityContext", field) is not None for each in places)
