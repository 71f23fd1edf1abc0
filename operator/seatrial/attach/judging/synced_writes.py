"""Judges the synced writes of `spec.io`: their results, their failures and `fsyncP99`."""

from seatrial.attach.facts import POD_WEIGHT, Facts, SyncedWrites
from seatrial.attach.judging.catalog import describe_start
from seatrial.model.attach import AttachResults, AttachSpec, IoResults
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_duration, format_ms
from seatrial.model.stats import distribution, percentile
from seatrial.model.verdict import Judgement, counted, error, warning

_REMEDY = (
    "That time is spent in the storage itself, and not in Kubernetes. Use a class with lower"
    " latency, such as local SSDs or provisioned IOPS, and check whether a limit on IOPS or other"
    " users of the storage slow it down."
)


def io_results(writes: SyncedWrites) -> IoResults | None:
    medians = distribution([median for _, median, _ in writes.by_pod])
    tails = distribution([p99 for _, _, p99 in writes.by_pod])
    if medians is None or tails is None:
        return None
    times = writes.weights
    return IoResults(
        writes=writes.count,
        p50_ms=percentile(times, 50),
        p99_ms=percentile(times, 99),
        max_ms=max(times),
        pod_p50=medians,
        pod_p99=tails,
    )


def io_findings(spec: AttachSpec, facts: Facts, judgement: Judgement[AttachResults]) -> None:
    writes, subject = facts.synced_writes, f"StorageClass/{facts.storage_class}"
    for start, seconds in writes.hung[:1]:
        message = (
            f"A synced write of {describe_start(start)} had not returned after"
            f" {format_duration(seconds)}."
        )
        remedy = "Check the storage, and that node's path to it."
        judgement.findings.append(error(AttachCode.VOLUME_UNWRITABLE, subject, message, remedy))
    for start, problem in writes.errors[:1]:
        message = (
            f"{counted(len(writes.errors), 'pod')} could not time synced writes. The first was that"
            f" of {describe_start(start)}: {problem}"
        )
        remedy = "Check that the volume has room, and that the pod may write to it."
        judgement.unmeasured.append(warning(AttachCode.IO_NOT_MEASURED, "spec.io", message, remedy))
    if spec.io and (limit := spec.thresholds.fsync_p99):
        _check_p99(limit, facts, judgement)


def _check_p99(limit: float, facts: Facts, judgement: Judgement[AttachResults]) -> None:
    """A run that was cut short fails only if it would fail whatever the missing pods had found."""
    times, pods = facts.synced_writes.weights, facts.synced_writes.by_pod
    planned = max(facts.planned, 1)
    missing = max(planned - len(pods), 0)
    over = sum(weight for ms, weight in times.items() if ms > limit * 1000)
    if over * 100 > times.total() + missing * POD_WEIGHT:
        start, _, worst = max(pods, key=lambda each: each[2])
        message = (
            f"On average, {over / times.total():.1%} of a pod's synced writes took longer than"
            f" {format_duration(limit)}, so the 99th percentile is"
            f" {format_ms(percentile(times, 99))}. It was highest for {describe_start(start)}, with"
            f" {format_ms(worst)}."
        )
        code = CommonCode.THRESHOLD_EXCEEDED
        judgement.findings.append(error(code, "thresholds.fsyncP99", message, _REMEDY))
    elif missing:
        message = f"Only {len(pods)} of {counted(planned, 'pod')} timed synced writes."
        remedy = "Fix what the other findings name, and run it again."
        judgement.not_checked("fsyncP99", message, remedy)
