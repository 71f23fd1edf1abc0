"""The scheduling rules that operators add to their pods. Each function returns a new placement."""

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
    """From the fields that are named as in a pod's spec, and those that a vendor has elsewhere."""
    fields = {**source, **renamed}
    if affinity := fields.get("affinity"):  # vendors keep switches of their own in it
        fields["affinity"] = {key: affinity[key] for key in _AFFINITIES if affinity.get(key)}
    return {key: fields[key] for key in _FIELDS if fields.get(key)}


def omitted_in(source: Json) -> list[str]:
    """The fields of a vendor's pod template that the scheduler heeds, and that a sketch lacks."""
    lists = (sections(source, each) for each in ("containers", "initContainers", "sidecars"))
    ports = (port for found in lists for each in found for port in sections(each, "ports"))
    fields = [each for each in ("resourceClaims", "hostNetwork", "nodeName") if source.get(each)]
    return [*fields, "hostPort"] if any(each.get("hostPort") for each in ports) else fields


def ordinal_labels(stem: str) -> UnknownLabels:
    """Those that a StatefulSet gives to each of its pods, whose names begin with the stem."""
    return {
        "statefulset.kubernetes.io/pod-name": names_from(stem),
        "apps.kubernetes.io/pod-index": "[0-9]+",
    }


def names_from(stem: str) -> str:
    """A regular expression for the names that are made from the stem."""
    return f"{re.escape(stem)}-.+"


def term(labels: Json, topology: str = HOSTNAME) -> Json:
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": topology}


def apart(placement: Json, rule: Json, *, required: bool = True) -> Json:
    if required:
        return with_rule(placement, "podAntiAffinity", rule)
    weighted = {"weight": 100, "podAffinityTerm": rule}
    return with_rule(placement, "podAntiAffinity", weighted, PREFERRED)


def with_rule(placement: Json, kind: str, rule: Json, strength: str = REQUIRED) -> Json:
    rules = [*sections(placement, f"affinity.{kind}.{strength}"), rule]
    return merged(placement, {"affinity": {kind: {strength: rules}}})


def on_nodes_with(placement: Json, label: str, values: Sequence[str] = ()) -> Json:
    """With no values, the label only has to exist."""
    rule = {"operator": "In", "values": list(values)} if values else {"operator": "Exists"}
    terms = [
        {**each, "matchExpressions": [*sections(each, "matchExpressions"), {"key": label, **rule}]}
        for each in at(placement, f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms") or [{}]
    ]
    return merged(
        placement, {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}
    )


def spread(placement: Json, rule: Json, *, required: bool = True) -> Json:
    """A stated constraint over the same topology outranks it, field by field."""
    otherwise = "DoNotSchedule" if required else "ScheduleAnyway"
    own = {"maxSkew": 1, "whenUnsatisfiable": otherwise, **rule}
    stated = sections(placement, SPREAD)
    same = [each for each in stated if each.get("topologyKey") == own["topologyKey"]]
    if "minDomains" in own:  # it is valid only in a hard rule, which may stand beside a soft one
        same = [each for each in same if each.get("whenUnsatisfiable") != "ScheduleAnyway"]
    others = [each for each in stated if each not in same]
    return {**placement, SPREAD: [*others, *({**own, **each} for each in same or [{}])]}
