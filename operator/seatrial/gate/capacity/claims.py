"""Recognizes a database's PersistentVolumeClaims by their labels or names. No I/O.

The labels come from the profile of the database's kind, or else from spec.capacity.pools.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import NAME_PREFIX, MatchLabels
from seatrial.gate.templates import database_template
from seatrial.kube.objects import labels_of, name_of
from seatrial.model.base import Json
from seatrial.model.gate_spec import GateSpec

Label = tuple[str, str | None]


@dataclass(frozen=True)
class OwnClaims:
    """Matches a claim that has all the labels of any one of the alternatives."""

    alternatives: Sequence[MatchLabels]

    @classmethod
    def of(cls, spec: GateSpec) -> "OwnClaims":
        manifest = database_template(spec).body
        if (profile := profile_of(manifest)) and profile.claims:
            return cls(profile.claims(manifest))
        return cls([each.pod_labels for each in spec.capacity.pools if each.pod_labels])

    @property
    def keys(self) -> list[Label]:
        """Index keys: `claim_labels` of every matching claim contains one of them."""
        definite = ([it for it in each.items() if it[1] is not None] for each in self.alternatives)
        return [labels[0] for labels in definite if labels]

    def includes(self, claim: Json) -> bool:
        labels = dict(claim_labels(claim))
        return any(
            all(key in labels and value in (None, labels[key]) for key, value in each.items())
            for each in self.alternatives
        )


def claim_labels(claim: Json) -> list[Label]:
    """The claim's labels, and a pseudo-label for its name without the trailing ordinal."""
    stem, _, ordinal = name_of(claim).rpartition("-")
    return [*labels_of(claim).items(), *([(NAME_PREFIX, stem)] if ordinal.isdecimal() else [])]
