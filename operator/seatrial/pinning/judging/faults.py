"""What can be wrong with one subject in one look."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto

from seatrial.model.cpusets import Cpus


class Mismatch(Enum):
    NOTHING_ASSIGNED = auto()
    WRONG_NUMBER_ASSIGNED = auto()
    RESERVED_ASSIGNED = auto()
    WIDER = auto()
    ELSEWHERE = auto()
    ON_RESERVED = auto()
    ON_CPUS_OF_OTHERS = auto()
    NARROWER_THAN_POOL = auto()
    SPLIT_CORE = auto()
    SPANS_NUMA_NODES = auto()
    VCPU_COLLISION = auto()
    TOO_FEW_VCPUS = auto()
    HELPER_ESCAPES = auto()
    UNSEEN = auto()
    CPUSET_UNREAD = auto()
    VCPUS_UNNAMED = auto()


@dataclass(frozen=True)
class Fault:
    mismatch: Mismatch
    expected: Cpus
    actual: Cpus
    detail: str
    evidence: frozenset[Hashable]
    """It has lasted if a fault of the next look shares any of this. With none, it needs no more."""
    may_lag: bool = False
    """A healthy kubelet shows it too, from a change of the shared pool until it has reconciled."""


def lasting(promise: Cpus) -> frozenset[Hashable]:
    """The evidence of a fault that only a new promise would excuse."""
    return frozenset([promise])
