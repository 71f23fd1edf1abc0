"""When the probe may say that one of its own starts or stops never ended."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from seatrial.attach.measuring.watching import Watched, calm_seconds
from seatrial.kube.objects import dig, is_ready
from seatrial.model.attach import AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.runtime.errors import CannotMeasure

# A node counts as Ready for up to 50 s after its last heartbeat, and is looked at every 5 s.
_NODE_GRACE_SECONDS = 60


class Stuck(Exception):
    """A sample timed out. The volumes are in an unknown state, so more would prove nothing."""


@dataclass(frozen=True)
class Wait:
    """One thing that has yet to happen."""

    nodes: tuple[str, ...] = ()
    """Those without which it cannot."""
    explained: bool = False
    """The scheduler or the driver has said what holds it up."""


async def outwait(spec: AttachSpec, watched: Watched, waits: Callable[[], list[Wait]]) -> bool:
    """Whether the waits ended. If not, neither a watch, the API server nor a node is to blame."""

    def done() -> bool:
        left = waits()
        for node in _nodes_of(left):
            check_node(watched, node)
        return not left

    began, seconds = time.monotonic(), spec.patience
    while not await watched.within(seconds, done):
        await watched.catch_up_with_storage(_nodes_of(waits()))
        await watched.catch_up_with_pods()
        if done():
            break
        now = time.monotonic()
        # A node that died just now cannot excuse a wait that had already broken every threshold.
        seconds = began + spec.thresholds.longest + _NODE_GRACE_SECONDS - now
        if not watched.unbroken_since(now - calm_seconds(spec)):
            seconds = calm_seconds(spec)
        elif seconds <= 0 or all(each.explained or not each.nodes for each in waits()):
            return False
    return True


def check_node(watched: Watched, name: str, *, to_schedule: bool = False) -> None:
    """A node that is lost or being drained is no fault of storage, but would look like one."""
    node = watched.storage.nodes.get(name)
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


def _nodes_of(waits: Iterable[Wait]) -> set[str]:
    return {node for each in waits for node in each.nodes}
