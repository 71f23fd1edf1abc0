"""An audit's pods on one node: starting them, hearing from them, and removing them."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar, get_args

from seatrial.kube.client import Query
from seatrial.kube.errors import Denied, Refused, Unavailable
from seatrial.kube.informer import Informer, within
from seatrial.kube.objects import name_of
from seatrial.kube.resources import PODS
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.pinning import PinningSpec
from seatrial.pinning import workloads
from seatrial.pinning.facts import Obstacle
from seatrial.pinning.measuring.holdups import Holdups
from seatrial.pinning.pod.probe import GuestView
from seatrial.pinning.pod.snapshot import End, Record, Site, Snapshot, site_from, snapshot_from
from seatrial.runtime.errors import CannotMeasure, explain
from seatrial.runtime.pods import has_started, tracker, why_waiting
from seatrial.runtime.records import read_records
from seatrial.runtime.run import Run

T = TypeVar("T")

_START_SECONDS = 300  # it may have to pull the image
_RETRY_SECONDS = 15  # the scheduler and the kubelet both try again within this
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


@dataclass
class Visit:
    run: Run[PinningSpec]
    node: str
    number: int
    """Tells this node's pods from those of the run's other nodes."""
    pods: Informer
    events: Informer
    holdups: Holdups
    report: Callable[[str], None]
    """Tells the user what is happening."""
    _created: list[Json] = field(default_factory=list)
    _site: Site | None = None
    _version: int = 0
    """The latest resource version in which one of its pods was seen to have started."""

    async def create(self, manifest: Json) -> Json:
        try:
            self._created.append(await self.run.owner.create(PODS, manifest))
        except Denied:
            raise
        except Refused as problem:
            subject, remedy = f"Pod/{name_of(manifest)}", explain(problem).remedy
            raise CannotMeasure(
                CommonCode.REQUEST_REFUSED, subject, str(problem), remedy
            ) from problem
        return self._created[-1]

    async def started(self, pod: Json) -> Json:
        """No node will be added for this pod, so one that is held up is soon given up."""
        latest = tracker(self.pods, pod)

        def started_or_held() -> bool:
            return has_started(latest()) or self.holdups.of(latest()) is not None

        def started_or_freed() -> bool:
            return has_started(latest()) or self.holdups.of(latest()) is None

        informers, deadline = (self.pods, self.events), time.monotonic() + _START_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            await within(left, started_or_held, *informers)
            if has_started(now := latest()):
                self._version = max(self._version, int(now["metadata"]["resourceVersion"]))
                return now
            if self.holdups.of(now):
                since = time.monotonic()
                freed = await within(_RETRY_SECONDS, started_or_freed, *informers)
                # While the watch is broken, the pod may have started unseen.
                if not freed and self.pods.unbroken_since(since):
                    break
        if self.pods.live:
            cause = self.holdups.of(latest()) or Obstacle(
                why_waiting(latest()) or "no reason is given", "Check the pod's Events."
            )
            message = f"The pod {name_of(pod)} did not start: {cause.message}"
            raise CannotMeasure(
                CommonCode.POD_NOT_STARTED, f"Pod/{name_of(pod)}", message, cause.remedy
            )
        raise Unavailable(f"the watch of pods broke, and {name_of(pod)} was not seen to start")

    async def list_pods(self) -> list[Json]:
        """The node's, or with workloads off only the audit's. A list costs less than a watch."""
        await self._survey()  # which may take minutes, and gives the first version
        owner = self.run.owner
        scope = None if self.run.spec.workloads.enabled else owner.namespace
        query = Query(PODS, scope, fields=f"spec.nodeName={self.node},{_UNFINISHED}")
        return await owner.runner.list_cached(query, not_older_than=str(self._version))

    async def snapshot(self) -> Snapshot:
        """By a fresh agent, since a mount of the state file misses the kubelet's later writes."""
        site = await self._survey()
        try:
            return await self._ask_agent(site, snapshot_from)
        except CannotMeasure as problem:
            # A kubelet in a container may have its configuration at a path that the host lacks.
            if not any(f'volume "{name}"' in str(problem) for name in ("config", "config-dir")):
                raise
        self._site = replace(site, config_file=None, config_folder=None)
        return await self._ask_agent(self._site, snapshot_from)

    async def _survey(self) -> Site:
        self._site = self._site or await self._ask_agent(None, site_from)
        return self._site

    async def _ask_agent(self, site: Site | None, read: Callable[[Sequence[Record]], T]) -> T:
        suffix = f"{self.number}-agent-{len(self._created)}"
        manifest = workloads.agent_pod(self.run, suffix, self.node, site)
        pod = await self.started(await self.create(manifest))
        records = await read_records(self.run.owner, pod, get_args(Record), End)
        try:
            return read(records)
        except ValueError as problem:
            message = f"The agent failed: {problem}."
            remedy = "Check that file, and that no security module confines the agent."
            raise CannotMeasure(
                CommonCode.PROGRAM_FAILED, f"Pod/{name_of(pod)}", message, remedy
            ) from None

    async def guest_view(self, probe: Json) -> str | None:
        """No verdict rests on it, so a probe that says nothing is no obstacle."""
        with suppress(CannotMeasure):
            return (await read_records(self.run.owner, probe, (), GuestView))[-1].cpus
        return None

    async def clear(self) -> None:
        for pod in self._created:
            await self.run.owner.runner.delete(PODS, pod)
