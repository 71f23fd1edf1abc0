"""The three placements: which nodes the probe's pods go to, and in which order."""

import itertools
import math
from collections import Counter

from seatrial.attach import workloads
from seatrial.attach.facts import Facts
from seatrial.attach.measuring import placement
from seatrial.attach.measuring.lanes import Lane
from seatrial.attach.measuring.rounds import Rounds
from seatrial.attach.measuring.watching import Watched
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

_OUT_OF_REACH = "outside the volumes' topology"


class Tour:
    def __init__(self, run: Run[AttachSpec], facts: Facts, watched: Watched) -> None:
        self._run, self._facts, self._watched = run, facts, watched
        self._rounds = Rounds(run, facts, watched)
        self._held: dict[str, tuple[Json, str | None]] = {}
        """By node: its holder, and why that did not fit."""
        self._serials = itertools.count()
        self._visits = 1
        """Samples on each node, for EveryNode."""
        self._steers_volumes = facts.binding_mode == "WaitForFirstConsumer"

    async def go(self) -> None:
        if self._run.spec.placement == "EveryNode":
            await self._visit_every_node()
            return
        for lane in await self._rounds.warm_up():
            assert lane.start.node is not None
            lane.route = [lane.start.node]
            await self._hold(lane.start.node)  # if the node is full, it goes without
            if self._run.spec.placement == "Failover":
                lane.route.append(await self._second_node(lane))
        for _ in range(self._run.spec.iterations):
            await self._rounds.take_sample()

    async def _second_node(self, lane: Lane) -> str:
        nodes, refused = self._candidates()
        others = [node for node in nodes if name_of(node) != lane.start.node]
        reachable, beyond = await self._by_reach([lane], others)
        refused |= dict.fromkeys(map(name_of, beyond), _OUT_OF_REACH)
        for node in reachable:
            if (reason := await self._hold(node)) is None:
                return node
            refused[node] = reason
        raise CannotMeasure(
            AttachCode.NO_FAILOVER_NODE,
            f"Node/{lane.start.node}",
            f"No second node can take the volumes from {lane.start.node}: {_tally(refused)}.",
            "Add a node to the volumes' zone, widen spec.pods, or use the placement SameNode.",
        )

    async def _visit_every_node(self) -> None:
        facts = self._facts
        nodes, facts.skipped_nodes = self._candidates()
        if self._steers_volumes:
            nodes = await self._where_class_provisions(nodes)
        self._plan(len(nodes))
        while nodes:
            nodes = await self._visit_zone(nodes)
        if not facts.planned:
            message = f"No node can take the probe's pods: {_tally(facts.skipped_nodes)}."
            remedy = "Check spec.pods, and that the driver runs on those nodes."
            raise CannotMeasure(AttachCode.NO_ELIGIBLE_NODE, "spec.pods", message, remedy)

    def _plan(self, nodes: int) -> None:
        self._visits = math.ceil(self._run.spec.iterations / max(nodes, 1))
        self._facts.planned = nodes * self._visits * self._run.spec.concurrency

    async def _visit_zone(self, nodes: list[Json]) -> list[Json]:
        """Visit the nodes that one new set of volumes can reach. Returns those still to come."""
        first = name_of(nodes[0]) if self._steers_volumes else None
        if first and (reason := await self._hold(first)):
            self._skip(first, reason)
            return nodes[1:]
        lanes = await self._rounds.warm_up(first)
        reachable, others = await self._by_reach(lanes, nodes)
        if first not in reachable:  # new volumes would reach no further
            for other in others:
                self._skip(name_of(other), _OUT_OF_REACH)
            others = []
        if not self._steers_volumes:
            self._plan(len(reachable))
        for node in reachable:
            await self._visit(node, lanes)
        if others:
            await self._run.owner.delete_dependents([PODS, CLAIMS])
        return others

    async def _visit(self, node: str, lanes: list[Lane]) -> None:
        if reason := await self._hold(node):
            self._skip(node, reason)
            return
        left = {each for lane in lanes for each in lane.route}
        for lane in lanes:
            lane.route = [node]
        for _ in range(self._visits):
            await self._rounds.take_sample()
        for each in left:  # only now have the volumes been detached from it
            await self._run.owner.runner.delete(PODS, self._held[each][0])

    def _skip(self, node: str, reason: str) -> None:
        self._facts.skipped_nodes[node] = reason
        self._facts.planned -= self._visits * self._run.spec.concurrency

    def _candidates(self) -> tuple[list[Json], dict[str, str]]:
        """The eligible nodes that can use the driver, and why the others cannot."""
        storage, driver = self._watched.storage, self._facts.driver
        nodes = placement.eligible_nodes(storage.nodes, self._run.spec.pods)
        # A provisioner that no node lists is not the name of a CSI driver.
        served = placement.nodes_with_driver(storage.csi_nodes, driver) or set(map(name_of, nodes))
        lacking = {name_of(it): f"without {driver}" for it in nodes if name_of(it) not in served}
        return [node for node in nodes if name_of(node) in served], lacking

    async def _where_class_provisions(self, nodes: list[Json]) -> list[Json]:
        async with self._run.cluster.watch(STORAGE_CLASSES) as classes:
            storage_class = classes.get(self._facts.storage_class or "")
        for node in nodes:
            if not placement.provisions_on(storage_class, node):
                self._facts.skipped_nodes[name_of(node)] = "outside the class's allowedTopologies"
        return [node for node in nodes if name_of(node) not in self._facts.skipped_nodes]

    async def _by_reach(self, lanes: list[Lane], nodes: list[Json]) -> tuple[list[str], list[Json]]:
        """The names of the nodes that all the lanes' volumes can reach, and the other nodes."""
        claims, volumes = self._watched.claims, [it for lane in lanes for it in lane.start.volumes]

        def bound() -> list[str]:
            return [dig(claims.get(each.claim), "spec", "volumeName") for each in volumes]

        await until(lambda: all(bound()), claims)
        names = bound()
        async with self._run.cluster.watch(PERSISTENT_VOLUMES) as informer:
            await until(lambda: all(map(informer.get, names)), informer)
            reached = placement.reached_by(filter(None, map(informer.get, names)), nodes)
        reachable = [name_of(each) for each in nodes if name_of(each) in reached]
        return reachable, [each for each in nodes if name_of(each) not in reached]

    async def _hold(self, node: str) -> str | None:
        """Put a holder on the node. Returns the scheduler's reason if there is no room for it."""
        if node not in self._held:
            manifest = workloads.holder_pod(self._run, next(self._serials), node)
            holder = await self._run.owner.create(PODS, manifest)
            self._held[node] = holder, await self._refusal(holder)
        return self._held[node][1]

    async def _refusal(self, holder: Json) -> str | None:
        def settled(pod: Json) -> bool:
            # A pod that has preempted another is about to be placed.
            refused = condition_of(pod, "PodScheduled").get("status") == "False"
            return has_started(pod) or (refused and not pod["status"].get("nominatedNodeName"))

        latest = await await_pod(self._watched.pods, holder, settled)
        if has_started(latest):
            return None
        await self._run.owner.runner.delete(PODS, holder)
        return f"refused by the scheduler ({why_waiting(latest)})"


def _tally(reasons: dict[str, str]) -> str:
    counts = Counter(reasons.values()).most_common(3)
    parts = [f"{counted(count, 'node')} {reason}" for reason, count in counts]
    return "; ".join(parts) or "no other is Ready, schedulable and allowed by spec.pods"
