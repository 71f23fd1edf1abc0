"""Reading a pool's affinity and spread rules, and rewriting them for its placeholders. No I/O.

Placeholders cannot carry the database's labels, which would draw in its Services. So a rule that
selects a pool's pods is pointed at that pool's placeholders.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from seatrial.gate.capacity.pools import Pool
from seatrial.gate.profiles.placement import PREFERRED, REQUIRED
from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.selector import matches

_POD_RULES = ("podAffinity", "podAntiAffinity")
_OWN_KEYS = {"matchLabelKeys": "In", "mismatchLabelKeys": "NotIn"}


def rewritten_placement(
    pool: Pool, pools: Sequence[Pool], namespace: str, selecting: Callable[[list[str]], Json]
) -> Json:
    """`selecting` gives the selector for the placeholders of the named pools."""

    def rewritten(rule: Json, kind: str = "spread") -> list[Json]:
        attracts, repels = (kind == each for each in _POD_RULES)
        rule = _resolved(rule, pool.labels)
        names = [each.name for each in pools if _selects(rule, each.labels, namespace)]
        if not names or (attracts and pool.has_members):
            return [rule]
        # Whatever else the rule selects will repel the database's pods too.
        return [*([rule] if repels else []), {**rule, "labelSelector": selecting(names)}]

    placement = dict(pool.placement)
    affinity = dict(placement.get("affinity", {}))
    for kind in _POD_RULES:
        if rules := affinity.get(kind):
            affinity[kind] = {
                REQUIRED: [
                    new for old in rules.get(REQUIRED) or [] for new in rewritten(old, kind)
                ],
                PREFERRED: [
                    {**old, "podAffinityTerm": new}
                    for old in rules.get(PREFERRED) or []
                    for new in rewritten(old["podAffinityTerm"], kind)
                ],
            }
            placement["affinity"] = affinity
    if spread := placement.get("topologySpreadConstraints"):
        placement["topologySpreadConstraints"] = [new for old in spread for new in rewritten(old)]
    return placement


def repels(pool: Pool, labels: dict[str, str], namespace: str) -> bool:
    """Whether a pod with those labels could keep the pool's pods off a node."""
    rules = dig(pool.placement, "affinity", "podAntiAffinity", REQUIRED) or []
    return any(_selects(_resolved(each, pool.labels), labels, namespace) for each in rules)


def crosses_namespaces(pool: Pool) -> bool:
    rules = [dig(pool.placement, "affinity", each) or {} for each in _POD_RULES]
    terms = [
        *(term for each in rules for term in each.get(REQUIRED) or []),
        *(wish["podAffinityTerm"] for each in rules for wish in each.get(PREFERRED) or []),
    ]
    return any(each.get("namespaces") or "namespaceSelector" in each for each in terms)


def node_terms(pool: Pool) -> list[Json]:
    """A node must match one of them, if there are any."""
    return dig(pool.placement, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or []


def confined(pool: Pool, terms: Sequence[Json]) -> Pool:
    """The pool, for only those of its nodes that also match one of the terms."""
    if not terms:
        return pool
    both = [
        {
            key: rules
            for key in ("matchExpressions", "matchFields")
            if (rules := [*(own.get(key) or []), *(other.get(key) or [])])
        }
        for own in node_terms(pool) or [{}]
        for other in terms
    ]
    affinity = pool.placement.get("affinity", {})
    required = {REQUIRED: {"nodeSelectorTerms": both}}
    affinity = {**affinity, "nodeAffinity": {**affinity.get("nodeAffinity", {}), **required}}
    return replace(pool, placement={**pool.placement, "affinity": affinity})


def _resolved(rule: Json, labels: dict[str, str]) -> Json:
    """With the labels that it takes from its own pod written out, as a placeholder lacks them."""
    result = {key: value for key, value in rule.items() if key not in _OWN_KEYS}
    added = [
        {"key": key, "operator": operator, "values": [labels[key]]}
        for field, operator in _OWN_KEYS.items()
        for key in rule.get(field) or []
        if key in labels
    ]
    if added and (selector := rule.get("labelSelector")) is not None:
        expressions = [*(selector.get("matchExpressions") or []), *added]
        result["labelSelector"] = {**selector, "matchExpressions": expressions}
    return result


def _selects(rule: Json, labels: dict[str, str], namespace: str) -> bool:
    # A namespaceSelector is taken to include this namespace, whose labels the runner cannot read.
    listed = rule.get("namespaces") or [namespace]
    here = namespace in listed or rule.get("namespaceSelector") is not None
    selector = rule.get("labelSelector")
    return here and selector is not None and matches(selector, labels)
