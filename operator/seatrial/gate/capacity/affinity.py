"""Reads the affinity and spread rules of database pods, and rewrites them for placeholders. No I/O.

A pool is a group of identical database pods, and a placeholder is an idle pod that is scheduled in
advance in place of one of them. Placeholders cannot have the database's labels, or its Services
would send traffic to them. So a rule that selects a pool's pods is rewritten to select that pool's
placeholders.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from seatrial.gate.capacity.pools import Pool
from seatrial.gate.profiles.placement import PREFERRED, REQUIRED, SPREAD
from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.selector import matches

_POD_RULES = ("podAffinity", "podAntiAffinity")
_OWN_KEYS = {"matchLabelKeys": "In", "mismatchLabelKeys": "NotIn"}


def rewritten_placement(
    pool: Pool, pools: Sequence[Pool], namespace: str, selecting: Callable[[list[str]], Json]
) -> Json:
    """The pool's scheduling fields, rewritten for its placeholders.

    `selecting` returns the label selector for the placeholders of the named pools. Its
    `matchLabels` must distinguish this database's placeholders from all other pods.
    """

    def rewritten(rule: Json, kind: str = "spread") -> list[Json]:
        attracts, repels = (kind == each for each in _POD_RULES)
        rule = _resolved(rule, pool.all_labels)
        # If it is uncertain which pods a rule selects, choose the weaker rule, so that a database
        # that would start is never blocked.
        selects = may_select if attracts else surely_selects
        nearby = pools if _covers_namespace(rule, namespace) else []
        names = [each.name for each in nearby if selects(rule, each)]
        own = [{**rule, "labelSelector": selecting(names)}] if names else []
        if repels:
            # Keep the original rule too, since other pods that it selects will repel the real pods.
            return [_excluding_placeholders(rule, selecting([each.name for each in pools])), *own]
        return [rule] if not own or (attracts and pool.has_members) else own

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
    resolved = (_resolved(each, pool.all_labels) for each in rules)
    return any(_covers_namespace(each, namespace) and _selects(each, labels) for each in resolved)


def required_rules(pool: Pool) -> Iterator[tuple[str, Json]]:
    """The pool's required affinity, anti-affinity and spread rules, each with its field's name."""
    return ((kind, _resolved(rule, pool.all_labels)) for kind, rule in _required(pool))


def groups_by_unknown_label(pool: Pool) -> Iterator[str]:
    """The fields with a required rule whose (mis)matchLabelKeys has a label of unknown value."""
    unknown = pool.unknown_labels.keys() - pool.all_labels.keys()
    for kind, rule in _required(pool):
        if any(key in unknown for field in _OWN_KEYS for key in rule.get(field) or []):
            yield kind


def surely_selects(rule: Json, pool: Pool) -> bool:
    """Whether the rule selects all the pool's pods, whatever their unknown labels are."""
    return _selects(rule, pool.all_labels) and not any(
        _depends_on_unknown_label(each, pool) for each in requirements_of(rule)
    )


def may_select(rule: Json, pool: Pool) -> bool:
    """Whether the rule selects some of the pool's pods for some values of their unknown labels."""
    settled = [each for each in requirements_of(rule) if not _depends_on_unknown_label(each, pool)]
    has_selector = rule.get("labelSelector") is not None
    return has_selector and matches({"matchExpressions": settled}, pool.all_labels)


def requirements_of(rule: Json) -> list[Json]:
    """The rule's whole label selector, as a list of `matchExpressions`."""
    selector = rule.get("labelSelector") or {}
    exact = (selector.get("matchLabels") or {}).items()
    return [
        *({"key": key, "operator": "In", "values": [value]} for key, value in exact),
        *(selector.get("matchExpressions") or []),
    ]


def crosses_namespaces(pool: Pool) -> bool:
    """Whether one of the pool's pod affinity or anti-affinity terms names other namespaces."""
    rules = [dig(pool.placement, "affinity", each) or {} for each in _POD_RULES]
    terms = [
        *(term for each in rules for term in each.get(REQUIRED) or []),
        *(wish["podAffinityTerm"] for each in rules for wish in each.get(PREFERRED) or []),
    ]
    return any(each.get("namespaces") or "namespaceSelector" in each for each in terms)


def node_terms(pool: Pool) -> list[Json]:
    """The pool's required node affinity terms. If there are any, a node must match one."""
    return dig(pool.placement, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or []


def restricted_to(pool: Pool, terms: Sequence[Json]) -> Pool:
    """The pool, restricted to those of its nodes that also match one of the terms."""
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


def _required(pool: Pool) -> Iterator[tuple[str, Json]]:
    for kind in _POD_RULES:
        yield from ((kind, each) for each in dig(pool.placement, "affinity", kind, REQUIRED) or [])
    for each in pool.placement.get(SPREAD) or []:
        if each.get("whenUnsatisfiable") != "ScheduleAnyway":
            yield SPREAD, each


def _resolved(rule: Json, labels: dict[str, str]) -> Json:
    """The rule with (mis)matchLabelKeys expanded, since a placeholder lacks the pod's labels."""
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


def _depends_on_unknown_label(requirement: Json, pool: Pool) -> bool:
    """Whether the requirement depends on a pod label whose value is not known in advance."""
    key, values = requirement["key"], requirement.get("values")
    if key not in pool.unknown_labels or key in pool.all_labels:
        return False
    return not values or any(re.fullmatch(pool.unknown_labels[key], str(it)) for it in values)


def _excluding_placeholders(rule: Json, placeholders: Json) -> Json:
    """Exclude the placeholders from a negative selector, such as `app notin (db)`.

    It would match them only because they lack the database's labels.
    """
    if not _selects(rule, {}):
        return rule
    spared = [
        {"key": key, "operator": "NotIn", "values": [value]}
        for key, value in (placeholders.get("matchLabels") or {}).items()
    ]
    return {**rule, "labelSelector": {"matchExpressions": [*requirements_of(rule), *spared]}}


def _covers_namespace(rule: Json, namespace: str) -> bool:
    """Whether the rule applies to pods in that namespace."""
    # Assume that a namespaceSelector matches, since the gate may not read the namespace's labels.
    listed = rule.get("namespaces") or [namespace]
    return namespace in listed or rule.get("namespaceSelector") is not None


def _selects(rule: Json, labels: dict[str, str]) -> bool:
    selector = rule.get("labelSelector")
    return selector is not None and matches(selector, labels)
