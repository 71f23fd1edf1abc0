"""Timing the starts of other people's pods. Nothing is created."""

import asyncio
import math
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from seatrial.attach import metrics
from seatrial.attach.facts import Facts, Start, Stop
from seatrial.attach.judging.phases import is_complete, pod_ready_ms, stamps
from seatrial.attach.measuring import slim
from seatrial.attach.measuring.recorder import claims_of
from seatrial.attach.measuring.watching import STRAGGLER_SECONDS, Storage, Watched, watching
from seatrial.attach.prepare import missing_observer_grant, observed_namespaces, observed_selector
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied
from seatrial.kube.mirror import Change, until
from seatrial.kube.objects import dig, is_deleting, is_ready, name_of, uid_of
from seatrial.kube.resources import CLAIMS, PODS
from seatrial.model.attach import MAX_SAMPLES, AttachSpec, Observe
from seatrial.model.base import Json
from seatrial.model.verdict import counted
from seatrial.runtime.run import Run

_SETTLE_SECONDS = 0.5
_MAX_REMEMBERED = 10_000


@dataclass(slots=True)
class _Pending:
    start: Start
    watched: Watched
    late: bool
    """It was under way when it was first seen."""


class Observer:
    def __init__(self, run: Run[AttachSpec], facts: Facts) -> None:
        self.admitting = True
        self._run, self._facts = run, facts
        self._began = time.monotonic()
        self._pending: dict[str, _Pending] = {}
        self._ready: set[str] = set()
        self._down_since: dict[tuple[str, str], float] = {}
        """When a pod of that namespace and name stopped being Ready."""
        self._leaving: dict[str, tuple[float, Stop]] = {}
        """Pods that are being deleted, and when they should long have gone."""

    @property
    def busy(self) -> bool:
        return any(each.start.number for each in self._pending.values())

    @property
    def full(self) -> bool:
        return self._facts.admitted >= MAX_SAMPLES

    def adopt(self, watched: Watched) -> None:
        """Pods from before the window are never timed, but one that is stuck is reported."""
        at = time.monotonic()
        for pod in watched.pods:
            if dig(pod, "status", "phase") == "Pending" and not is_deleting(pod):
                self._admit(watched, Change("ADDED", pod, at), number=0)
            self.on_pod(watched, Change("MODIFIED", pod, at))

    def on_pod(self, watched: Watched, change: Change) -> None:
        pod, uid = change.object, uid_of(change.object)
        if not claims_of(pod):
            return
        wanted = self._may_be_wanted(watched, pod)
        if change.type == "ADDED" and wanted and self.admitting and not self.full:
            self._facts.admitted += 1
            self._admit(watched, change, self._facts.admitted)
        watched.recorder.on_pod(change)
        self._note_readiness(change)
        self._note_deletion(change, wanted=wanted)
        ended = dig(pod, "status", "phase") in ("Succeeded", "Failed") or is_deleting(pod)
        pending = self._pending.get(uid)
        if pending and not pending.start.ready and (ended or change.type == "DELETED"):
            self._close(uid)
            self._abandon(pending, change)

    def settle(self) -> None:
        """Close the starts that have ended, or have had their time."""
        now = time.monotonic()
        for uid, pending in list(self._pending.items()):
            start = pending.start
            if start.ready:
                due = start.ready + STRAGGLER_SECONDS
            elif pending.watched.unbroken_since(now - STRAGGLER_SECONDS):
                due = (start.created or now) + self._patience(start)
            else:
                continue  # it may be Ready, and just not seen to be
            if now >= due:
                self._close(uid)
                self._judge_stamps(pending, now)
        for uid, (due, stop) in list(self._leaving.items()):
            if now >= due and not stop.timed_out and len(self._facts.stops) < _MAX_REMEMBERED:
                stop.timed_out = True
                self._facts.stops.append(stop)
                self._leaving[uid] = math.inf, stop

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

    def _note_deletion(self, change: Change, *, wanted: bool) -> None:
        pod, uid = change.object, uid_of(change.object)
        if change.type == "DELETED":
            self._leaving.pop(uid, None)
        elif wanted and is_deleting(pod) and uid not in self._leaving:
            grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
            name = f"{pod['metadata']['namespace']}/{name_of(pod)}"
            stop = Stop(0, name, dig(pod, "spec", "nodeName"))
            self._leaving[uid] = change.at + grace + self._run.spec.patience, stop

    def _close(self, uid: str) -> None:
        self._pending.pop(uid).watched.recorder.close(uid)

    def _abandon(self, pending: _Pending, end: Change) -> None:
        """A pod that was given up after it had broken the thresholds is one that timed out."""
        start, limits = pending.start, self._run.spec.thresholds
        began = start.created or end.at
        # A short Job can succeed without ever being seen Ready, however long its volumes took.
        succeeded = dig(end.object, "status", "phase") == "Succeeded"
        waited = ((succeeded and start.running) or end.at) - began
        if waited > limits.longest and not succeeded and pending.watched.unbroken_since(began):
            self._judge_stamps(pending, end.at)
        elif start.number and self._is_wanted(start):
            if waited > limits.pod_ready_p95:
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
        if start.exact or start.timed_out:
            start.counts = bool(start.number)
            self._facts.starts.append(start)
            if start.counts:
                metrics.record_start(self._run, start)
        elif pending.late or not watched.pods.unbroken_since(began):
            self._discard(start, math.inf)
        else:
            lost = watched.storage.stalls.lost_since(began)
            self._discard(start, pod_ready_ms(start) + lost * 1000)

    def _before(self, moment: float) -> float:
        """What arrives just after a watch has resumed may have happened while it was broken."""
        return max(moment - STRAGGLER_SECONDS, self._began)

    def _may_be_wanted(self, watched: Watched, pod: Json) -> bool:
        """A claim may come after its pod, and get its class later still."""
        wanted = self._run.spec.storage_class_name
        claims = map(watched.claims.get, claims_of(pod))
        return wanted is None or any(
            dig(claim, "spec", "storageClassName") in (None, wanted) for claim in claims
        )

    def _is_wanted(self, start: Start) -> bool:
        wanted = self._run.spec.storage_class_name
        return wanted is None or any(each.storage_class == wanted for each in start.volumes)


async def observe(run: Run[AttachSpec], facts: Facts, storage: Storage, asked: Observe) -> None:
    run.forecast(asked.window)
    async with AsyncExitStack() as stack:
        everywhere = []
        for namespace in observed_namespaces(run, asked):
            pods = Query(PODS, namespace, observed_selector(asked), slim=slim.pod)
            claims = Query(CLAIMS, namespace, slim=slim.claim)
            try:
                watches = watching(run, storage, pods, claims)
                everywhere.append(await stack.enter_async_context(watches))
            except Denied as problem:
                raise missing_observer_grant(run, [namespace], problem) from problem
        facts.namespaces = observed_namespaces(run, asked)
        observer = Observer(run, facts)
        for watched in everywhere:
            observer.adopt(watched)
            stack.enter_context(watched.pods.subscribed(partial(observer.on_pod, watched)))
        await _keep_watch(run, facts, observer, everywhere, asked.window)


async def _keep_watch(
    run: Run[AttachSpec], facts: Facts, observer: Observer, everywhere: list[Watched], window: float
) -> None:
    """The starts that outlast the window are the slow ones, so they are seen to their end."""
    mirrors = {mirror for watched in everywhere for mirror in watched.mirrors}
    began, reported = time.monotonic(), None
    while observer.admitting or observer.busy:
        if reported != (reported := (len(facts.starts), observer.admitting)):
            doing = "Observing" if observer.admitting else "Waiting for the last pods"
            step = f"{doing}: {counted(len(facts.starts), 'start')} so far."
            run.progress(round(min(time.monotonic() - began, window)), round(window), step)
        await asyncio.sleep(_SETTLE_SECONDS)
        await until(lambda: True, *mirrors)  # raises what has stopped a watch for good
        observer.admitting = time.monotonic() - began < window and not observer.full
        observer.settle()
