"""Posts Kubernetes Events. Nothing depends on them, so a failure to post one is only logged."""

import asyncio
import logging

from seatrial.kube.client import Client
from seatrial.kube.errors import KubeError
from seatrial.kube.resources import EVENTS
from seatrial.model.base import Json
from seatrial.model.status import now

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5


def reference_to(obj: Json) -> Json:
    metadata = obj["metadata"]
    identity = {key: metadata[key] for key in ("name", "namespace", "uid") if key in metadata}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **identity}


async def post_event(
    client: Client, about: Json, reason: str, message: str, *, warning: bool = False
) -> None:
    """`about` is an object reference. Events about cluster-scoped objects go to `default`."""
    stamp = now().isoformat()
    event = {
        "metadata": {"generateName": "seatrial-"},
        "involvedObject": about,
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message[:1024],
        "source": {"component": "seatrial"},
        "firstTimestamp": stamp,
        "lastTimestamp": stamp,
        "count": 1,
    }
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await client.create(EVENTS, about.get("namespace", "default"), event)
    except (KubeError, TimeoutError) as problem:
        log.info("Could not post the Event %s: %s", reason, problem)
