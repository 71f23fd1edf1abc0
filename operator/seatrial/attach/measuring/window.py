"""One window of timing other people's pods. Nothing is created."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial

from seatrial.attach.facts import Facts
from seatrial.attach.measuring import slim
from seatrial.attach.measuring.observer import Observer
from seatrial.attach.measuring.watching import Storage, Watched, watching
from seatrial.attach.prepare import missing_observer_grant, observed_namespaces, observed_selector
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied
from seatrial.kube.resources import CLAIMS, PODS
from seatrial.model.attach import AttachSpec, Observe
from seatrial.model.verdict import counted
from seatrial.runtime.run import Run

_SETTLE_SECONDS = 0.5


async def observe(run: Run[AttachSpec], facts: Facts, storage: Storage, asked: Observe) -> None:
    run.forecast(asked.window)
    async with AsyncExitStack() as stack:
        everywhere: dict[str, Watched] = {}
        for namespace in observed_namespaces(run, asked):
            pods = Query(PODS, namespace, observed_selector(asked), transform=slim.pod)
            claims = Query(CLAIMS, namespace, transform=slim.claim)
            with _needing_a_grant(run, namespace):
                watches = watching(run, storage, pods, claims)
                everywhere[namespace] = await stack.enter_async_context(watches)
        facts.namespaces = list(everywhere)
        observer = Observer(run, facts)
        for watched in everywhere.values():
            observer.adopt(watched)
            stack.enter_context(watched.pods.subscribed(partial(observer.on_pod, watched)))
        await _Window(run, facts, observer, everywhere, asked.window).keep_watch()


class _Window:
    def __init__(
        self,
        run: Run[AttachSpec],
        facts: Facts,
        observer: Observer,
        everywhere: dict[str, Watched],
        seconds: float,
    ) -> None:
        self._run, self._facts, self._observer = run, facts, observer
        self._everywhere, self._seconds = everywhere, seconds
        self._began = time.monotonic()
        self._reported: str | None = None

    async def keep_watch(self) -> None:
        observer, everywhere = self._observer, self._everywhere
        listings = {name: watched.pods.listings for name, watched in everywhere.items()}
        while time.monotonic() - self._began < self._seconds and not observer.full:
            await self._settle("Observing")
        for name, watched in everywhere.items():  # a pod of the window may not have arrived yet
            with _needing_a_grant(self._run, name):
                await watched.catch_up_with_pods()
            if watched.pods.listings != listings[name]:
                self._facts.relisted.append(name)
        observer.admitting = False
        while observer.busy:  # the starts that outlast the window are the slow ones
            await self._settle("Waiting for the last pods")

    async def _settle(self, doing: str) -> None:
        self._report(f"{doing}: {counted(len(self._facts.starts), 'start')} so far.")
        await asyncio.sleep(_SETTLE_SECONDS)
        now = time.monotonic()
        overdue = self._observer.overdue(now)
        for name, watched in self._everywhere.items():
            with _needing_a_grant(self._run, name):
                watched.check()
                if watched in overdue:
                    await watched.catch_up_with_pods(overdue[watched])
        self._observer.settle(now)

    def _report(self, step: str) -> None:
        if step != self._reported:
            self._reported = step
            done = min(time.monotonic() - self._began, self._seconds)
            self._run.progress(round(done), round(self._seconds), step)


@contextmanager
def _needing_a_grant(run: Run[AttachSpec], namespace: str) -> Iterator[None]:
    try:
        yield
    except Denied as problem:
        raise missing_observer_grant(run, [namespace], problem) from problem
