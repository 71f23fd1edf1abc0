"""Runs one window of `spec.observe`, which times the pods of real workloads and creates nothing.

It opens the watches of each namespace, feeds them to an `Observer` for the length of the window,
and then waits for the pods that are still starting.
"""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from functools import partial

from seatrial.attach.facts import Facts
from seatrial.attach.measuring import slim
from seatrial.attach.measuring.attachments import STUCK_SECONDS, claim_of
from seatrial.attach.measuring.catching_up import catch_up
from seatrial.attach.measuring.observer import Observer
from seatrial.attach.measuring.watching import NamespaceWatches, StorageWatches, watching
from seatrial.attach.prepare import missing_observer_grant, observed_namespaces, observed_selector
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied
from seatrial.kube.resources import CLAIMS, PERSISTENT_VOLUMES, PODS
from seatrial.model.attach import AttachSpec, Observe
from seatrial.model.verdict import counted
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5


async def observe(
    run: Run[AttachSpec], facts: Facts, storage: StorageWatches, asked: Observe
) -> None:
    run.forecast(asked.window)
    async with AsyncExitStack() as stack:
        by_namespace: dict[str, NamespaceWatches] = {}
        for namespace in observed_namespaces(run, asked):
            pods = Query(PODS, namespace, observed_selector(asked), transform=slim.pod)
            claims = Query(CLAIMS, namespace, transform=slim.claim)
            with _denied_as_missing_grant(run, namespace):
                opening = watching(run, storage, pods, claims)
                by_namespace[namespace] = await stack.enter_async_context(opening)
        facts.namespaces = list(by_namespace)
        observer = Observer(run, facts)
        for watches in by_namespace.values():
            observer.adopt(watches)
            stack.enter_context(watches.pods.subscribed(partial(observer.on_pod, watches)))
        await _Window(run, facts, observer, by_namespace, asked.window).run_until_done()
        await _record_stuck_attachments(run, facts, storage, observer, asked)


async def _record_stuck_attachments(
    run: Run[AttachSpec], facts: Facts, storage: StorageWatches, observer: Observer, asked: Observe
) -> None:
    """Keep the observed volumes' attachments that are stuck, whether or not a pod waits."""
    tracker = storage.attachment_tracker
    # One that began before the run is timed from the run's beginning, so it cannot be much older
    # than the window.
    overdue = time.monotonic() - min(run.spec.effective_sample_timeout, asked.window, STUCK_SECONDS)
    if not tracker.stuck(overdue):
        return
    await catch_up(storage.client, storage.attachments)
    async with run.cluster.watch(PERSISTENT_VOLUMES) as volumes:
        for each in tracker.stuck(overdue):
            claim = claim_of(volumes.get(each.volume), facts.namespaces, facts.storage_class)
            # A selector matches pods, so it says nothing about a claim that no such pod has used.
            is_used = (claim.get("namespace"), claim.get("name")) in observer.claims_seen
            if claim and (is_used or not asked.selector):
                facts.stuck_attachments.append(replace(each))


class _Window:
    def __init__(
        self,
        run: Run[AttachSpec],
        facts: Facts,
        observer: Observer,
        by_namespace: dict[str, NamespaceWatches],
        seconds: float,
    ) -> None:
        self._run, self._facts, self._observer = run, facts, observer
        self._by_namespace, self._seconds = by_namespace, seconds
        self._began = time.monotonic()
        self._reported: str | None = None

    async def run_until_done(self) -> None:
        observer, by_namespace = self._observer, self._by_namespace
        listings = {name: watches.pods.listings for name, watches in by_namespace.items()}
        while time.monotonic() - self._began < self._seconds and not observer.full:
            await self._tick("Observing")
        # A pod that was created during the window may not have arrived on the watch yet.
        for name, watches in by_namespace.items():
            with _denied_as_missing_grant(self._run, name):
                await watches.catch_up_with_pods()
            if watches.pods.listings != listings[name]:
                self._facts.relisted.append(name)
        log.debug("Closing the window, in which %d pods were created", self._facts.admitted)
        observer.admitting = False
        # Wait for the starts that outlast the window: leaving them out would hide the slowest.
        while observer.busy:
            await self._tick("Waiting for the last pods")

    async def _tick(self, doing: str) -> None:
        self._report(f"{doing}: {counted(len(self._facts.starts), 'start')} so far.")
        await asyncio.sleep(_TICK_SECONDS)
        now = time.monotonic()
        overdue = self._observer.overdue(now)
        for name, watches in self._by_namespace.items():
            with _denied_as_missing_grant(self._run, name):
                watches.check()
                if watches in overdue:
                    await watches.catch_up_with_pods(overdue[watches])
        self._observer.settle(now)

    def _report(self, step: str) -> None:
        if step != self._reported:
            self._reported = step
            done = min(time.monotonic() - self._began, self._seconds)
            self._run.progress(round(done), round(self._seconds), step)


@contextmanager
def _denied_as_missing_grant(run: Run[AttachSpec], namespace: str) -> Iterator[None]:
    """Turn a denied request into a status that gives the `seatrial grant` command to run."""
    try:
        yield
    except Denied as problem:
        raise missing_observer_grant(run, [namespace], problem) from problem
