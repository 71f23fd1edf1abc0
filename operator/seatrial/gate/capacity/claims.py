"""Telling a database's claims from others. They hold its data, so a gate never deletes one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from seatrial.gate.capacity.pools import Volume, volume_of
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import STEM, ClaimMarks
from seatrial.gate.templates import database_template
from seatrial.kube.client import Query
from seatrial.kube.mirror import Change, Label, Mirror
from seatrial.kube.objects import dig, name_of
from seatrial.kube.resources import CLAIMS
from seatrial.model.base import Json
from seatrial.model.gate_spec import GateSpec


def claims_query(namespace: str) -> Query:
    """Always the same, so that all who watch a namespace's claims share one watch."""
    return Query(CLAIMS, namespace, slim=_slim)


def _slim(claim: Json) -> Json:
    identity = ("name", "namespace", "uid", "resourceVersion", "labels", "deletionTimestamp")
    metadata = {key: value for key, value in claim["metadata"].items() if key in identity}
    status = {"phase": dig(claim, "status", "phase")}
    return {"metadata": metadata, "spec": claim["spec"], "status": status}


def reused_volumes(own: Iterable[Json], in_use: Collection[str] = ()) -> list[Volume]:
    """Those that new pods will take up again, and that a quota has counted already."""
    return [volume_of(each["spec"]) for each in own if name_of(each) not in in_use]


@dataclass(frozen=True)
class OwnClaims:
    alternatives: Sequence[ClaimMarks]

    @classmethod
    def of(cls, spec: GateSpec) -> "OwnClaims":
        manifest = database_template(spec).body
        if (profile := profile_of(manifest)) and profile.claims:
            return cls(profile.claims(manifest))
        return cls([each.pod_labels for each in spec.capacity.pools if each.pod_labels])

    def includes(self, claim: Json) -> bool:
        marks = dict(_marks_of(claim))
        return any(
            all(key in marks and value in (None, marks[key]) for key, value in each.items())
            for each in self.alternatives
        )

    def among(self, claims: Mirror) -> list[Json]:
        """By an index, or each of a thousand gates would go through a thousand claims."""
        index = claims.index(_marks_of)
        found: dict[str, Json] = {}
        for marks in self.alternatives:
            fewest = min((index[each] for each in marks.items() if each[1] is not None), key=len)
            found |= {name_of(each): each for each in fewest if self.includes(each)}
        return list(found.values())

    def is_news(self, change: Change) -> bool:
        return self.includes(change.object) or self.includes(change.before or change.object)


def _marks_of(claim: Json) -> list[Label]:
    stem, _, ordinal = name_of(claim).rpartition("-")
    labels = dig(claim, "metadata", "labels") or {}
    return [*labels.items(), *([(STEM, stem)] if ordinal.isdecimal() else [])]
