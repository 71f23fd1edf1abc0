"""The nodes that a gate's pods could use, as far as labels tell, now or in future. No I/O."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from seatrial.gate.capacity.affinity import node_terms
from seatrial.gate.capacity.pools import Pool

_Region = frozenset[tuple[str, frozenset[str]]]
"""Label keys, each with the values that a node may have for it."""
_EVERYWHERE: frozenset[_Region] = frozenset([frozenset()])
_MOST_RULES = 128
"""Rivals are compared rule by rule. A gate with more is taken to compete with all."""


@dataclass(frozen=True)
class Territory:
    regions: frozenset[_Region]
    quota: str | None = None
    """The namespace, if it has a quota that its gates share."""

    @classmethod
    def of(cls, pools: Iterable[Pool], quota: str | None = None) -> "Territory":
        regions = frozenset(region for pool in pools for region in _regions(pool))
        return cls(regions if sum(map(len, regions)) <= _MOST_RULES else _EVERYWHERE, quota)

    def overlaps(self, other: "Territory") -> bool:
        if self.quota and self.quota == other.quota:
            return True
        return any(_meet(one, another) for one in self.regions for another in other.regions)


def _regions(pool: Pool) -> Iterator[_Region]:
    selector = pool.placement.get("nodeSelector", {})
    selected = [(key, frozenset([value])) for key, value in selector.items()]
    for term in node_terms(pool) or [{}]:
        listed = [each for each in term.get("matchExpressions") or [] if each["operator"] == "In"]
        yield frozenset([*selected, *((each["key"], frozenset(each["values"])) for each in listed)])


def _meet(one: _Region, other: _Region) -> bool:
    return not any(
        key == other_key and values.isdisjoint(other_values)
        for key, values in one
        for other_key, other_values in other
    )
