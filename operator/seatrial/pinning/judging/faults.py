"""The kinds of fault that one observation of a node can show for a container or sandboxed pod."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto

from seatrial.model.cpusets import Cpus


class Mismatch(Enum):
    # The kubelet's assignment is itself wrong.
    NOTHING_ASSIGNED = auto()
    WRONG_NUMBER_ASSIGNED = auto()
    RESERVED_ASSIGNED = auto()
    ASSIGNED_TWICE = auto()
    # The kernel allows other CPUs than the kubelet assigned.
    WIDER = auto()
    ELSEWHERE = auto()
    ON_RESERVED = auto()
    ON_CPUS_OF_OTHERS = auto()
    NARROWER_THAN_POOL = auto()
    # The exclusive CPUs are badly aligned with the hardware.
    SPLIT_CORE = auto()
    SPANS_NUMA_NODES = auto()
    # A virtual machine's threads are wrong.
    VCPU_COLLISION = auto()
    TOO_FEW_VCPUS = auto()
    HELPER_ESCAPES = auto()
    # The cpuset is right, but something else slows the target.
    MASK_INHERITED = auto()
    THROTTLED = auto()
    MEMORY_ELSEWHERE = auto()
    MEMORY_BOUND_ELSEWHERE = auto()
    # Something could not be checked.
    UNSEEN = auto()
    CPUSET_UNREAD = auto()
    VCPUS_UNNAMED = auto()


SLOWDOWNS = frozenset(
    [
        Mismatch.MASK_INHERITED,
        Mismatch.THROTTLED,
        Mismatch.MEMORY_ELSEWHERE,
        Mismatch.MEMORY_BOUND_ELSEWHERE,
    ]
)
"""These break no promise of the kubelet, and so are only warnings."""


@dataclass(frozen=True)
class Fault:
    mismatch: Mismatch
    expected: Cpus
    actual: Cpus
    detail: str
    evidence: frozenset[Hashable]
    """Identifies the fault across observations: it is confirmed if a fault in the next one shares
    any element. A fault with no evidence needs no confirmation."""
    may_lag: bool = False
    """True if a healthy kubelet also causes this briefly, between a change of the shared pool and
    its next reconcile."""
