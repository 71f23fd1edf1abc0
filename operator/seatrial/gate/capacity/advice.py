"""Warnings about a database whose pods will fit in the cluster, but may still have trouble.

No I/O.
"""

from collections.abc import Iterable, Iterator

from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.storage import Storage
from seatrial.model.codes.gate import GateCode
from seatrial.model.status import Finding
from seatrial.model.verdict import warning

_EXPENDABLE_BELOW = -10  # cluster-autoscaler's default --expendable-pods-priority-cutoff.


def immediate_binding(storage: Storage, pools: Iterable[Pool]) -> Iterator[Finding]:
    """Warn about StorageClasses that create a volume before its pod is scheduled."""
    for name in storage.immediate_classes(pools):
        message = (
            f"The class {name} binds immediately, so each pod is Unschedulable until its claim"
            " is bound, and its volume may be created where no node has capacity."
        )
        remedy = "Use a class with volumeBindingMode: WaitForFirstConsumer."
        yield warning(GateCode.IMMEDIATE_BINDING, f"StorageClass/{name}", message, remedy)


def low_priority(pools: Iterable[Pool]) -> Iterator[Finding]:
    """Warn about pods whose priority is too low to keep their nodes from being scaled down."""
    for pool in pools:
        if pool.priority < _EXPENDABLE_BELOW:
            message = (
                f"The pods of the pool {pool.name} have the priority {pool.priority}, so"
                " cluster-autoscaler will remove their nodes as if they were empty."
            )
            remedy = f"Give them a priority of {_EXPENDABLE_BELOW} or more."
            yield warning(
                GateCode.LOW_PRIORITY, f"PriorityClass/{pool.priority_class}", message, remedy
            )
