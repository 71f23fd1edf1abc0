"""Finds capacity for an edit that enlarges a database's running pods, or moves them. No I/O.

Capacity is tested with placeholders: idle pods of the size that is needed. A new pod can use the
capacity of the pod that it replaces. So it needs either the difference on that pod's node, or its
full size on another node from which its volumes can be reached.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from seatrial.gate.capacity.affinity import repels
from seatrial.gate.capacity.demand import excess
from seatrial.gate.capacity.nodes import is_eligible
from seatrial.gate.capacity.placeholders import (
    DesiredPlaceholder,
    PlaceholderBuilder,
    node_of,
    refusal_of,
)
from seatrial.gate.capacity.pools import Amounts, Pool, claims_mounted_by, pool_of, total
from seatrial.gate.capacity.storage import Storage
from seatrial.gate.profiles.placement import REQUIRED
from seatrial.gate.profiles.profile import Replicas
from seatrial.kube.objects import dig, label_of, labels_of, name_of
from seatrial.kube.resources import NODES
from seatrial.model.base import Json
from seatrial.runtime.pods import on_node


@dataclass(frozen=True)
class Replacement:
    """The running pods of one pool that an edit replaces with larger or differently placed ones."""

    pool: Pool
    """The pods as they will be after the edit."""
    members: Sequence[Json]
    """The running pods that they replace."""

    @property
    def before(self) -> list[Pool]:
        return [size_of(each) for each in self.members]

    @property
    def after(self) -> Pool:
        return replace(self.pool, count=len(self.members), volumes=[], has_members=True)

    def desired_pods(
        self, builder: PlaceholderBuilder, storage: Storage, pods: Mapping[str, Json]
    ) -> Iterator[DesiredPlaceholder]:
        """For each pod, try the difference on its own node first, and then another node.

        `pods` are the existing placeholders, which show what the scheduler has refused so far.
        """
        namespace = builder.gate.namespace
        staying: list[tuple[Json, Json]] = []
        ordered = sorted(self.members, key=lambda each: (node_of(each), name_of(each)))
        for name, members in groupby(ordered, key=node_of):
            node = storage.snapshot.named(NODES, name or "")
            vacated: Amounts = {}
            for member in members:
                own = size_of(member).requests
                may_stay = node is not None and self._may_stay(node, staying, namespace)
                if node and may_stay:
                    available = total([own, vacated])
                    more = excess(self.pool.requests, available)
                    desired = builder.desired_for(member, self._pinned(node, more), in_place=True)
                    is_refused = bool(more and refusal_of(pods.get(desired.name)))
                    if more:
                        yield replace(desired, optional=is_refused)
                    if not is_refused:
                        staying.append((member, node))
                        vacated = excess(available, self.pool.requests)
                        continue
                moved = storage.resolved(self._successor(member))
                yield (desired := builder.desired_for(member, moved, in_place=False))
                if node_of(pods.get(desired.name)):
                    vacated = total([vacated, own])
                elif may_stay:
                    break  # The node's other pods may fit once this one has moved away.

    def _may_stay(self, node: Json, staying: Sequence[tuple[Json, Json]], namespace: str) -> bool:
        """Whether the new pod may run on the old one's node, next to the pods that are staying.

        The edit may have added anti-affinity against pods in the same node or zone.
        """

        def is_repelled(term: Json, other: Json, its_node: Json) -> bool:
            rule = replace(self.pool, placement=_anti_affinity([term]))
            domain = label_of(node, term["topologyKey"])
            shared = domain is not None and domain == label_of(its_node, term["topologyKey"])
            return shared and repels(rule, labels_of(other), namespace)

        terms = _repelling_terms(self.pool)
        return is_eligible(node, self.pool) and not any(
            is_repelled(term, *each) for term in terms for each in staying
        )

    def _pinned(self, node: Json, requests: Amounts) -> Pool:
        """A pool of one pod with those requests, which must run on that node."""
        pool = self.pool
        placement = pool.rules("tolerations", "schedulerName")
        placement["affinity"] = on_node(name_of(node))
        return Pool(
            pool.name, 1, requests, labels=pool.labels, placement=placement, priority=pool.priority
        )

    def _successor(self, member: Json) -> Pool:
        """The new pod on another node. It has the old pod's claims, and no anti-affinity to it."""
        pool = replace(self.after, count=1, mounted_claims=claims_mounted_by(member))
        own = [key for key, value in labels_of(member).items() if value == name_of(member)]
        if not (own and (terms := _repelling_terms(pool))):
            return pool
        other = {"key": own[0], "operator": "NotIn", "values": [name_of(member)]}
        narrowed = [_narrowed(it, other) for it in terms if it.get("labelSelector") is not None]
        affinity = dict(pool.placement["affinity"])
        affinity["podAntiAffinity"] = affinity["podAntiAffinity"] | {REQUIRED: narrowed}
        return replace(pool, placement=pool.placement | {"affinity": affinity})


def size_of(pod: Json) -> Pool:
    """The resources that an existing pod uses on its node and in a quota, as a pool of one."""
    return pool_of(Replicas("", 1, pod))


def _narrowed(term: Json, requirement: Json) -> Json:
    selector = term["labelSelector"]
    expressions = [*(selector.get("matchExpressions") or []), requirement]
    return term | {"labelSelector": selector | {"matchExpressions": expressions}}


def _repelling_terms(pool: Pool) -> list[Json]:
    return dig(pool.placement, "affinity", "podAntiAffinity", REQUIRED) or []


def _anti_affinity(terms: list[Json]) -> Json:
    return {"affinity": {"podAntiAffinity": {REQUIRED: terms}}}
