"""What outlives a probe's claims: their volumes and attachments, which only the driver removes."""

from typing import Any

from pydantic import ValidationError

from seatrial.kube.informer import within
from seatrial.kube.objects import name_of
from seatrial.kube.resources import PERSISTENT_VOLUMES, VOLUME_ATTACHMENTS
from seatrial.model.attach import AttachSpec
from seatrial.model.base import Json
from seatrial.runtime.context import ReconcileContext

_MAX_SECONDS = 120


async def leftovers(context: ReconcileContext[AttachSpec, Any]) -> list[str]:
    """Waits for them to go, and returns the names of those that will not."""
    owner = context.owner
    try:
        spec = context.spec
    except ValidationError:  # which must not keep the resource from being deleted
        spec = AttachSpec()
    if spec.observe:
        return []

    def is_ours(volume: Json) -> bool:
        claim = volume["spec"].get("claimRef") or {}
        here = claim.get("namespace") == owner.namespace
        return bool(here and claim.get("name", "").startswith(owner.name("volume-")))

    async with (
        context.cluster.watch(PERSISTENT_VOLUMES) as volumes,
        context.cluster.watch(VOLUME_ATTACHMENTS) as attachments,
    ):
        # The cluster's are searched once, since each of its changes prompts another look.
        ours = {name_of(each) for each in volumes if is_ours(each)}
        attached = [
            name_of(each)
            for each in attachments
            if each["spec"]["source"].get("persistentVolumeName") in ours
        ]

        def remaining() -> list[str]:
            held = [f"VolumeAttachment/{name}" for name in attached if attachments.get(name)]
            return held + [
                f"PersistentVolume/{name_of(each)}"
                for each in filter(None, map(volumes.get, sorted(ours)))
                if each["spec"].get("persistentVolumeReclaimPolicy") != "Retain"
            ]

        seconds = min(spec.patience, _MAX_SECONDS)
        await within(seconds, lambda: not remaining(), volumes, attachments)
        return remaining()
