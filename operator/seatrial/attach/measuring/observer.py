"""Follows the pods of real workloads for `spec.observe`, and decides which starts are samples.

A start is a sample if its pod was created during the window, and was either timed reliably or timed
out. A real start cannot be repeated, so one with unreliable timestamps is discarded, along with the
longest time that it can have taken.
"""

import logging
import math
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from seatrial.attach import metrics
from seatrial.attach.facts import Facts, Start, Stop
from seatrial.attach.judging.attribution import error_codes
from seatrial.attach.judging.phases import arrived_late, is_complete, pod_ready_ms, timestamps
from seatrial.attach.measuring.recorder import volumes_of
from seatrial.attach.measuring.watching import (
    LATE_EVENT_SECONDS,
    NamespaceWatches,
    stable_watch_seconds,
)
from seatrial.kube.informer import Change
from seatrial.kube.objects import dig, has_ended, is_deleting, is_ready, name_of, uid_of
from seatrial.model import status
from seatrial.model.attach import MAX_SAMPLES, AttachSpec
from seatrial.model.base import Json
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)

_MAX_REMEMBERED = 10_000


@dataclass(slots=True)
class _Pending:
    """A pod that is still starting."""

    start: Start
    watches: NamespaceWatches
    late: bool
    """True if the pod had already begun to start when it was first seen."""
    timeout: float
    """How long the pod may take to start, from when it was first seen."""


@dataclass(slots=True)
class _Terminating:
    """A pod that is being deleted."""

    name: str
    stop: Stop
    watches: NamespaceWatches
    due: float
    """When the pod counts as stuck, if it still exists."""


class Observer:
    def __init__(self, run: Run[AttachSpec], facts: Facts) -> None:
        self.admitting = True
        """True while the window is open, so that new pods are timed."""
        self.claims_seen: set[tuple[str, str]] = set()
        """The namespace and name of each claim that an observed pod has used."""
        self._run, self._facts = run, facts
        self._began = time.monotonic()
        self._pending: dict[str, _Pending] = {}
        self._ready: set[str] = set()
        self._down_since: dict[tuple[str, str], float] = {}
        """By namespace and name, when a pod stopped being Ready."""
        self._terminating: dict[str, _Terminating] = {}

    @property
    def busy(self) -> bool:
        """True while a pod that was created during the window is still starting."""
        return any(each.start.number for each in self._pending.values())

    @property
    def full(self) -> bool:
        return self._facts.admitted >= MAX_SAMPLES

    def adopt(self, watches: NamespaceWatches) -> None:
        """Take in the pods that exist when the window opens.

        They are never timed, but one that is stuck is reported.
        """
        at, unwatched_since = time.monotonic(), self._facts.unwatched_since
        # Only pods with claims keep their spec in the informer's cache.
        for pod in (each for each in watches.pods if "spec" in each):
            if unwatched_since and self._may_match_class(watches, pod):
                created = datetime.fromisoformat(pod["metadata"]["creationTimestamp"])
                self._facts.missed += created >= unwatched_since
            if dig(pod, "status", "phase") == "Pending" and not is_deleting(pod):
                self._admit(watches, Change("ADDED", pod, at), number=0)
            self.on_pod(watches, Change("MODIFIED", pod, at))

    def on_pod(self, watches: NamespaceWatches, change: Change) -> None:
        pod, uid = change.object, uid_of(change.object)
        if not (volumes := volumes_of(pod)):
            return
        self.claims_seen.update((pod["metadata"]["namespace"], each.claim) for each in volumes)
        wanted = self._may_match_class(watches, pod)
        # A watch also reports ADDED for an old pod whose labels have come to match the selector, as
        # after a database's switchover. Such a pod is already Ready, and is no new start.
        if change.type == "ADDED" and wanted and not (is_ready(pod) and watches.pods.live):
            if self.admitting and not self.full:
                self._facts.admitted += 1
                self._admit(watches, change, self._facts.admitted)
            else:
                self._facts.missed += 1
                log.debug("Not timing %s: the window is closed or full", name_of(pod))
        watches.recorder.on_pod(change)
        self._record_readiness(change)
        self._record_deletion(watches, change, wanted=wanted)
        ended = has_ended(pod) or is_deleting(pod)
        pending = self._pending.get(uid)
        if pending and not pending.start.ready and (ended or change.type == "DELETED"):
            self._close(uid)
            self._abandon(pending, change)

    def overdue(self, now: float) -> dict[NamespaceWatches, list[str]]:
        """The names of the pods that `settle` would time out now.

        The caller first checks that its watch has not missed a change to them.
        """
        names = defaultdict(list)
        for pending in self._pending.values():
            if self._deadline_passed(pending, now):
                names[pending.watches].append(pending.start.pod)
        for terminating in self._terminating.values():
            if now >= terminating.due:
                names[terminating.watches].append(terminating.name)
        return names

    def settle(self, now: float) -> None:
        """Finish the starts that are Ready or timed out, and record pods stuck in Terminating."""
        for uid, pending in list(self._pending.items()):
            ready = pending.start.ready
            if (ready and now >= ready + LATE_EVENT_SECONDS) or self._deadline_passed(pending, now):
                self._close(uid)
                self._classify(pending, now)
        for terminating in self._terminating.values():
            if now >= terminating.due:
                terminating.due, terminating.stop.timed_out = math.inf, True
                log.debug("The pod %s is stuck in Terminating", terminating.stop.pod)
                if len(self._facts.stops) < _MAX_REMEMBERED:
                    self._facts.stops.append(terminating.stop)

    def _deadline_passed(self, pending: _Pending, now: float) -> bool:
        start, stable = pending.start, stable_watch_seconds(self._run.spec)
        return (
            start.ready is None
            and now >= (start.created or now) + pending.timeout
            and pending.watches.unbroken_since(max(now - stable, self._began))
        )

    def _within_window(self, timeout: float, least: float, since: str) -> float:
        """Shorten the timeout of something that the run does not wait for, so that it is reported.

        It still has the whole window, and `least` seconds from the API server's timestamp `since`.
        """
        asked = self._run.spec.observe
        assert asked is not None
        age = (status.now() - datetime.fromisoformat(since)).total_seconds()
        return min(timeout, max(asked.window, least - age))

    def _admit(self, watches: NamespaceWatches, change: Change, number: int) -> None:
        pod = change.object
        start = Start(number, name_of(pod), pod["metadata"]["namespace"])
        down_since = self._down_since.get((start.namespace, start.pod))
        if down_since and watches.timestamps_reliable(self._with_margin(down_since), [down_since]):
            start.down_since = down_since
        late = not number or dig(pod, "status", "startTime") is not None
        timeout = self._run.spec.effective_sample_timeout
        if not number:
            longest = self._run.spec.thresholds.longest
            timeout = self._within_window(timeout, longest, pod["metadata"]["creationTimestamp"])
        self._pending[uid_of(pod)] = _Pending(start, watches, late, timeout)
        watches.recorder.expect(start)

    def _record_readiness(self, change: Change) -> None:
        pod, uid = change.object, uid_of(change.object)
        key = pod["metadata"]["namespace"], name_of(pod)
        if is_ready(pod) and change.type != "DELETED":
            self._ready.add(uid)
            self._down_since.pop(key, None)
        elif uid in self._ready:
            self._ready.remove(uid)
            self._down_since[key] = change.at
            # Most pod names are never used again, so forget the oldest.
            if len(self._down_since) > _MAX_REMEMBERED:
                del self._down_since[next(iter(self._down_since))]

    def _record_deletion(self, watches: NamespaceWatches, change: Change, *, wanted: bool) -> None:
        pod, uid = change.object, uid_of(change.object)
        if change.type == "DELETED":
            self._terminating.pop(uid, None)
        elif wanted and is_deleting(pod) and uid not in self._terminating:
            grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
            name = f"{pod['metadata']['namespace']}/{name_of(pod)}"
            stop = Stop(0, name, dig(pod, "spec", "nodeName"))
            timeout = self._run.spec.effective_sample_timeout
            since = pod["metadata"]["deletionTimestamp"]  # It already includes the grace period.
            due = change.at + self._within_window(grace + timeout, timeout, since)
            self._terminating[uid] = _Terminating(name_of(pod), stop, watches, due)

    def _close(self, uid: str) -> None:
        self._pending.pop(uid).watches.recorder.close(uid)

    def _abandon(self, pending: _Pending, end: Change) -> None:
        """Handle a pod that ended or was deleted before it was Ready.

        It counts as timed out if it had already exceeded every threshold, or if the kubelet failed
        it for its volumes.
        """
        start, limits = pending.start, self._run.spec.thresholds
        began = start.created or end.at
        # A short Job can succeed without ever being seen Ready, however long its volumes took.
        succeeded = dig(end.object, "status", "phase") == "Succeeded"
        waited = ((succeeded and start.running) or end.at) - began
        unbroken = pending.watches.unbroken_since(began) and not arrived_late(start)
        if start.rejection or (waited > limits.longest and not succeeded and unbroken):
            self._classify(pending, end.at)
        elif start.number and self._matches_class(start):
            if not self._was_seen_promptly(pending):
                self._discard(start, math.inf, "its changes arrived late")
            elif waited > limits.pod_ready_p95:
                self._discard(start, waited * 1000, "it was slow, and ended before it was Ready")
            else:
                self._facts.abandoned += 1
                self._facts.starts += [start] if any(error_codes(start)) else []
                _log_decision(start, "is abandoned: the pod ended early, within the threshold")

    def _discard(self, start: Start, at_most_ms: float, why: str) -> None:
        """Keep a start that is no sample: it may have been too slow, and its errors still count."""
        _log_decision(start, f"is discarded: {why}")
        self._facts.discarded_ms.append(at_most_ms)
        self._facts.starts.append(start)

    def _classify(self, pending: _Pending, at: float) -> None:
        """Make a finished start a sample, or discard it if its timestamps are unreliable."""
        start, watches = pending.start, pending.watches
        if not self._matches_class(start) or (start.ready and not start.number):
            return
        began = self._with_margin(start.created or 0)
        start.timed_out = start.ready is None
        start.gave_up_at = at if start.timed_out else None
        seen = not pending.late and (start.timed_out or is_complete(start))
        start.timing_reliable = seen and watches.timestamps_reliable(began, timestamps(start))
        # An earlier attachment may have begun to detach long before this pod was created.
        for blocker in start.blockers:
            asked = blocker.detach_requested or at
            blocker.timing_reliable = asked > self._began and watches.timestamps_reliable(
                self._with_margin(asked), [asked]
            )
        if start.timing_reliable or start.timed_out:
            start.is_sample = bool(start.number)
            self._facts.starts.append(start)
            if start.is_sample:
                metrics.record_start(self._run, start)
            _log_decision(start, "has timed out" if start.timed_out else "is a sample")
        elif not self._was_seen_promptly(pending):
            self._discard(start, math.inf, "its changes arrived late")
        else:
            lost = watches.storage.stalls.lost_since(began)
            self._discard(start, pod_ready_ms(start) + lost * 1000, "its timing is unreliable")

    def _was_seen_promptly(self, pending: _Pending) -> bool:
        """True if the pod's changes arrived as they happened.

        If they arrived late and all at once, the start may have taken any length of time.
        """
        start, began = pending.start, self._with_margin(pending.start.created or 0)
        unbroken = pending.watches.pods_unbroken_since(began)
        return unbroken and not pending.late and not arrived_late(start)

    def _with_margin(self, moment: float) -> float:
        """A little before `moment`: the time since which the watches must have been connected.

        A change that arrives just after a watch has resumed may have happened while it was
        disconnected.
        """
        return max(moment - LATE_EVENT_SECONDS, self._began)

    def _may_match_class(self, watches: NamespaceWatches, pod: Json) -> bool:
        """Whether one of the pod's claims has spec.storageClassName, or may still get it.

        A claim may be created after its pod, and be given its class later still.
        """
        wanted = self._run.spec.storage_class_name
        claims = (watches.claims.get(each.claim) for each in volumes_of(pod))
        return wanted is None or any(
            dig(claim, "spec", "storageClassName") in (None, wanted) for claim in claims
        )

    def _matches_class(self, start: Start) -> bool:
        wanted = self._run.spec.storage_class_name
        return wanted is None or any(each.storage_class == wanted for each in start.volumes)


def _log_decision(start: Start, decision: str) -> None:
    log.debug("The start of %s/%s %s", start.namespace, start.pod, decision)
