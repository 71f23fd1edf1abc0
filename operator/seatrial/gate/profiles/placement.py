"""Helpers that reproduce the scheduling rules which database operators add to their pods.

A placement is a dict of the scheduling fields of a pod's spec, such as `affinity` and
`tolerations`. The functions return a new placement, and never change their argument.
"""

import re
from collections.abc import Sequence

from seatrial.gate.profiles.fields import at, merged, sections
from seatrial.gate.profiles.profile import UnknownLabels
from seatrial.model.base import Json

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
SPREAD = "topologySpreadConstraints"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

_FIELDS = (
    "nodeSelector",
    "tolerations",
    "affinity",
    SPREAD,
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
)
_AFFINITIES = ("nodeAffinity", "podAffinity", "podAntiAffinity")


def placement_in(source: Json, **renamed: object) -> Json:
    """The scheduling fields of `source`. `renamed` supplies those that a vendor keeps elsewhere."""
    fields = {**source, **renamed}
    # Drop the vendor's own settings, which some keep under `affinity`.
    if affinity := fields.get("affinity"):
        fields["affinity"] = {key: affinity[key] for key in _AFFINITIES if affinity.get(key)}
    return {key: fields[key] for key in _FIELDS if fields.get(key)}


def omitted_in(source: Json) -> list[str]:
    """The fields of a vendor's pod template that affect scheduling, but are not reproduced."""
    lists = (sections(source, each) for each in ("containers", "initContainers", "sidecars"))
    ports = (port for found in lists for each in found for port in sections(each, "ports"))
    fields = [each for each in ("resourceClaims", "hostNetwork", "nodeName") if source.get(each)]
    return [*fields, "hostPort"] if any(each.get("hostPort") for each in ports) else fields


def ordinal_labels(stem: str) -> UnknownLabels:
    """The per-pod labels that a StatefulSet adds, for pods whose names start with `stem`."""
    return {
        "statefulset.kubernetes.io/pod-name": names_from(stem),
        "apps.kubernetes.io/pod-index": "[0-9]+",
    }


def names_from(stem: str) -> str:
    """A regular expression for the names that start with `stem` and a hyphen."""
    return f"{re.escape(stem)}-.+"


def term(labels: Json, topology: str = HOSTNAME) -> Json:
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": topology}


def with_anti_affinity(placement: Json, rule: Json, *, required: bool = True) -> Json:
    if required:
        return with_rule(placement, "podAntiAffinity", rule)
    weighted = {"weight": 100, "podAffinityTerm": rule}
    return with_rule(placement, "podAntiAffinity", weighted, PREFERRED)


def with_rule(placement: Json, kind: str, rule: Json, strength: str = REQUIRED) -> Json:
    rules = [*sections(placement, f"affinity.{kind}.{strength}"), rule]
    return merged(placement, {"affinity": {kind: {strength: rules}}})


def on_nodes_with(placement: Json, label: str, values: Sequence[str] = ()) -> Json:
    """Require nodes whose label has one of the values. With no values, it only has to exist."""
    rule = {"operator": "In", "values": list(values)} if values else {"operator": "Exists"}
    terms = [
        {**each, "matchExpressions": [*sections(each, "matchExpressions"), {"key": label, **rule}]}
        for each in at(placement, f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms") or [{}]
    ]
    return merged(
        placement, {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}
    )


def spread(placement: Json, rule: Json, *, required: bool = True) -> Json:
    """Add an operator's spread constraint. The user's, for the same key, overrides its fields."""
    otherwise = "DoNotSchedule" if required else "ScheduleAnyway"
    own = {"maxSkew": 1, "whenUnsatisfiable": otherwise, **rule}
    stated = sections(placement, SPREAD)
    same = [each for each in stated if each.get("topologyKey") == own["topologyKey"]]
    # minDomains is valid only with DoNotSchedule, so keep a user's ScheduleAnyway constraint
    # separate.
    if "minDomains" in own:
        same = [each for each in same if each.get("whenUnsatisfiable") != "ScheduleAnyway"]
    others = [each for each in stated if each not in same]
    return {**placement, SPREAD: [*others, *({**own, **each} for each in same or [{}])]}
