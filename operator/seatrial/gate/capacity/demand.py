"""The pods that a gate needs room for. No I/O."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from seatrial.gate.capacity.pools import Amounts, Pool, Share, quantities
from seatrial.gate.profiles.catalog import objects_of
from seatrial.gate.templates import digest_of
from seatrial.model.base import Json
from seatrial.model.gate_spec import GateSpec


@dataclass(frozen=True)
class Demand:
    pools: Sequence[Pool]
    over_quota: str | None = None
    """Why the dry runs stopped short. The pools then lack what admission would add to them."""
    injected: Mapping[str, Share] = field(default_factory=dict)
    """By pool, what admission adds to a placeholder, as a webhook does with a sidecar."""
    reshaped: Sequence[Pool] = ()
    """The pools whose pods an edit makes bigger or moves, as they will be."""
    rolled: Sequence[Pool] = ()
    """The pools whose pods an edit has their operator replace, as they will be."""
    objects: Sequence[Pool] = ()
    """What a quota counts beside pods and claims, and does not exist yet."""


def added(before: Mapping[str, int], pools: Iterable[Pool]) -> list[Pool]:
    """The pods beyond those that each pool has had."""
    more = ((each, each.count - before.get(each.name, 0)) for each in pools)
    return [replace(each, count=count, has_members=True) for each, count in more if count > 0]


def excess(amounts: Amounts, over: Amounts) -> Amounts:
    """What the first has beyond the second."""
    differences = ((name, amount - over.get(name, 0)) for name, amount in amounts.items())
    return {name: amount for name, amount in differences if amount > 0}


def is_reshaped(old: Pool, new: Pool) -> bool:
    """Whether a pod of the new pool might not fit where one of the old is."""
    return bool(excess(new.requests, old.requests)) or new.placement != old.placement


def rollout_digest(pool: Pool) -> str | None:
    """A change of it has the database's operator replace the pool's pods. None if nothing does."""
    if pool.rollout is None:
        return None
    size = [quantities(pool.requests), quantities(pool.limits)]
    placement = pool.placement if pool.rollout.by_placement else None
    return digest_of([size, placement, pool.rollout.triggers])[:8]


def other_objects(wanted: Iterable[Json], existing: Iterable[Json] = ()) -> list[Pool]:
    """What operators make for these manifests beside pods and claims, as a pool with no pods."""

    def count(manifests: Iterable[Json]) -> Counter[str]:
        return sum((Counter(objects_of(each)) for each in manifests), Counter())

    more = count(wanted) - count(existing)
    return [Pool("", 0, objects=more)] if more else []


def stated_shapes(spec: GateSpec) -> str | None:
    """See `DatabaseRecord.stated_pools`."""
    shapes = [each.to_json() | {"count": None} for each in spec.capacity.pools]
    return digest_of(shapes) if shapes else None
