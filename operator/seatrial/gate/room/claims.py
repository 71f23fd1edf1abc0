"""Telling a database's claims from others. They hold its data, so a gate never deletes one."""

from collections.abc import Callable, Collection, Iterable

from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import ClaimTest
from seatrial.gate.room.pools import Volume, volume_of
from seatrial.gate.templates import database_template
from seatrial.kube.client import Query
from seatrial.kube.mirror import Change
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


def reused_volumes(
    spec: GateSpec, claims: Iterable[Json], in_use: Collection[str] = ()
) -> list[Volume]:
    """Those that new pods will take up again, and that a quota has counted already."""
    return [volume_of(e["spec"]) for e in claims_of(spec, claims) if name_of(e) not in in_use]


def claims_of(spec: GateSpec, claims: Iterable[Json]) -> list[Json]:
    return list(filter(_test_for(spec), claims))


def concerns_claims_of(spec: GateSpec) -> Callable[[Change], bool]:
    is_own = _test_for(spec)
    return lambda change: is_own(change.object) or is_own(change.before or change.object)


def _test_for(spec: GateSpec) -> ClaimTest:
    manifest = database_template(spec).body
    if (profile := profile_of(manifest)) and profile.claims:
        return profile.claims(manifest)
    stated = [each.pod_labels.items() for each in spec.capacity.pools if each.pod_labels]
    return lambda claim: any(
        each <= (dig(claim, "metadata", "labels") or {}).items() for each in stated
    )
