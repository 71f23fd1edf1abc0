"""Checks, after a probe's claims are deleted, that their volumes and attachments go too.

Only the storage driver removes PersistentVolumes and VolumeAttachments, so Seatrial can only wait
for them and report those that stay.
"""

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
    """Wait for the probe's volumes and attachments to be deleted. Returns those that remain."""
    owner = context.owner
    try:
        spec = context.spec
    # An invalid spec must not block the deletion of the probe.
    except ValidationError:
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
        # Search the cluster's objects only once, because `remaining` runs at every change to any of
        # them.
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

        seconds = min(spec.effective_sample_timeout, _MAX_SECONDS)
        await within(seconds, lambda: not remaining(), volumes, attachments)
        return remaining()
