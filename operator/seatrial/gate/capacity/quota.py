"""Calculates whether a namespace's ResourceQuotas allow a database's pods and claims. No I/O.

Creating placeholder pods does not prove that: they have no claims, and another PriorityClass.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from seatrial.gate.capacity.affinity import crosses_namespaces
from seatrial.gate.capacity.pools import Amounts, Pool, Volume, total
from seatrial.kube.objects import dig, name_of
from seatrial.model.base import Json
from seatrial.model.quantity import format_quantity, parse_quantity
from seatrial.model.selector import matches

# Quotas count the limits of only these resources. Extended resources are counted as
# `requests.NAME`.
_COMPUTE = ("cpu", "memory", "ephemeral-storage")


def quota_shortage(
    quotas: Iterable[Json],
    pools: Sequence[Pool],
    to_be_freed: Sequence[Pool] = (),
    claimed: Sequence[Pool] = (),
) -> str | None:
    """Describe the first quota that is too small for the pools, if there is one.

    `to_be_freed` are pods that the quotas count now but that will be deleted. `claimed` are pods of
    other databases that the quotas do not count yet.
    """
    is_edit = any(each.has_members for each in pools)
    who = " for the edit's pods, and they need" if is_edit else ", and the database needs"
    for quota in sorted(quotas, key=name_of):
        needed, spare = _charge(quota, pools), _charge(quota, to_be_freed)
        promised = _charge(quota, claimed)
        for name, limit in sorted((dig(quota, "spec", "hard") or {}).items()):
            used = parse_quantity(dig(quota, "status", "used", name) or 0)
            used -= min(used, spare.get(name, Fraction(0)))
            left = max(parse_quantity(limit) - used - promised.get(name, 0), Fraction(0))
            if needed.get(name, 0) > left:
                return (
                    f"the quota {name_of(quota)} has {format_quantity(left)} of {name} left"
                    f"{who} {format_quantity(needed[name])}"
                )
    return None


def _charge(quota: Json, pools: Sequence[Pool]) -> Amounts:
    """What the pools would add to the quota's usage, given its scopes."""
    scopes = [
        *({"scopeName": each, "operator": "Exists"} for each in quota["spec"].get("scopes") or []),
        *(dig(quota, "spec", "scopeSelector", "matchExpressions") or []),
    ]

    def of_claims(volumes: Sequence[Volume]) -> list[Amounts]:
        return [_of_claim(v) for v in volumes if all(_claim_in_scope(v, each) for each in scopes)]

    charges = []
    for pool in pools:
        each = [_of_pod(pool)] if all(_in_scope(pool, scope) for scope in scopes) else []
        each += of_claims(pool.volumes)
        charges.append({name: amount * pool.count for name, amount in total(each).items()})
        if not scopes:  # A quota with scopes counts only pods or claims.
            charges += (_of_objects(*each) for each in pool.objects.items())
    return total(charges)


def _of_pod(pool: Pool) -> Amounts:
    """What one pod of the pool counts as, under each name that a quota may use."""
    requests = total([pool.requests, pool.overhead])
    limits = {name: amount + pool.overhead.get(name, 0) for name, amount in pool.limits.items()}
    return {
        **dict.fromkeys(("pods", "count/pods"), Fraction(1)),
        **{name: amount for name, amount in requests.items() if "/" not in name},
        **{f"requests.{name}": amount for name, amount in requests.items()},
        **{f"limits.{name}": amount for name, amount in limits.items() if name in _COMPUTE},
    }


def _of_objects(name: str, count: int) -> Amounts:
    """Pods that are counted here are finished Job pods, which only `count/pods` includes."""
    return {f"count/{name}": Fraction(count)} | ({} if name == "pods" else {name: Fraction(count)})


def _of_claim(volume: Volume) -> Amounts:
    amounts = {"persistentvolumeclaims": Fraction(1), "requests.storage": volume.size}
    by_class = f"{volume.storage_class}.storageclass.storage.k8s.io"
    return {
        **amounts,
        **{f"{by_class}/{name}": amount for name, amount in amounts.items()},
        "count/persistentvolumeclaims": Fraction(1),
    }


def _claim_in_scope(volume: Volume, scope: Json) -> bool:
    return scope["scopeName"] == "VolumeAttributesClass" and _takes(scope, volume.attributes_class)


def _takes(scope: Json, class_name: str | None) -> bool:
    """Whether a scope's selector matches the name of a PriorityClass or VolumeAttributesClass."""
    rule = {"key": "class", "operator": scope["operator"], "values": scope.get("values", [])}
    return matches({"matchExpressions": [rule]}, {"class": class_name} if class_name else {})


def _in_scope(pool: Pool, scope: Json) -> bool:
    """Whether a quota with this scope applies to the pool's pods."""
    if scope["scopeName"] == "PriorityClass":
        return _takes(scope, pool.priority_class)
    sized = any(
        each.get(name) for each in (pool.requests, pool.limits) for name in ("cpu", "memory")
    )
    return {
        "NotTerminating": True,  # A database's pods have no activeDeadlineSeconds.
        "BestEffort": not sized,
        "NotBestEffort": sized,
        "CrossNamespacePodAffinity": crosses_namespaces(pool),
    }.get(scope["scopeName"], False)
