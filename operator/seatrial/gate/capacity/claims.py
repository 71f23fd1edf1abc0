"""Telling a database's claims from others, by the marks that its profile gives. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import STEM, Marks
from seatrial.gate.templates import database_template
from seatrial.kube.objects import labels_of, name_of
from seatrial.model.base import Json
from seatrial.model.gate_spec import GateSpec

Mark = tuple[str, str | None]


@dataclass(frozen=True)
class OwnClaims:
    alternatives: Sequence[Marks]

    @classmethod
    def of(cls, spec: GateSpec) -> "OwnClaims":
        manifest = database_template(spec).body
        if (profile := profile_of(manifest)) and profile.claims:
            return cls(profile.claims(manifest))
        return cls([each.pod_labels for each in spec.capacity.pools if each.pod_labels])

    @property
    def keys(self) -> list[Mark]:
        """Each claim that it includes is filed under one of these by `marks_of`."""
        definite = ([it for it in each.items() if it[1] is not None] for each in self.alternatives)
        return [marks[0] for marks in definite if marks]

    def includes(self, claim: Json) -> bool:
        marks = dict(marks_of(claim))
        return any(
            all(key in marks and value in (None, marks[key]) for key, value in each.items())
            for each in self.alternatives
        )


def marks_of(claim: Json) -> list[Mark]:
    stem, _, ordinal = name_of(claim).rpartition("-")
    return [*labels_of(claim).items(), *([(STEM, stem)] if ordinal.isdecimal() else [])]
