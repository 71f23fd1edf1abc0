"""Finds the profile for a manifest by its API group and kind.

A profile predicts an object's pods from its manifest, and judges from its status if it is ready. To
support a new kind, add an entry to one of the tables that are merged here.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from seatrial.gate.profiles.builtin import BUILT_IN
from seatrial.gate.profiles.fields import Unreadable, unchecked
from seatrial.gate.profiles.machines import MACHINES
from seatrial.gate.profiles.profile import Profile, Replicas
from seatrial.gate.profiles.vendors import (
    clickhouse,
    cloudnativepg,
    couchbase,
    couchbase_steps,
    elastic,
    mariadb,
    percona,
    rabbitmq,
    strimzi,
    zalando,
)
from seatrial.kube.objects import dig, name_of
from seatrial.model.base import Json
from seatrial.model.gate_spec import GateSpec

_LABEL_LENGTH = 63
_ONE_OFF_KIND = re.compile(
    "Restore|Recovery|Migration|ReplicationDestination"
    "|(Job|Pod|Backup|Snapshot|Run|Task|Workflow|Request|Import|Upgrade|Rebalance)$"
)
_PROFILES = {
    **BUILT_IN,
    **MACHINES,
    **clickhouse.PROFILES,
    **cloudnativepg.PROFILES,
    **couchbase.PROFILES,
    **couchbase_steps.PROFILES,
    **elastic.PROFILES,
    **mariadb.PROFILES,
    **percona.PROFILES,
    **rabbitmq.PROFILES,
    **strimzi.PROFILES,
    **zalando.PROFILES,
}


def profile_of(manifest: Json) -> Profile | None:
    return _PROFILES.get((manifest["apiVersion"].rpartition("/")[0], manifest["kind"]))


def kinds_with_profiles(group: str) -> list[str]:
    return [kind for its_group, kind in _PROFILES if its_group == group]


def runs_once(manifest: Json) -> bool:
    """Whether the object is a one-off task, such as a Job, that an edit might repeat."""
    if (profile := profile_of(manifest)) and profile.runs_once is not None:
        return profile.runs_once(manifest) if callable(profile.runs_once) else profile.runs_once
    return bool(_ONE_OFF_KIND.search(manifest["kind"])) and not dig(manifest, "spec", "schedule")


def missing_fields(spec: GateSpec) -> list[str]:
    """The fields that the spec must set because its database has no profile, and does not set."""
    profile, capacity = profile_of(spec.database.template.to_json()), spec.capacity
    needed = {
        "spec.capacity.pools": capacity.reserve == "Placeholders" and not capacity.pools,
        "spec.database.readyWhen": not spec.database.ready_when,
    }
    return [] if profile and profile.database else list(filter(needed.get, needed))


@unchecked()
def replicas_of(manifest: Json, companions: Sequence[Json] = ()) -> list[Replicas]:
    """The object's own pods, or none if its kind has no profile that tells them."""
    profile = profile_of(manifest)
    found = profile.pods(manifest, companions) if profile and profile.pods else []
    return [_named(each, each.name) for each in found]


def objects_of(manifest: Json) -> Mapping[str, int]:
    """The objects other than pods and claims that the manifest adds to a quota's counts."""
    if manifest["apiVersion"] == "v1" and manifest["kind"] in ("ConfigMap", "Secret", "Service"):
        return {f"{manifest['kind'].lower()}s": 1}
    profile = profile_of(manifest)
    with suppress(Unreadable), unchecked():
        return profile.objects(manifest) if profile else {}
    return {}


def companion_replicas(companion: Json) -> list[Replicas]:
    """The pods of an object that is applied with the database, such as a pooler's Deployment."""
    stem = f"{companion['kind'].lower()}-{name_of(companion)}"
    return [_named(each, f"{stem}-{each.name}") for each in replicas_of(companion)]


def _named(replicas: Replicas, name: str) -> Replicas:
    """Name the group of pods, shortening the name so that it is a valid label value."""
    if len(name) > _LABEL_LENGTH:
        digest = hashlib.sha256(name.encode()).hexdigest()[:8]
        name = f"{name[: _LABEL_LENGTH - len(digest) - 1]}-{digest}"
    return replace(replicas, name=name)
