"""What outlives a probe's claims: their volumes and attachments, which only the driver removes."""

from typing import Any

from pydantic import ValidationError

from seatrial.attach.measuring.watching import watch_attachments, watch_volumes
from seatrial.kube.mirror import within
from seatrial.kube.objects import dig, name_of
from seatrial.model.attach import AttachSpec
from seatrial.model.base import Json
from seatrial.runtime.subject import Subject

_MAX_SECONDS = 120


async def leftovers(subject: Subject[AttachSpec, Any]) -> list[str]:
    """Waits for them to go, and returns the names of those that will not."""
    owner = subject.owner
    try:
        spec = subject.spec
    except ValidationError:  # which must not keep the resource from being deleted
        spec = AttachSpec()
    if spec.observe:
        return []

    def is_ours(volume: Json) -> bool:
        claim = dig(volume, "spec", "claimRef") or {}
        named_so = claim.get("name", "").startswith(owner.name("volume-"))
        return named_so and claim.get("namespace") == owner.namespace

    async with (
        watch_volumes(subject.cluster) as volumes,
        watch_attachments(subject.cluster) as attachments,
    ):
        ours = {name_of(each) for each in volumes if is_ours(each)}

        def remaining() -> list[str]:
            held = [
                f"VolumeAttachment/{name_of(each)}"
                for each in attachments
                if dig(each, "spec", "source", "persistentVolumeName") in ours
            ]
            return held + [
                f"PersistentVolume/{name_of(each)}"
                for each in filter(None, map(volumes.get, sorted(ours)))
                if each["spec"].get("persistentVolumeReclaimPolicy") != "Retain"
            ]

        seconds = min(spec.patience, _MAX_SECONDS)
        await within(seconds, lambda: not remaining(), volumes, attachments)
        return remaining()
