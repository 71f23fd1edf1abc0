"""Waits for the probe's own pods to start or stop, and decides when they have timed out.

A timeout is blamed on storage, so the other explanations are ruled out first: a watch that is
behind, an API server that was down, and a node that has died.
"""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from seatrial.attach.measuring.watching import NamespaceWatches, stable_watch_seconds
from seatrial.kube.objects import dig, is_ready
from seatrial.model.attach import AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.runtime.errors import CannotMeasure

log = logging.getLogger(__name__)

# A dead node stays Ready for up to 50 s after its last heartbeat, and the node controller checks
# every 5 s.
_NODE_GRACE_SECONDS = 60


class SampleTimedOut(Exception):
    """A sample timed out. The run ends, because the volumes are now in an unknown state."""


@dataclass(frozen=True)
class PendingWait:
    """One pod's start, deletion or detach that has not finished yet."""

    nodes: tuple[str, ...] = ()
    """The nodes that must be healthy for it to finish."""
    explained: bool = False
    """True if the scheduler or the driver has reported why it is delayed."""


async def wait_or_time_out(
    spec: AttachSpec, watches: NamespaceWatches, waits: Callable[[], list[PendingWait]]
) -> bool:
    """Wait until `waits` returns an empty list. Returns False on a timeout.

    Raises CannotMeasure if a node that is needed is gone or not Ready.
    """

    def done() -> bool:
        left = waits()
        for node in _nodes_of(left):
            check_node(watches, node)
        return not left

    began, seconds = time.monotonic(), spec.effective_sample_timeout
    while not await watches.within(seconds, done):
        await watches.catch_up_with_storage(_nodes_of(waits()))
        await watches.catch_up_with_pods()
        if done():
            break
        now = time.monotonic()
        # Wait long enough for a dead node to turn NotReady. Only a node that died before the
        # longest threshold had passed could excuse the timeout.
        seconds = began + spec.thresholds.longest + _NODE_GRACE_SECONDS - now
        if not watches.unbroken_since(now - stable_watch_seconds(spec)):
            seconds = stable_watch_seconds(spec)
            log.debug("Not timing out for another %.0f s: a watch was disconnected", seconds)
        elif seconds <= 0 or all(each.explained or not each.nodes for each in waits()):
            log.debug("Timing out after %.0f s, with healthy watches and nodes", now - began)
            return False
        else:
            log.debug("Not timing out for another %.0f s: a node may have died", seconds)
    return True


def check_node(watches: NamespaceWatches, name: str, *, to_schedule: bool = False) -> None:
    """Raise CannotMeasure if the node is lost, or if it is cordoned and a pod must go there.

    Either would look like slow storage.
    """
    node = watches.storage.nodes.get(name)
    if node is None or not is_ready(node):
        state = "is gone or not Ready"
    elif to_schedule and dig(node, "spec", "unschedulable"):
        state = "is cordoned"
    else:
        return
    message = f"The probe's node {name} {state}."
    raise CannotMeasure(AttachCode.NODE_UNAVAILABLE, f"Node/{name}", message, "Run it again.")


def pod_lost(name: str) -> CannotMeasure:
    remedy = "Run it again when no node is being drained."
    return CannotMeasure(
        CommonCode.POD_LOST, f"Pod/{name}", "Something else deleted the pod.", remedy
    )


def _nodes_of(waits: Iterable[PendingWait]) -> set[str]:
    return {node for each in waits for node in each.nodes}
