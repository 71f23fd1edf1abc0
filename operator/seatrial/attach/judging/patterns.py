"""Finds the causes of slow pod starts that show only when starts are compared.

These are retries with exponential backoff, and a node that is slower than the others.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterator

from seatrial.attach.facts import Start
from seatrial.attach.judging.attribution import error_codes
from seatrial.attach.judging.catalog import describe_start
from seatrial.attach.judging.phases import phase_times, queue_ms
from seatrial.model.codes.attach import AttachCode
from seatrial.model.duration import format_ms
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, info, warning

_SLOW_NODE_FACTOR, _SLOW_NODE_MARGIN_MS = 2, 2000
_MAX_SLOW_NODES = 10


def backoff_findings(subject: str, starts: list[Start]) -> Iterator[Finding]:
    """Report starts that waited in exponential backoff.

    A few waits can fall on powers of two by chance. So the finding needs repeated failures.
    """
    if retried := [start for start in starts if _failure_count(start) > 1]:
        worst = max(retried, key=_failure_count)
        message = (
            f"{counted(len(retried), 'start')} retried with a pause that doubles each time; the"
            f" worst was {describe_start(worst)}, after {_failure_count(worst)} failures."
        )
        remedy = (
            "Fix the failure that the other findings name. Backoff keeps a pod waiting even after"
            " a failure has cleared."
        )
        yield warning(AttachCode.BACKOFF_STEPS, subject, message, remedy)


def slow_nodes(samples: list[Start]) -> dict[str, Finding]:
    """Return a finding for each node that is much slower than the typical one.

    Only the attach and mount phases are compared. The wait for the kubelet's status update is
    random, and the other phases do not depend on the node's storage.
    """
    by_node: defaultdict[str, list[float]] = defaultdict(list)
    for start in samples:
        phases = phase_times(start).phases_ms
        if start.node and "mount" in phases and _has_no_other_cause(start):
            attach = phases.get("attach", 0)
            by_node[start.node].append(attach - (queue_ms(start, attach) or 0) + phases["mount"])
    if len(by_node) < 2:
        return {}
    usual = statistics.median_low(statistics.median(times) for times in by_node.values())
    limit = max(usual * _SLOW_NODE_FACTOR, usual + _SLOW_NODE_MARGIN_MS)
    slow = [node for node, times in by_node.items() if statistics.median_low(times) > limit]
    slow.sort(key=lambda node: -statistics.median(by_node[node]))
    return {node: _slow_node(node, by_node[node], usual) for node in slow[:_MAX_SLOW_NODES]}


def _has_no_other_cause(start: Start) -> bool:
    """True if nothing but the node could explain a slow attach or mount of this start."""
    return not (
        start.always_changes_owner
        or start.ownership_event
        or start.other_failure
        or start.in_use_unseen
        or any(error_codes(start))
        or any(each.reused for each in start.volumes)
    )


def _slow_node(node: str, times: list[float], usual: float) -> Finding:
    message = (
        f"Attach and mount took {format_ms(statistics.median(times))} on {node} over"
        f" {counted(len(times), 'start')}, against {format_ms(usual)} on a typical node."
    )
    remedy = "Check that node's load, its driver pod and its path to storage, or replace it."
    if len(times) == 1:
        return info(
            AttachCode.SLOW_NODE,
            f"Node/{node}",
            f"{message} With one sample, this is only suspected.",
            remedy,
        )
    return warning(AttachCode.SLOW_NODE, f"Node/{node}", message, remedy)


def _failure_count(start: Start) -> int:
    operations = [start.mount_errors, *(each.failures for each in start.attachments)]
    return max(sum(each.count for each in failures) for failures in operations)
