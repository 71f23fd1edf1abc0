"""Puts reconstructed starts before the probe's judge, and says what the answer cannot show."""

from collections.abc import Iterator

from pydantic import Field

from seatrial.attach.explaining.reconstruct import ClusterState, reconstruct
from seatrial.attach.explaining.timestamps import first_ready, true_since
from seatrial.attach.facts import Start
from seatrial.attach.judge import judge
from seatrial.attach.judging.attribution import delays_of
from seatrial.attach.judging.phases import phase_times, pod_ready_ms
from seatrial.attach.judging.starts import remedy_for
from seatrial.kube.objects import created_at, name_of
from seatrial.model.attach import AttachSpec, AttachThresholds, Observe
from seatrial.model.base import Model
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_duration
from seatrial.model.status import Finding, Severity
from seatrial.model.verdict import counted

_NOT_ABOUT_A_START = (CommonCode.THRESHOLD_EXCEEDED, AttachCode.NO_ATTACH_REQUIRED)
# A shorter wait may be only the rounding of two timestamps.
_MIN_NAMED_MS = 2000


class ExplainedStart(Model):
    pod: str
    node: str | None
    seconds: int
    """From the pod's creation until it was Ready, or until now."""
    ready_unknown: bool
    """True if it is unknown when the pod was first Ready. Its time ends when its containers ran."""
    waiting_in: str | None
    """The phase that the pod is still in."""
    phase_seconds: dict[str, int]
    unattributed_seconds: int | None
    cause: str | None
    """The code of what delayed it the longest, if the evidence names one."""


class Explanation(Model):
    summary: str
    findings: list[Finding]
    starts: list[ExplainedStart]
    """The slowest is first."""
    left_out: dict[str, str] = Field(default_factory=dict)
    """For each pod whose start cannot be explained, the reason."""
    notes: list[str]


def explain(state: ClusterState, limit: float) -> Explanation:
    """A start is slow if it took longer than `limit` seconds."""
    facts, left_out = reconstruct(state, limit)
    spec = AttachSpec(observe=Observe(), thresholds=AttachThresholds(pod_ready_p95=limit))
    findings = [each for each in judge(spec, facts).findings if each.code not in _NOT_ABOUT_A_START]
    done = {each.pod for each in facts.starts if each.ready}
    unknown = done & {name_of(pod) for pod in state.pods if not first_ready(pod)}
    starts = [_explained(each, ready_unknown=each.pod in unknown) for each in facts.starts]
    return Explanation(
        summary=_summary(facts.starts, unknown, limit),
        findings=sorted(findings, key=lambda each: each.severity is Severity.INFO),
        starts=sorted(starts, key=lambda each: (each.waiting_in is None, -each.seconds)),
        left_out=left_out,
        notes=list(_notes(state, facts.starts, unknown)),
    )


def _explained(start: Start, *, ready_unknown: bool) -> ExplainedStart:
    times, end = phase_times(start), start.ready or start.gave_up_at
    assert start.created is not None
    assert end is not None
    phases = {name: round(ms / 1000) for name, ms in times.phases_ms.items()}
    phases.pop("kubeletReport", None)  # Once it has ended, it is a part of mount.
    if times.stuck_in in times.began:
        phases[times.stuck_in] = max(round(end - times.began[times.stuck_in]), 0)
    delays = delays_of(start) if start.is_sample else []
    longest = max(delays, key=lambda each: each.ms, default=None)
    return ExplainedStart(
        pod=start.pod,
        node=start.node,
        seconds=max(round(end - start.created), 0),
        ready_unknown=ready_unknown,
        waiting_in=times.stuck_in,
        phase_seconds=phases,
        unattributed_seconds=round(times.unattributed_ms / 1000) or None,
        cause=longest.cause if longest and longest.ms >= _MIN_NAMED_MS else None,
    )


def _summary(starts: list[Start], unknown: set[str], limit: float) -> str:
    if not starts:
        return "There is no start to explain."
    slow = [each for each in starts if each.is_sample and pod_ready_ms(each) > limit * 1000]
    stuck = sum(each.timed_out for each in slow)
    young = sum(not each.is_sample for each in starts)
    unsure = len(unknown - {each.pod for each in slow})
    counts = {
        "stuck": stuck,
        f"slower than {format_duration(limit)}": len(slow) - stuck,
        "still starting": young,
        "of unknown length": unsure,
        f"done within {format_duration(limit)}": len(starts) - len(slow) - young - unsure,
    }
    parts = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    text = f"{counted(len(starts), 'start')}: {parts}."
    return f"{text} {remedy_for(slow)}" if slow and not stuck else text


def _notes(state: ClusterState, starts: list[Start], unknown: set[str]) -> Iterator[str]:
    if starts:
        yield "Times are good to a second, if the clocks of the nodes and the control plane agree."
    if any(each.in_use_unseen and "mount" in phase_times(each).began for each in starts):
        yield (
            "The phase mount includes the wait for the kubelet's next node status update, which"
            " leaves no timestamp. That takes up to 10 s by default, so no cause is named for the"
            " first 10 s of a mount. An AttachLatencyProbe tells the two apart."
        )
    if vague := sum(phase_times(each).unattributed_ms > 0 for each in starts):
        yield (
            f"Some time of {counted(vague, 'start')} is unattributed, because Events or"
            " VolumeAttachments are gone. Kubernetes keeps Events for an hour by default."
        )
    pods = {name_of(pod): pod for pod in state.pods}
    if unknown:
        yield (
            f"The time of {counted(len(unknown), 'start')} ends when the containers first ran,"
            " because a pod keeps only its latest change of readiness."
        )
    late = [
        (ready - each.ready, each.pod)
        for each in starts
        if each.ready and each.pod in unknown and (ready := true_since(pods[each.pod], "Ready"))
    ]
    if late:
        seconds, name = min(late)
        yield (
            f"{name} last became Ready {format_duration(seconds)} after its containers first ran."
            " If it was never Ready before, its start took that much longer."
        )
    if again := sum(each.created != created_at(pods[each.pod]) for each in starts):
        yield (
            f"The time of {counted(again, 'start')} begins when the pod stopped being Ready,"
            " because it is starting again, as after a reboot of its node."
        )
    if state.attachments is None or state.nodes is None:
        yield (
            f"You may not list {'VolumeAttachments' if state.attachments is None else 'Nodes'}, so"
            " fewer causes can be named, and a wait may be put in the wrong phase."
        )
