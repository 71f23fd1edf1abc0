"""Manages a CpuPinningAudit's pods on one node: creates them, reads their logs, deletes them.

The first agent pod finds out where the kubelet's files are. Each later agent mounts those files and
prints one snapshot of the node's CPU assignments and threads.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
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
from seatrial.pinning.facts import Node, Obstacle, Probe
from seatrial.pinning.measuring.start_blockers import StartBlockers, runtime_failure
from seatrial.pinning.pod.probe import GuestView
from seatrial.pinning.pod.snapshot import (
    End,
    NodePaths,
    Record,
    Snapshot,
    node_paths_from,
    snapshot_from,
)
from seatrial.runtime.errors import CannotMeasure, explain
from seatrial.runtime.pods import has_started, tracker, why_waiting
from seatrial.runtime.records import read_records
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)

T = TypeVar("T")

# A pod may have to pull the image first.
_START_SECONDS = 300
# How long a pod may stay blocked. The scheduler and the kubelet both retry within this time.
_BLOCKED_SECONDS = 15
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


@dataclass
class NodeSession:
    run: Run[PinningSpec]
    node: str
    number: int
    """The node's index in the run, which makes the names of its pods unique."""
    pods: Informer
    events: Informer
    blockers: StartBlockers
    report: Callable[[str], None]
    """Shows a progress message in the audit's status."""
    _created: list[Json] = field(default_factory=list)
    _cleared: int = 0
    _node_paths: NodePaths | None = None
    _version: int = 0
    """The latest resourceVersion at which one of this session's pods was seen to have started."""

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
        """Wait for the pod to start, and return its latest state. Raises CannotMeasure if it does
        not.

        The pod is pinned to this node, so no autoscaler can help it, and a blocked pod is soon
        given up.
        """
        latest = tracker(self.pods, pod)

        def started_or_blocked() -> bool:
            return has_started(latest()) or self.blockers.of(latest()) is not None

        def started_or_unblocked() -> bool:
            return has_started(latest()) or self.blockers.of(latest()) is None

        informers, deadline = (self.pods, self.events), time.monotonic() + _START_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            await within(left, started_or_blocked, *informers)
            if has_started(now := latest()):
                # A container that the runtime could not start counts as terminated.
                if runtime_failure(now):
                    raise self._not_started(now)
                self._version = max(self._version, int(now["metadata"]["resourceVersion"]))
                return now
            if self.blockers.of(now):
                since = time.monotonic()
                unblocked = await within(_BLOCKED_SECONDS, started_or_unblocked, *informers)
                # Don't give up while the watch is disconnected: the pod may have started meanwhile.
                if not unblocked and self.pods.unbroken_since(since):
                    break
        if self.pods.live:
            raise self._not_started(latest())
        raise Unavailable(f"the watch of pods broke, and {name_of(pod)} was not seen to start")

    def _not_started(self, pod: Json) -> CannotMeasure:
        cause = self.blockers.of(pod) or Obstacle(
            why_waiting(pod) or "no reason is given", "Check the pod's Events."
        )
        message = f"The pod {name_of(pod)} did not start: {cause.message}"
        return CannotMeasure(
            CommonCode.POD_NOT_STARTED, f"Pod/{name_of(pod)}", message, cause.remedy
        )

    async def list_pods(self) -> list[Json]:
        """List the node's unfinished pods, or only the audit's own if spec.workloads is disabled.

        They are needed only once per snapshot, so a list costs less than a watch.
        """
        # Run the first agent before listing. It may take minutes to start, and it sets `_version`.
        await self._discover_paths()
        owner = self.run.owner
        scope = None if self.run.spec.workloads.enabled else owner.namespace
        query = Query(PODS, scope, fields=f"spec.nodeName={self.node},{_UNFINISHED}")
        return await owner.runner.list_cached(query, not_older_than=str(self._version))

    async def snapshot(self) -> Snapshot:
        """Take a snapshot with a new agent pod.

        An agent cannot be reused: the kubelet replaces its state file at each write, and a mount
        keeps showing the old file.
        """
        node_paths = await self._discover_paths()
        try:
            return await self._ask_agent(node_paths, snapshot_from)
        except CannotMeasure as problem:
            # A kubelet in a container may have its configuration at a path that the host lacks. If
            # that mount failed, go on without the configuration.
            if not any(f'volume "{name}"' in str(problem) for name in ("config", "config-dir")):
                raise
        log.debug("Going on without the kubelet's configuration on %s: its mount failed", self.node)
        self._node_paths = replace(node_paths, config_file=None, config_folder=None)
        return await self._ask_agent(self._node_paths, snapshot_from)

    async def _discover_paths(self) -> NodePaths:
        self._node_paths = self._node_paths or await self._ask_agent(None, node_paths_from)
        return self._node_paths

    async def _ask_agent(
        self, node_paths: NodePaths | None, read: Callable[[Sequence[Record]], T]
    ) -> T:
        suffix = f"{self.number}-agent-{len(self._created)}"
        manifest = workloads.agent_pod(self.run, suffix, self.node, node_paths)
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
        """The CPUs that the probe sees from inside, or None. No verdict depends on them."""
        with suppress(CannotMeasure):
            return (await read_records(self.run.owner, probe, (), GuestView))[-1].cpus
        return None

    async def clear(self) -> None:
        """Delete the pods that have been created since the last call."""
        for pod in self._created[self._cleared :]:
            await self.run.owner.runner.delete(PODS, pod)
        self._cleared = len(self._created)


@contextmanager
def recording_obstacle(subject: Node | Probe) -> Iterator[None]:
    try:
        yield
    except CannotMeasure as problem:
        record_obstacle(subject, Obstacle(problem.finding.message, problem.finding.remedy))


def record_obstacle(subject: Node | Probe, obstacle: Obstacle) -> None:
    subject.obstacle = obstacle
    name = subject.name if isinstance(subject, Node) else subject.pod
    log.debug("Cannot check %s: %s", name, obstacle.message)
