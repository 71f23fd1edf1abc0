"""Keeping a gate's placeholders and holders in being."""

import math
import time
from collections.abc import Callable, Iterable, Sequence

from seatrial.gate.capacity.affinity import repels
from seatrial.gate.capacity.nodes import has_ended
from seatrial.gate.capacity.placeholders import HOLDER, PLACEHOLDER, holders, placeholders
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.context import Gate
from seatrial.kube.errors import Denied, Refused
from seatrial.kube.mirror import Change
from seatrial.kube.objects import condition_of, is_deleting, label_of, name_of, uid_of
from seatrial.kube.resources import PODS
from seatrial.model.base import ROLE_LABEL, Json
from seatrial.runtime.pods import with_pull_secrets
from seatrial.runtime.tasks import backoff, each

FlawOf = Callable[[str, Pool], str | None]
"""Why a placeholder of that pool had better leave that node."""

_AT_ONCE = 8  # Karpenter plans for the pods that appear together


def node_of(pod: Json) -> str | None:
    node: str | None = pod["spec"].get("nodeName")
    return node


def slim_pod(pod: Json) -> Json:
    """What tells where a placeholder stands, and what a quota charges for it."""

    def only(part: Json, *keys: str) -> Json:
        return {key: part[key] for key in keys if key in part}

    identity = ("name", "namespace", "uid", "resourceVersion", "labels", "deletionTimestamp")
    spec = only(pod["spec"], "nodeName", "priorityClassName", "overhead", "affinity")
    spec["containers"] = [only(each, "resources") for each in pod["spec"]["containers"]]
    status = only(pod.get("status") or {}, "phase", "message")
    status["conditions"] = [condition_of(pod, "PodScheduled")]
    return {"metadata": only(pod["metadata"], *identity), "spec": spec, "status": status}


class Reservation:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._pools: Sequence[Pool] = []
        self._wanted: list[tuple[Pool, list[str]]] = []
        """Names only: a whole pod is built when it is missing."""
        self._pods: dict[str, Json] = {}
        """By name. The reply to a creation stands in until the watch has caught up."""
        self._seen: set[str] = set()
        self._deleted: set[str] = set()
        self._fled: dict[tuple[str, str], str | None] = {}
        self._unheld: set[str] = set()
        self._setbacks = 0
        self._resume_at = 0.0
        self.refusal: str | None = None
        """Why a placeholder could not be created."""

    def note(self, change: Change) -> bool:
        """Takes in a change of any pod that Seatrial made in the namespace."""
        pod = change.object
        if not self._gate.owner.owns(pod):
            return False
        self._seen.add(uid_of(pod))
        if change.type == "DELETED":
            self._forget(pod)
        elif uid_of(pod) not in self._deleted or name_of(pod) not in self._pods:
            self._pods[name_of(pod)] = pod
        return True

    def want(self, pools: Sequence[Pool]) -> None:
        if pools != self._pools:
            self._pools = pools
            self._wanted = [(each, list(map(name_of, self._build(each)))) for each in pools]

    def by_pool(self) -> list[tuple[Pool, list[Json]]]:
        """The placeholders that exist."""
        present = {name_of(pod): pod for pod in self.pods(PLACEHOLDER)}
        return [
            (pool, [present[name] for name in names if name in present])
            for pool, names in self._wanted
        ]

    def pods(self, role: str) -> list[Json]:
        alive = (pod for pod in self._pods.values() if uid_of(pod) not in self._deleted)
        return [pod for pod in alive if label_of(pod, ROLE_LABEL) == role]

    @property
    def pending(self) -> list[Json]:
        return [pod for pod in self.pods(PLACEHOLDER) if not node_of(pod)]

    @property
    def is_answered(self) -> bool:
        """Whether the scheduler has placed or refused every placeholder."""
        refused = (condition_of(pod, "PodScheduled").get("status") for pod in self.pending)
        whole = all(len(pods) == pool.count for pool, pods in self.by_pool())
        return whole and all(each == "False" for each in refused)

    async def keep_placeholders(self, flaw_of: FlawOf) -> float:
        """Replace those that hold nothing, and add the missing. Returns when to come back."""
        names = {name for _, wanted in self._wanted for name in wanted}
        if surplus := [pod for pod in self.pods(PLACEHOLDER) if name_of(pod) not in names]:
            await self.delete(surplus)
            # The scheduler retries a pod only if the one that left matched all its anti-affinity
            # terms, and otherwise after five minutes. A new pod is tried at once.
            await self.delete(self.pending)
        existing = ((pod, pool) for pool, pods in self.by_pool() for pod in pods)
        if spent := [pod for pod, pool in existing if self._is_spent(pod, pool, flaw_of)]:
            await self.delete(spent)
            self._back_off()
        if time.time() < self._resume_at:
            return self._resume_at
        short = (pool for pool, wanted in self._wanted if not self._pods.keys() >= set(wanted))
        missing = [
            pod for pool in short for pod in self._build(pool) if name_of(pod) not in self._pods
        ]
        try:
            await each(self._create, missing, at_once=_AT_ONCE)
        except Denied:
            raise
        except Refused as problem:  # such as a quota, which may have room later
            self.refusal = self._gate.redact(str(problem))
            self._back_off()
            return self._resume_at
        self.refusal = None
        return math.inf

    async def withdraw(self) -> None:
        """Delete all its pods. With no grace period, they are gone when the replies come."""
        await self.delete([*self.pods(PLACEHOLDER), *self.pods(HOLDER)])
        self.refusal, self._setbacks, self._resume_at = None, 0, 0

    async def hold_nodes(self) -> bool:
        """True once each placeholder's node has a holder, or cannot have one."""
        gate = self._gate
        pools = {pod["spec"]["nodeName"]: pool for pool, pods in self.by_pool() for pod in pods}
        wanted = {
            node: holders(node, pool, gate.owner, gate.cluster.image)
            for node, pool in pools.items()
            if node not in self._unheld
        }
        names = {name_of(alternatives[0]) for alternatives in wanted.values()}
        await self.delete(pod for pod in self.pods(HOLDER) if name_of(pod) not in names)
        settled = await each(lambda item: self._hold(*item), wanted.items(), at_once=_AT_ONCE)
        return all(settled)

    @property
    def unheld(self) -> list[str]:
        return sorted(self._unheld)

    async def delete(self, pods: Iterable[Json]) -> None:
        doomed = [pod for pod in pods if uid_of(pod) not in self._deleted]
        if not doomed:
            return
        self._deleted.update(map(uid_of, doomed))
        await each(lambda pod: self._gate.owner.runner.delete(PODS, pod), doomed, at_once=_AT_ONCE)
        for pod in doomed:
            if uid_of(pod) not in self._seen:  # a watch that lists again never tells of it
                self._forget(pod)

    def _forget(self, pod: Json) -> None:
        if (known := self._pods.get(name_of(pod))) and uid_of(known) == uid_of(pod):
            del self._pods[name_of(pod)]

    async def _hold(self, node: str, alternatives: list[Json]) -> bool:
        owner, best = self._gate.owner, alternatives[0]
        if (holder := self._pods.get(name_of(best))) is None:
            labels = owner.stamped(best)["metadata"]["labels"]
            harmless = not any(repels(pool, labels, owner.namespace) for pool in self._pools)
            if harmless and await self._create_any(alternatives):
                return False
        elif uid_of(holder) in self._deleted:
            return False
        elif condition_of(holder, "PodScheduled").get("status") != "False":
            return bool(node_of(holder))
        else:  # it would take the room that the placeholders are about to leave
            await self.delete([holder])
        self._unheld.add(node)
        return True

    def _build(self, pool: Pool) -> list[Json]:
        return placeholders(pool, self._pools, self._gate.owner, self._gate.cluster.image)

    def _is_spent(self, pod: Json, pool: Pool, flaw_of: FlawOf) -> bool:
        node = node_of(pod)
        if has_ended(pod) or not node or is_deleting(pod):
            return has_ended(pod)
        # Only once for each flaw: a pod that tolerates everything is put there again.
        flaw, before = flaw_of(node, pool), self._fled.get((name_of(pod), node))
        self._fled[name_of(pod), node] = flaw
        return flaw not in (None, before)

    def _back_off(self) -> None:
        self._setbacks += 1
        self._resume_at = time.time() + backoff(self._setbacks)

    async def _create(self, pod: Json) -> None:
        pod = with_pull_secrets(pod, self._gate.cluster.pull_secrets)
        created = await self._gate.owner.create(PODS, pod)
        if uid_of(created) not in self._seen:
            self._pods[name_of(pod)] = slim_pod(created)

    async def _create_any(self, alternatives: list[Json]) -> bool:
        for pod in alternatives:
            try:
                await self._create(pod)
            except Refused:
                continue
            return True
        return False
