"""Describes the pods that a database needs capacity for, and how an edit changes them. No I/O.

A pool is a group of identical pods.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from seatrial.gate.capacity.pools import Amounts, ContainerResources, Pool, quantities
from seatrial.gate.profiles.catalog import objects_of
from seatrial.gate.templates import digest_of
from seatrial.model.base import Json
from seatrial.model.gate_spec import GateSpec


@dataclass(frozen=True)
class Demand:
    """The result of dry-running a database's manifests and pods."""

    pools: Sequence[Pool]
    over_quota: str | None = None
    """The quota error that stopped the dry runs. The pools then lack what admission would add."""
    injected: Mapping[str, ContainerResources] = field(default_factory=dict)
    """For each pool, the resources that admission adds to a placeholder pod, such as a sidecar."""
    reshaped: Sequence[Pool] = ()
    """The pools whose pods an edit enlarges or moves, as they will be after it."""
    rolled: Sequence[Pool] = ()
    """The pools whose pods the database's operator will replace for an edit, as they will be."""
    objects: Sequence[Pool] = ()
    """Other objects that will be created and that a quota counts, such as Services."""


def added(before: Mapping[str, int], pools: Iterable[Pool]) -> list[Pool]:
    """Each pool that has more pods than `before` gives it, with only the additional count."""
    more = ((each, each.count - before.get(each.name, 0)) for each in pools)
    return [replace(each, count=count, has_members=True) for each, count in more if count > 0]


def excess(amounts: Amounts, over: Amounts) -> Amounts:
    """For each resource, how much `amounts` exceeds `over`, where it does."""
    differences = ((name, amount - over.get(name, 0)) for name, amount in amounts.items())
    return {name: amount for name, amount in differences if amount > 0}


def is_reshaped(old: Pool, new: Pool) -> bool:
    """Whether a pod of the new pool might not fit in the place of a pod of the old one."""
    return bool(excess(new.requests, old.requests)) or new.placement != old.placement


def rollout_digest(pool: Pool) -> str | None:
    """A hash of the settings whose change replaces the pool's pods, or None if none does."""
    if pool.rollout is None:
        return None
    size = [quantities(pool.requests), quantities(pool.limits)]
    placement = pool.placement if pool.rollout.by_placement else None
    return digest_of([size, placement, pool.rollout.triggers])[:8]


def other_objects(wanted: Iterable[Json], existing: Iterable[Json] = ()) -> list[Pool]:
    """The new objects other than pods and claims that the manifests cause, as a pool of no pods."""

    def count(manifests: Iterable[Json]) -> Counter[str]:
        return sum((Counter(objects_of(each)) for each in manifests), Counter())

    more = count(wanted) - count(existing)
    return [Pool("", 0, objects=more)] if more else []


def pool_specs_digest(spec: GateSpec) -> str | None:
    """A hash of spec.capacity.pools without the counts, or None if there are none."""
    shapes = [each.to_json() | {"count": None} for each in spec.capacity.pools]
    return digest_of(shapes) if shapes else None
