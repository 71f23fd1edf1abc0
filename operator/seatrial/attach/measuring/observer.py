"""Which of other people's pods become samples."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from seatrial.attach import metrics
from seatrial.attach.facts import Facts, Start, Stop
from seatrial.attach.judging.phases import arrived_late, is_complete, pod_ready_ms, stamps
from seatrial.attach.measuring.recorder import volumes_of
from seatrial.attach.measuring.watching import STRAGGLER_SECONDS, Watched, calm_seconds
from seatrial.kube.informer import Change
from seatrial.kube.objects import dig, is_deleting, is_ready, name_of, uid_of
from seatrial.model.attach import MAX_SAMPLES, AttachSpec
from seatrial.model.base import Json
from seatrial.runtime.run import Run

_MAX_REMEMBERED = 10_000


@dataclass(slots=True)
class _Pending:
    start: Start
    watched: Watched
    late: bool
    """It was under way when it was first seen."""


@dataclass(slots=True)
class _Leaving:
    """A pod that is being deleted."""

    name: str
    stop: Stop
    watched: Watched
    due: float
    """When it should long have gone."""


class Observer:
    def __init__(self, run: Run[AttachSpec], facts: Facts) -> None:
        self.admitting = True
        self._run, self._facts = run, facts
        self._began = time.monotonic()
        self._pending: dict[str, _Pending] = {}
        self._ready: set[str] = set()
        self._down_since: dict[tuple[str, str], float] = {}
        """When a pod of that namespace and name stopped being Ready."""
        self._leaving: dict[str, _Leaving] = {}

    @property
    def busy(self) -> bool:
        return any(each.start.number for each in self._pending.values())

    @property
    def full(self) -> bool:
        return self._facts.admitted >= MAX_SAMPLES

    def adopt(self, watched: Watched) -> None:
        """Pods from before the window are never timed, but one that is stuck is reported."""
        at, unwatched_since = time.monotonic(), self._facts.unwatched_since
        for pod in (each for each in watched.pods if "spec" in each):  # those with claims
            if unwatched_since and self._may_be_wanted(watched, pod):
                created = datetime.fromisoformat(pod["metadata"]["creationTimestamp"])
                self._facts.missed += created >= unwatched_since
            if dig(pod, "status", "phase") == "Pending" and not is_deleting(pod):
                self._admit(watched, Change("ADDED", pod, at), number=0)
            self.on_pod(watched, Change("MODIFIED", pod, at))

    def on_pod(self, watched: Watched, change: Change) -> None:
        pod, uid = change.object, uid_of(change.object)
        if not volumes_of(pod):
            return
        wanted = self._may_be_wanted(watched, pod)
        # A watch also adds an old pod whose labels have come to match, as after a switchover.
        if change.type == "ADDED" and wanted and not (is_ready(pod) and watched.pods.live):
            if self.admitting and not self.full:
                self._facts.admitted += 1
                self._admit(watched, change, self._facts.admitted)
            else:
                self._facts.missed += 1
        watched.recorder.on_pod(change)
        self._note_readiness(change)
        self._note_deletion(watched, change, wanted=wanted)
        ended = dig(pod, "status", "phase") in ("Succeeded", "Failed") or is_deleting(pod)
        pending = self._pending.get(uid)
        if pending and not pending.start.ready and (ended or change.type == "DELETED"):
            self._close(uid)
            self._abandon(pending, change)

    def overdue(self, now: float) -> dict[Watched, list[str]]:
        """The pods that `settle` would give up on. They may have moved on, and not been seen to."""
        names = defaultdict(list)
        for pending in self._pending.values():
            if self._has_had_its_time(pending, now):
                names[pending.watched].append(pending.start.pod)
        for leaving in self._leaving.values():
            if now >= leaving.due:
                names[leaving.watched].append(leaving.name)
        return names

    def settle(self, now: float) -> None:
        """Close the starts that had ended by then, or had had their time."""
        for uid, pending in list(self._pending.items()):
            ready = pending.start.ready
            if (ready and now >= ready + STRAGGLER_SECONDS) or self._has_had_its_time(pending, now):
                self._close(uid)
                self._judge_stamps(pending, now)
        for leaving in self._leaving.values():
            if now >= leaving.due:
                leaving.due, leaving.stop.timed_out = math.inf, True
                if len(self._facts.stops) < _MAX_REMEMBERED:
                    self._facts.stops.append(leaving.stop)

    def _has_had_its_time(self, pending: _Pending, now: float) -> bool:
        start, calm = pending.start, calm_seconds(self._run.spec)
        return (
            start.ready is None
            and now >= (start.created or now) + self._patience(start)
            and pending.watched.unbroken_since(max(now - calm, self._began))
        )

    def _patience(self, start: Start) -> float:
        """No run waits for a pod from before its window, so that one has only the window."""
        spec = self._run.spec
        if start.number or spec.observe is None:
            return spec.patience
        return min(spec.patience, max(spec.observe.window, spec.thresholds.longest))

    def _admit(self, watched: Watched, change: Change, number: int) -> None:
        pod = change.object
        start = Start(number, name_of(pod), pod["metadata"]["namespace"])
        down_since = self._down_since.get((start.namespace, start.pod))
        if down_since and watched.on_time(self._before(down_since), [down_since]):
            start.down_since = down_since
        late = not number or dig(pod, "status", "startTime") is not None
        self._pending[uid_of(pod)] = _Pending(start, watched, late)
        watched.recorder.expect(start)

    def _note_readiness(self, change: Change) -> None:
        pod, uid = change.object, uid_of(change.object)
        key = pod["metadata"]["namespace"], name_of(pod)
        if is_ready(pod) and change.type != "DELETED":
            self._ready.add(uid)
            self._down_since.pop(key, None)
        elif uid in self._ready:
            self._ready.remove(uid)
            self._down_since[key] = change.at
            if len(self._down_since) > _MAX_REMEMBERED:  # most names never come back
                del self._down_since[next(iter(self._down_since))]

    def _note_deletion(self, watched: Watched, change: Change, *, wanted: bool) -> None:
        pod, uid = change.object, uid_of(change.object)
        if change.type == "DELETED":
            self._leaving.pop(uid, None)
        elif wanted and is_deleting(pod) and uid not in self._leaving:
            grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
            name = f"{pod['metadata']['namespace']}/{name_of(pod)}"
            stop = Stop(0, name, dig(pod, "spec", "nodeName"))
            due = change.at + grace + self._run.spec.patience
            self._leaving[uid] = _Leaving(name_of(pod), stop, watched, due)

    def _close(self, uid: str) -> None:
        self._pending.pop(uid).watched.recorder.close(uid)

    def _abandon(self, pending: _Pending, end: Change) -> None:
        """A pod that was given up after it had broken the thresholds is one that timed out."""
        start, limits = pending.start, self._run.spec.thresholds
        began = start.created or end.at
        # A short Job can succeed without ever being seen Ready, however long its volumes took.
        succeeded = dig(end.object, "status", "phase") == "Succeeded"
        waited = ((succeeded and start.running) or end.at) - began
        unbroken = pending.watched.unbroken_since(began) and not arrived_late(start)
        if waited > limits.longest and not succeeded and unbroken:
            self._judge_stamps(pending, end.at)
        elif start.number and self._is_wanted(start):
            if not self._was_seen_promptly(pending):
                self._discard(start, math.inf)
            elif waited > limits.pod_ready_p95:
                self._discard(start, waited * 1000)
            else:
                self._facts.abandoned += 1

    def _discard(self, start: Start, at_most_ms: float) -> None:
        """It is no sample, but it may have been too slow, and its errors are still true."""
        self._facts.discarded_ms.append(at_most_ms)
        self._facts.starts.append(start)

    def _judge_stamps(self, pending: _Pending, at: float) -> None:
        start, watched = pending.start, pending.watched
        if not self._is_wanted(start) or (start.ready and not start.number):
            return
        began = self._before(start.created or 0)
        start.timed_out = start.ready is None
        start.given_up = at if start.timed_out else None
        seen = not pending.late and (start.timed_out or is_complete(start))
        start.exact = seen and watched.on_time(began, stamps(start))
        for holder in start.holders:  # its release may have begun long before the pod was created
            asked = holder.release_asked or at
            holder.exact = asked > self._began and watched.on_time(self._before(asked), [asked])
        if start.exact or start.timed_out:
            start.counts = bool(start.number)
            self._facts.starts.append(start)
            if start.counts:
                metrics.record_start(self._run, start)
        elif not self._was_seen_promptly(pending):
            self._discard(start, math.inf)
        else:
            lost = watched.storage.stalls.lost_since(began)
            self._discard(start, pod_ready_ms(start) + lost * 1000)

    def _was_seen_promptly(self, pending: _Pending) -> bool:
        """Otherwise its pod's changes came in a burst, and it may have taken any time at all."""
        start, began = pending.start, self._before(pending.start.created or 0)
        unbroken = pending.watched.pods_unbroken_since(began)
        return unbroken and not pending.late and not arrived_late(start)

    def _before(self, moment: float) -> float:
        """What arrives just after a watch has resumed may have happened while it was broken."""
        return max(moment - STRAGGLER_SECONDS, self._began)

    def _may_be_wanted(self, watched: Watched, pod: Json) -> bool:
        """A claim may come after its pod, and get its class later still."""
        wanted = self._run.spec.storage_class_name
        claims = (watched.claims.get(each.claim) for each in volumes_of(pod))
        return wanted is None or any(
            dig(claim, "spec", "storageClassName") in (None, wanted) for claim in claims
        )

    def _is_wanted(self, start: Start) -> bool:
        wanted = self._run.spec.storage_class_name
        return wanted is None or any(each.storage_class == wanted for each in start.volumes)
