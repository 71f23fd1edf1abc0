"""Starting and stopping the probe's pods, all lanes at once, while watching what happens."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field

from seatrial.attach import metrics, workloads
from seatrial.attach.facts import Facts, Start, Stop
from seatrial.attach.judging.phases import is_complete, stamps
from seatrial.attach.judging.shares import hit_volume_limit
from seatrial.attach.measuring.claims import Provisioning
from seatrial.attach.measuring.watching import STRAGGLER_SECONDS, Watched
from seatrial.attach.pod.records import Visit
from seatrial.kube.client import Query
from seatrial.kube.mirror import Change, within
from seatrial.kube.objects import dig, is_ready, name_of, uid_of
from seatrial.kube.resources import CLAIMS, EVENTS, PODS
from seatrial.model.attach import AttachSpec
from seatrial.model.base import Json
from seatrial.model.duration import format_duration
from seatrial.runtime.pods import termination, tracker
from seatrial.runtime.problems import CannotMeasure
from seatrial.runtime.records import follow_records
from seatrial.runtime.run import Run
from seatrial.runtime.tasks import each

_REQUESTS_AT_ONCE = 16
_MAX_RETAKES_IN_A_ROW = 5
_MIN_REPORT_SECONDS = 120
_SPOILERS = "a broken watch or a stalled operator"


class Stuck(Exception):
    """A sample timed out. The volumes are in an unknown state, so more would prove nothing."""


@dataclass
class Lane:
    """One set of volumes, and the pod that has them."""

    index: int
    start: Start
    pod: Json = field(default_factory=dict)
    route: list[str] = field(default_factory=list)
    """The nodes that its pods take in turn."""

    @property
    def next_node(self) -> str:
        return next((node for node in self.route if node != self.start.node), self.route[0])


class Rounds:
    def __init__(self, run: Run[AttachSpec], facts: Facts, watched: Watched) -> None:
        self._run, self._facts, self._watched = run, facts, watched
        self._lanes: list[Lane] = []
        self._lanes_made = 0
        self._number = 0
        self._retake = 0
        self._seconds_spent = 0.0

    async def warm_up(self, node: str | None = None) -> list[Lane]:
        """Provision new lanes. Their first pods pull the image, and fill the volumes."""
        run, first = self._run, self._lanes_made
        self._lanes_made += run.spec.concurrency
        self._lanes = [Lane(index, Start(0, "")) for index in range(first, self._lanes_made)]
        names = [name for lane in self._lanes for name in workloads.claim_names(run, lane.index)]
        claims = [workloads.claim(run.spec, name, self._facts.storage_class) for name in names]
        provisioning, began = Provisioning(names), time.monotonic()
        failed = Query(
            EVENTS, run.owner.namespace, fields="reason=ProvisioningFailed", news_only=True
        )
        async with run.owner.watch_query(failed) as failures:
            with (
                self._watched.claims.subscribed(provisioning.on_claim),
                failures.subscribed(provisioning.on_event),
            ):
                await each(
                    lambda it: run.owner.create(CLAIMS, it), claims, at_once=_REQUESTS_AT_ONCE
                )
                await self._start(0, lambda _: node, provisioning)
        if self._watched.claims.unbroken_since(began):
            self._facts.provision_ms += provisioning.took_ms.values()
        await self._read_visits()
        return self._lanes

    async def take_sample(self) -> None:
        """Move each lane to its next node, as often as it takes to time one stop and one start."""
        self._number += 1
        began = time.monotonic()
        starts, stops = ({lane.index for lane in self._lanes} for _ in range(2))
        for retakes in range(1 + _MAX_RETAKES_IN_A_ROW):
            self._retake = retakes
            self._facts.retaken += len(starts | stops) if retakes else 0
            await self._move(starts, stops)
            if not starts and not stops:
                self._seconds_spent += time.monotonic() - began
                left = self._total - self._number
                self._run.forecast(self._seconds_spent / self._number * left)
                return
        raise CannotMeasure(
            "TimingUnreliable",
            "Seatrial",
            f"Start {self._number} was spoilt {1 + _MAX_RETAKES_IN_A_ROW} times by {_SPOILERS}.",
            "Check the API server's health and the operator's CPU, and run it again.",
        )

    async def _move(self, starts_wanted: set[int], stops_wanted: set[int]) -> None:
        overlaps = self._run.spec.placement == "Failover"
        await self._pause()
        began = time.monotonic()
        stops = await self._stop()
        if not overlaps:
            await self._await_detach(stops, began, stops_wanted)
            await self._pause()
        await self._start(self._number, lambda lane: lane.next_node)
        for start in (lane.start for lane in self._lanes):
            # The probe ties its pods to nodes, so one that found no room there proves nothing.
            stuck = start.timed_out and start.node is not None
            if stuck or (start.ready and start.exact and start.lane in starts_wanted):
                starts_wanted.discard(start.lane)
                start.counts = True
                metrics.record_start(self._run, start)
        await self._read_visits()
        if overlaps:
            await self._await_detach(stops, began, stops_wanted)

    async def _start(
        self,
        number: int,
        place: Callable[[Lane], str | None],
        provisioning: Provisioning | None = None,
    ) -> None:
        run, watched, nodes = self._run, self._watched, [place(lane) for lane in self._lanes]
        fill = 0 if number else run.spec.files or 0
        for lane, node in zip(self._lanes, nodes, strict=True):
            serial = len(self._facts.starts)
            lane.pod = workloads.visitor_pod(run, serial, lane.index, node, fill=fill)
            lane.start = Start(number, name_of(lane.pod), lane=lane.index)
            self._facts.starts.append(lane.start)
            watched.recorder.expect(lane.start)

        async def create(lane: Lane) -> None:
            lane.pod = await run.owner.create(PODS, lane.pod)

        await watched.all_live()
        began = time.monotonic()
        await each(create, self._lanes, at_once=_REQUESTS_AT_ONCE)
        await self._await_ready(nodes, provisioning)
        await watched.storage.stalls.settled()
        for lane in self._lanes:
            watched.recorder.close(uid_of(lane.pod))
            start = lane.start
            start.timed_out = start.ready is None
            start.given_up = time.monotonic() if start.timed_out else None
            start.always_changes_owner = False  # a probe does not suspect: its pods see for sure
            seen = start.timed_out or is_complete(start)
            start.exact = seen and watched.on_time(began, stamps(start))

    async def _await_ready(
        self, nodes: list[str | None], provisioning: Provisioning | None
    ) -> None:
        watched, starts = self._watched, [lane.start for lane in self._lanes]
        trackers = [tracker(watched.pods, lane.pod) for lane in self._lanes]

        def ready() -> bool:
            waiting = [it for it in zip(starts, trackers, nodes, strict=True) if not it[0].ready]
            for start, latest, node in waiting:
                self._check_node(start.node or node, to_schedule=start.node is None)
                if dig(latest(), "status", "phase") in ("Failed", "Succeeded"):
                    raise _ended_early(latest())
            if waiting:
                start, _, node = waiting[0]
                watched.recorder.join(start)
                unprovisioned = provisioning and not provisioning.done and provisioning.error
                trouble = unprovisioned or trouble_of(start, self._run.spec, pinned=bool(node))
                self._report(trouble, warming=bool(provisioning))
            return not waiting

        def stamped() -> bool:
            for start in starts:
                watched.recorder.join(start)
            return all(None not in stamps(start) for start in starts)

        if await within(self._run.spec.patience, ready, *watched.mirrors):
            await within(STRAGGLER_SECONDS, stamped, *watched.mirrors)
            return
        await self._catch_up()  # are they not Ready, or just not seen to be?
        if provisioning and not provisioning.done and not any(map(hit_volume_limit, starts)):
            start = next((it for it in starts if not it.ready), starts[0])
            reason = provisioning.error or start.unschedulable or "no reason is given."
            remedy = "Check the class's provisioner, and that the pod fits on some node."
            message = f"The claims were never bound: {reason}"
            raise CannotMeasure("NotProvisioned", f"Pod/{start.pod}", message, remedy)

    async def _read_visits(self) -> None:
        seconds = max(self._run.spec.patience, _MIN_REPORT_SECONDS)

        async def read(lane: Lane) -> None:
            records = follow_records(self._run.owner, lane.pod, (), Visit)
            try:
                async with asyncio.timeout(seconds), aclosing(records):
                    lane.start.visit = await anext(records)
            except TimeoutError:
                message = f"The pod gave no report within {format_duration(seconds)} of starting."
                remedy = "Check its volumes, and that `kubectl logs` reaches its node."
                subject = f"Pod/{lane.start.pod}"
                raise CannotMeasure("ProgramFailed", subject, message, remedy) from None

        await each(read, [it for it in self._lanes if it.start.ready], at_once=_REQUESTS_AT_ONCE)
        if any(lane.start.timed_out for lane in self._lanes):
            raise Stuck

    async def _stop(self) -> list[Stop]:
        """Returns when the pods are gone."""
        stops = {uid_of(lane.pod): self._stop_of(lane) for lane in self._lanes}
        self._facts.stops += stops.values()

        def on_pod(change: Change) -> None:
            stop, gone = stops.get(uid_of(change.object)), change.type == "DELETED"
            if stop and (gone or termination(change.object)):
                stop.stopped, stop.gone = stop.stopped or change.at, change.at if gone else None

        for lane in self._lanes:  # something else may have deleted one during the pause
            latest = self._watched.pods.get(lane.start.pod)
            if latest is None or dig(latest, "metadata", "deletionTimestamp"):
                remedy = "Run it again when no node is being drained."
                subject = f"Pod/{lane.start.pod}"
                raise CannotMeasure("PodLost", subject, "Something else deleted the pod.", remedy)
        with self._watched.pods.subscribed(on_pod):
            runner, pods = self._run.owner.runner, [lane.pod for lane in self._lanes]
            await each(lambda pod: runner.delete(PODS, pod), pods, at_once=_REQUESTS_AT_ONCE)
            await self._await_all(list(stops.values()), lambda stop: stop.gone is not None)
        return list(stops.values())

    def _stop_of(self, lane: Lane) -> Stop:
        ledger, start = self._watched.storage.ledger, lane.start
        held = [it for volume in start.volumes for it in ledger.of(volume.name) if not it.released]
        return Stop(self._number, start.pod, start.node, lane.index, held)

    async def _await_detach(self, stops: list[Stop], began: float, wanted: set[int]) -> None:
        await self._await_all(stops, lambda stop: all(it.released for it in stop.attachments))
        await self._watched.storage.stalls.settled()
        for stop in stops:
            moments = [stop.stopped, *(it.released for it in stop.attachments)]
            if stop.lane in wanted and (
                not stop.attachments or self._watched.on_time(began, moments)
            ):
                wanted.remove(stop.lane)
                stop.counts = True
                metrics.record_stop(self._run, stop, self._facts.storage_class or "")

    async def _await_all(self, stops: list[Stop], is_done: Callable[[Stop], bool]) -> None:
        def done() -> bool:
            waiting = [stop for stop in stops if not is_done(stop)]
            for stop in waiting:
                self._check_node(stop.node)
            errors = (it.detach_error for stop in waiting for it in stop.attachments)
            self._report(next(filter(None, errors), None))
            return not waiting

        if not await within(self._run.spec.patience, done, *self._watched.mirrors):
            await self._catch_up()
            for stop in stops:
                stop.timed_out = stop.counts = not is_done(stop)
            if any(stop.timed_out for stop in stops):
                raise Stuck

    async def _catch_up(self) -> None:
        """A watch that has just resumed still has to deliver what it missed."""
        while not self._watched.unbroken_since(time.monotonic() - STRAGGLER_SECONDS):
            await self._watched.all_live()
            await asyncio.sleep(STRAGGLER_SECONDS)

    def _check_node(self, name: str | None, *, to_schedule: bool = False) -> None:
        """A node that is lost or being drained is no fault of storage, but would look like one."""
        node = self._watched.storage.nodes.get(name) if name else None
        if name and (node is None or not is_ready(node)):
            state = "is gone or not Ready"
        elif to_schedule and dig(node, "spec", "unschedulable"):
            state = "is cordoned"
        else:
            return
        message = f"The probe's node {name} {state}."
        raise CannotMeasure("NodeUnavailable", f"Node/{name}", message, "Run it again.")

    async def _pause(self) -> None:
        await asyncio.sleep(random.uniform(0, self._run.spec.spread))
        await self._watched.all_live()

    @property
    def _total(self) -> int:
        return self._facts.planned // self._run.spec.concurrency

    def _report(self, trouble: str | None, *, warming: bool = False) -> None:
        which = "Warming up" if warming else f"Start {self._number} of {self._total}"
        if self._retake and not warming:
            which += f", retake {self._retake} of at most {_MAX_RETAKES_IN_A_ROW} after {_SPOILERS}"
        done = self._number if warming else self._number - 1
        self._run.progress(done, self._total, f"{which}: {trouble}" if trouble else f"{which}.")


def trouble_of(start: Start, spec: AttachSpec, *, pinned: bool) -> str | None:
    if start.node is None:
        reason = start.unschedulable
        # A new node helps neither a pod that is tied to another, nor one whose claims are unbound.
        if reason is None or pinned or "PersistentVolumeClaim" in reason:
            return reason
        longest = format_duration(min(spec.patience, spec.timeout))
        return f"waiting up to {longest} for a node, in case an autoscaler adds one. {reason}"
    errors = (it.attach_error for it in start.attachments if not it.attached)
    return next(filter(None, errors), start.complaint)


def _ended_early(pod: Json) -> CannotMeasure:
    message, remedy = "The pod ended before it was Ready.", "Check the pod's Events."
    return CannotMeasure("PodNotStarted", f"Pod/{name_of(pod)}", message, remedy)
