"""Reading the room as it is now: nodes, storage, quotas and what the placeholders have found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from seatrial.gate.capacity.autoscalers import Autoscalers
from seatrial.gate.capacity.claims import claims_query, reused_volumes
from seatrial.gate.capacity.consulted import Consulted
from seatrial.gate.capacity.nodes import is_news, node_status, objection, pool_status
from seatrial.gate.capacity.placeholders import PLACEHOLDER
from seatrial.gate.capacity.pools import Pool, pool_of
from seatrial.gate.capacity.quota import quota_shortage
from seatrial.gate.capacity.reservation import Reservation, node_of, slim_pod
from seatrial.gate.capacity.storage import Storage
from seatrial.gate.context import Gate
from seatrial.gate.profiles.profile import Replicas
from seatrial.gate.watcher import Watcher
from seatrial.kube.client import Query
from seatrial.kube.mirror import Mirror, within
from seatrial.kube.objects import label_of, name_of
from seatrial.kube.resources import (
    CLAIMS,
    CSI_DRIVERS,
    CSI_NODES,
    NODES,
    PERSISTENT_VOLUMES,
    PODS,
    QUOTAS,
    STORAGE_CLASSES,
    VOLUME_ATTACHMENTS,
    Resource,
)
from seatrial.model.base import OWNER_LABEL, ROLE_LABEL, Json
from seatrial.model.gate import CapacityStatus


@dataclass
class Survey:
    gate: Gate
    reservation: Reservation
    autoscalers: Autoscalers
    claims_in_use: frozenset[str]
    _mirrors: dict[Resource, Mirror] = field(default_factory=dict)
    _by_name: dict[Resource, Consulted] = field(default_factory=lambda: defaultdict(Consulted))
    _known_nodes: set[str] = field(default_factory=set)
    _hears_rivals: bool = False

    async def open(self, watcher: Watcher, pools: Sequence[Pool], *, reserving: bool) -> None:
        """Watches only what these pools need."""
        spec, namespace = self.gate.spec, self.gate.owner.namespace
        if reserving or spec.capacity.nodes:
            # A look goes through every node, and thousands report many times a second between them.
            counted = (
                [{}] if reserving else [each.selector.to_json() for each in spec.capacity.nodes]
            )
            self._mirrors[NODES] = await watcher.facts(NODES, partial(is_news, selectors=counted))
        if pools:
            self._mirrors[QUOTAS] = await watcher.facts(Query(QUOTAS, namespace))
        if any(each.volumes or each.mounted_claims for each in pools):
            await self._open_storage(watcher, mounting=any(each.mounted_claims for each in pools))
        if reserving:
            query = Query(PODS, namespace, labels=OWNER_LABEL, slim=slim_pod)
            ours = (OWNER_LABEL, self.gate.owner.uid)
            self._mirrors[PODS] = await watcher.objects(query, self.reservation.note, label=ours)
            await self.autoscalers.listen(watcher)

    async def _open_storage(self, watcher: Watcher, *, mounting: bool) -> None:
        """Other databases' volumes come and go all the time, and must not wake this gate."""
        named = self._by_name
        kinds = [
            STORAGE_CLASSES,
            CSI_DRIVERS,
            CSI_NODES,
            *([PERSISTENT_VOLUMES] if mounting else []),
        ]
        for kind in kinds:
            named[kind].mirror = await watcher.facts(kind, named[kind].is_news)
        named[CLAIMS].mirror = await watcher.facts(
            claims_query(self.gate.owner.namespace),
            lambda change: named[CLAIMS].is_news(change) or self.gate.claims.is_news(change),
        )
        # They count against a limit in a CSINode, and their spec cannot change.
        self._mirrors[VOLUME_ATTACHMENTS] = await watcher.facts(
            VOLUME_ATTACHMENTS,
            lambda change: (
                change.type != "MODIFIED"
                and change.object["spec"]["nodeName"] in named[CSI_NODES].asked
            ),
        )

    async def mind_rivals(self, watcher: Watcher) -> None:
        """Other gates' pods are news only once there is a quota to share."""
        if not self._hears_rivals and PODS in self._mirrors and self.has_quota:
            self._hears_rivals = True
            await watcher.facts(self._mirrors[PODS].query, lambda _: self.has_quota)

    @property
    def has_quota(self) -> bool:
        return any(self._all(QUOTAS))

    def storage(self) -> Storage:
        return Storage(
            classes=self._by_name[STORAGE_CLASSES],
            drivers=self._by_name[CSI_DRIVERS],
            csi_nodes=self._by_name[CSI_NODES],
            attachments=self._all(VOLUME_ATTACHMENTS),
            claims=self._by_name[CLAIMS],
            volumes=self._by_name[PERSISTENT_VOLUMES],
        )

    def quota_shortage(self, pools: Sequence[Pool], *, handing_over: bool = False) -> str | None:
        """The first quota that is short. Placeholders give way, so count only in a hand-over."""
        if not self.has_quota:
            return None
        pods = [each for each in self._all(PODS) if label_of(each, ROLE_LABEL) == PLACEHOLDER]
        giving_way = [] if handing_over else [pool_of(Replicas("", 1, each)) for each in pods]
        claims = self._by_name[CLAIMS].mirror
        reused = reused_volumes(
            self.gate.claims.among(claims) if claims else [], self.claims_in_use
        )
        return quota_shortage(self._all(QUOTAS), pools, giving_way, reused)

    async def await_quota(self, pools: Sequence[Pool], seconds: float) -> None:
        """Until the quotas have noticed that the placeholders are gone, or for that long."""
        if self.has_quota:
            mirror = self._mirrors[QUOTAS]
            await within(seconds, lambda: not self.quota_shortage(pools, handing_over=True), mirror)

    def flaw_of(self, name: str, pool: Pool) -> str | None:
        """What drives a placeholder off a node. A missing driver does not: it may be coming."""
        if node := self._mirrors[NODES].get(name):
            self._known_nodes.add(name)
        # The scheduler may hear of a new node before we do.
        return objection(node, [pool]) if name in self._known_nodes else None

    def capacity(self, pools: Sequence[Pool], storage: Storage) -> CapacityStatus:
        reservation, tenants = self.reservation, defaultdict(list)
        placed = reservation.by_pool()
        for pool, pods in placed:
            for pod in pods:
                tenants[node_of(pod)].append(pool)
        status = CapacityStatus(ahead=self.gate.ticket.ahead or None)
        for pool, pods in placed:

            def objection_to(node: str, pool: Pool = pool) -> str | None:
                unfit = objection(self._mirrors[NODES].get(node), [pool])
                return unfit or storage.objection(node, tenants[node])

            found = pool_status(pool, pods, objection_to)
            if found.placed < found.wanted:
                found.reason = reservation.refusal or found.reason
                found.autoscaler = self.autoscalers.about(pod for pod in pods if not node_of(pod))
            status.pools.append(found)
        wanted = self.gate.spec.capacity.nodes
        status.nodes = [node_status(each, self._all(NODES), pools, storage) for each in wanted]
        return status

    def without_own_claims(self, pool: Pool) -> Pool:
        """The pool, less any claim that is a companion and so is created only with the database."""
        made = {
            name_of(each.body) for each in self.gate.companions if each.body["kind"] == CLAIMS.kind
        }
        there = self._by_name[CLAIMS]
        mounted = [each for each in pool.mounted_claims if each in there or each not in made]
        return replace(pool, mounted_claims=mounted)

    def _all(self, resource: Resource) -> Iterable[Json]:
        return self._mirrors.get(resource, ())
