"""Implements `spec.placement`: on which nodes the probe starts its pods, and in which order.

SameNode stays on the warm-up's node, Failover alternates between two nodes, and EveryNode goes
through all eligible nodes, with new volumes for each zone.

Each node in use gets a holder: an idle pod that pulls the image, and keeps an autoscaler from
removing the node between two starts.
"""

import itertools
import logging
import math
from collections import Counter

from seatrial.attach import workloads
from seatrial.attach.facts import Facts
from seatrial.attach.measuring import eligibility
from seatrial.attach.measuring.sampler import Sampler
from seatrial.attach.measuring.volume_sets import VolumeSet
from seatrial.attach.measuring.watching import NamespaceWatches
from seatrial.kube.informer import until
from seatrial.kube.objects import condition_of, dig, name_of
from seatrial.kube.resources import CLAIMS, PERSISTENT_VOLUMES, PODS, STORAGE_CLASSES
from seatrial.model.attach import AttachSpec
from seatrial.model.base import Json
from seatrial.model.codes.attach import AttachCode
from seatrial.model.verdict import counted
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.pods import await_pod, has_started, why_waiting
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)

_OUTSIDE_TOPOLOGY = "outside the volumes' topology"


class PlacementStrategy:
    def __init__(self, run: Run[AttachSpec], facts: Facts, watches: NamespaceWatches) -> None:
        self._run, self._facts, self._watches = run, facts, watches
        self._sampler = Sampler(run, facts, watches)
        self._holders: dict[str, tuple[Json, str | None]] = {}
        """By node, its holder pod and, if the scheduler refused that, the reason."""
        self._serials = itertools.count()
        self._samples_per_node = 1
        """Only the placement EveryNode uses this."""
        self._binds_on_first_pod = facts.binding_mode == "WaitForFirstConsumer"
        """True if volumes are provisioned in the zone of their first pod, so that the probe can
        choose the zone."""

    async def execute(self) -> None:
        if self._run.spec.placement == "EveryNode":
            await self._run_on_every_node()
            return
        for volume_set in await self._sampler.warm_up():
            assert volume_set.start.node is not None
            volume_set.nodes = [volume_set.start.node]
            # If the node has no room for a holder, the probe goes on without one.
            await self._place_holder(volume_set.start.node)
            if self._run.spec.placement == "Failover":
                volume_set.nodes.append(await self._failover_node(volume_set))
            log.debug(
                "Volume set %d will start on the nodes %s", volume_set.index, volume_set.nodes
            )
        for _ in range(self._run.spec.iterations):
            await self._sampler.take_sample()

    async def _failover_node(self, volume_set: VolumeSet) -> str:
        nodes, refused = self._candidates()
        others = [node for node in nodes if name_of(node) != volume_set.start.node]
        reachable, unreachable = await self._split_by_topology([volume_set], others)
        refused |= dict.fromkeys(map(name_of, unreachable), _OUTSIDE_TOPOLOGY)
        for node in reachable:
            if (reason := await self._place_holder(node)) is None:
                return node
            refused[node] = reason
        raise CannotMeasure(
            AttachCode.NO_FAILOVER_NODE,
            f"Node/{volume_set.start.node}",
            f"No second node can take the volumes from {volume_set.start.node}:"
            f" {_summarize_reasons(refused)}.",
            "Add a node to the volumes' zone, widen spec.pods, or use the placement SameNode.",
        )

    async def _run_on_every_node(self) -> None:
        facts = self._facts
        nodes, facts.skipped_nodes = self._candidates()
        if self._binds_on_first_pod:
            nodes = await self._where_class_provisions(nodes)
        self._plan(len(nodes))
        while nodes:
            nodes = await self._run_in_zone(nodes)
        if not facts.planned:
            message = (
                f"No node can take the probe's pods: {_summarize_reasons(facts.skipped_nodes)}."
            )
            remedy = "Check spec.pods, and that the driver runs on those nodes."
            raise CannotMeasure(AttachCode.NO_ELIGIBLE_NODE, "spec.pods", message, remedy)

    def _plan(self, nodes: int) -> None:
        self._samples_per_node = math.ceil(self._run.spec.iterations / max(nodes, 1))
        self._facts.planned = nodes * self._samples_per_node * self._run.spec.concurrency

    async def _run_in_zone(self, nodes: list[Json]) -> list[Json]:
        """Provision new volumes, and take samples on the nodes that can use them.

        Returns the nodes that still need volumes in another zone.
        """
        first = name_of(nodes[0]) if self._binds_on_first_pod else None
        if first and (reason := await self._place_holder(first)):
            self._skip(first, reason)
            return nodes[1:]
        volume_sets = await self._sampler.warm_up(first)
        reachable, others = await self._split_by_topology(volume_sets, nodes)
        # The probe could not choose these volumes' zone, so new volumes would reach no other nodes.
        if first not in reachable:
            for other in others:
                self._skip(name_of(other), _OUTSIDE_TOPOLOGY)
            others = []
        if not self._binds_on_first_pod:
            self._plan(len(reachable))
        for node in reachable:
            await self._run_on_node(node, volume_sets)
        if others:
            log.debug("Replacing the volumes, which %d of the nodes cannot use", len(others))
            await self._run.owner.delete_dependents([PODS, CLAIMS])
        return others

    async def _run_on_node(self, node: str, volume_sets: list[VolumeSet]) -> None:
        if reason := await self._place_holder(node):
            self._skip(node, reason)
            return
        log.debug("Taking %d samples on the node %s", self._samples_per_node, node)
        previous_nodes = {each for volume_set in volume_sets for each in volume_set.nodes}
        for volume_set in volume_sets:
            volume_set.nodes = [node]
        for _ in range(self._samples_per_node):
            await self._sampler.take_sample()
        # Release the previous node only now that the volumes have been detached from it.
        for each in previous_nodes:
            await self._run.owner.runner.delete(PODS, self._holders[each][0])

    def _skip(self, node: str, reason: str) -> None:
        log.debug("Skipping the node %s: it is %s", node, reason)
        self._facts.skipped_nodes[node] = reason
        self._facts.planned -= self._samples_per_node * self._run.spec.concurrency

    def _candidates(self) -> tuple[list[Json], dict[str, str]]:
        """The eligible nodes that have the CSI driver, and a reason for each that lacks it."""
        storage, driver = self._watches.storage, self._facts.driver
        nodes = eligibility.eligible_nodes(storage.nodes, self._run.spec.pods)
        # If no node lists the provisioner, it is not a CSI driver's name, and rules out no node.
        with_driver = eligibility.nodes_with_driver(storage.csi_nodes, driver) or set(
            map(name_of, nodes)
        )
        lacking = {
            name_of(it): f"without {driver}" for it in nodes if name_of(it) not in with_driver
        }
        log.debug("%d nodes are eligible, of which %d lack the driver", len(nodes), len(lacking))
        return [node for node in nodes if name_of(node) in with_driver], lacking

    async def _where_class_provisions(self, nodes: list[Json]) -> list[Json]:
        async with self._run.cluster.watch(STORAGE_CLASSES) as classes:
            storage_class = classes.get(self._facts.storage_class or "")
        for node in nodes:
            if not eligibility.provisions_on(storage_class, node):
                self._facts.skipped_nodes[name_of(node)] = "outside the class's allowedTopologies"
        return [node for node in nodes if name_of(node) not in self._facts.skipped_nodes]

    async def _split_by_topology(
        self, volume_sets: list[VolumeSet], nodes: list[Json]
    ) -> tuple[list[str], list[Json]]:
        """The names of the nodes that can use all the volumes, and the nodes that cannot."""
        claims, volumes = (
            self._watches.claims,
            [it for volume_set in volume_sets for it in volume_set.start.volumes],
        )

        def bound() -> list[str]:
            return [dig(claims.get(each.claim), "spec", "volumeName") for each in volumes]

        await until(lambda: all(bound()), claims)
        names = bound()
        async with self._run.cluster.watch(PERSISTENT_VOLUMES) as informer:
            await until(lambda: all(map(informer.get, names)), informer)
            reached = eligibility.nodes_in_topology(filter(None, map(informer.get, names)), nodes)
        reachable = [name_of(each) for each in nodes if name_of(each) in reached]
        return reachable, [each for each in nodes if name_of(each) not in reached]

    async def _place_holder(self, node: str) -> str | None:
        """Start a holder pod on the node. Returns the scheduler's reason if it does not fit."""
        if node not in self._holders:
            manifest = workloads.holder_pod(self._run, next(self._serials), node)
            holder = await self._run.owner.create(PODS, manifest)
            self._holders[node] = holder, await self._await_holder(holder)
        return self._holders[node][1]

    async def _await_holder(self, holder: Json) -> str | None:
        """Wait for the holder to start. If the scheduler refuses it, delete it and return why."""

        def settled(pod: Json) -> bool:
            # A pod with a nominated node has preempted another, and is about to be scheduled.
            refused = condition_of(pod, "PodScheduled").get("status") == "False"
            return has_started(pod) or (refused and not pod["status"].get("nominatedNodeName"))

        latest = await await_pod(self._watches.pods, holder, settled)
        if has_started(latest):
            return None
        await self._run.owner.runner.delete(PODS, holder)
        log.debug("The scheduler refused a holder pod: %s", why_waiting(latest))
        return f"refused by the scheduler ({why_waiting(latest)})"


def _summarize_reasons(reasons: dict[str, str]) -> str:
    counts = Counter(reasons.values()).most_common(3)
    parts = [f"{counted(count, 'node')} {reason}" for reason, count in counts]
    return "; ".join(parts) or "no other is Ready, schedulable and allowed by spec.pods"
