"""The scheduling rules that operators add to their pods. Each function returns a new placement."""

from collections.abc import Sequence

from seatrial.gate.profiles.fields import at, merged, sections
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
