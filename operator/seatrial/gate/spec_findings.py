"""Warnings that follow from the spec of a GatedDatabaseCluster ("gate") alone. No I/O.

They cover scheduling rules that the gate's placeholder pods cannot reproduce, Secrets that are
written into the spec, and volumes that a deletion would destroy. Both the status and `seatrial
plan` show them. They name objects, pools and fields, but never quote any other value of a manifest,
which could be a secret.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from seatrial.gate.capacity.affinity import (
    groups_by_unknown_label,
    may_select,
    required_rules,
    requirements_of,
    surely_selects,
)
from seatrial.gate.capacity.pools import Pool, pool_from_spec, pool_of
from seatrial.gate.profiles.catalog import companion_replicas, profile_of, replicas_of
from seatrial.gate.profiles.fields import Unreadable, unchecked
from seatrial.gate.profiles.profile import Replicas
from seatrial.gate.templates import Template, all_templates, companion_templates, database_template
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate_spec import MAX_PODS, GateSpec
from seatrial.model.selector import matches
from seatrial.model.status import Finding
from seatrial.model.verdict import error, info, warning

_MAX_NAMES = 3
"""The most pools that one message names."""

Gap = tuple[str, str]
"""A scheduling rule that placeholders cannot reproduce, and the name of the pool that has it."""


def spec_findings(spec: GateSpec) -> list[Finding]:
    """A malformed manifest only yields fewer findings. The preflight checks report the error."""
    return [*_placement(spec), *_claims(spec)]


def placement_findings(replicas: Mapping[str, Sequence[Replicas]]) -> list[Finding]:
    """One warning for each object with a scheduling rule that placeholders cannot reproduce.

    `replicas` maps an object's Kind/name to its pods.
    """
    pools = _pools(each for found in replicas.values() for each in found)
    remedy = (
        "If the rule is about pods, select them by the labels that `seatrial plan` shows."
        " Otherwise describe the pods in spec.capacity.pools, or the nodes that they need in"
        " spec.capacity.nodes."
    )
    findings = []
    for subject, found in replicas.items():
        gaps = [(field, each.name) for each in found if each.count for field in each.omitted]
        with suppress(Unreadable), unchecked():
            gaps += _unpredictable_rules(_pools(found), pools)
        findings += [_ignored(subject, gaps, remedy)] if gaps else []
    return findings


def secrets_in(spec: GateSpec) -> list[Template]:
    """The manifests in the spec that are Secrets and contain values."""
    return [
        each
        for each in all_templates(spec)
        if (each.body["apiVersion"], each.body["kind"]) == ("v1", "Secret")
        and (each.body.get("data") or each.body.get("stringData"))
    ]


def secret_finding(template: Template, *, blocks: bool) -> Finding:
    """It is an error if the Secret blocks the gate, and otherwise a warning."""
    message = (
        f"The values of {template} are written in the gate's spec. The view role can read gates,"
        " so users who may not read Secrets can see them."
    )
    remedy = (
        "Create the Secret outside the gate and refer to it by name, or put an ExternalSecret or"
        " a SealedSecret in its place. Change the values if others may have read them."
    )
    return (error if blocks else warning)(GateCode.SECRET_IN_GATE, template.field, message, remedy)


def _placement(spec: GateSpec) -> list[Finding]:
    """Warnings about the scheduling rules that placeholders cannot reproduce."""
    if spec.capacity.reserve != "Placeholders":
        return []
    replicas = _replicas(spec)
    if not spec.capacity.pools:
        return placement_findings(replicas)
    gaps: list[Gap] = []
    with suppress(Unreadable), unchecked():
        derived = _pools(each for found in replicas.values() for each in found)
        gaps += _unpredictable_stated_rules(list(map(pool_from_spec, spec.capacity.pools)), derived)
    remedy = "Add to the pools' podLabels every label of their pods that the rule selects."
    return [_ignored("spec.capacity.pools", gaps, remedy)] if gaps else []


def _replicas(spec: GateSpec) -> dict[str, list[Replicas]]:
    """The pods of the database and of each companion object, skipping unreadable manifests."""
    database, companions = database_template(spec), companion_templates(spec)
    found = {}
    with suppress(Unreadable):
        found[str(database)] = replicas_of(database.body, [each.body for each in companions])
    for each in companions:
        with suppress(Unreadable):
            found[str(each)] = companion_replicas(each.body)
    return found


def _pools(replicas: Iterable[Replicas]) -> list[Pool]:
    """At most MAX_PODS pools, which bounds the work of comparing each with every other."""
    pools = []
    for each in [each for each in replicas if each.count][:MAX_PODS]:
        with suppress(Unreadable):
            pools.append(pool_of(each))
    return pools


def _unpredictable_rules(own: Sequence[Pool], pools: Sequence[Pool]) -> Iterator[Gap]:
    """The required rules of `own` that depend on pod labels whose values cannot be predicted."""
    by_unknown_key = defaultdict(list)
    for pool in pools:
        for key in pool.unknown_labels.keys() - pool.all_labels.keys():
            by_unknown_key[key].append(pool)
    for pool in own:
        yield from ((_unpredictable(field), pool.name) for field in groups_by_unknown_label(pool))
        for field, rule in required_rules(pool):
            others = (it for each in requirements_of(rule) for it in by_unknown_key[each["key"]])
            if any(may_select(rule, each) and not surely_selects(rule, each) for each in others):
                yield _unpredictable(field), pool.name


def _unpredictable_stated_rules(stated: Sequence[Pool], derived: Sequence[Pool]) -> Iterator[Gap]:
    """The required rules that seem meant for the database's pods, but do not match podLabels."""
    for pool in stated:
        for field, rule in required_rules(pool):
            if any(surely_selects(rule, each) for each in stated):
                continue
            is_own = any(may_select(rule, each) for each in derived)
            if is_own or (not derived and any(_partly_selects(rule, each) for each in stated)):
                yield _unpredictable(field), pool.name


def _partly_selects(rule: Json, pool: Pool) -> bool:
    """Whether the rule uses some of the pool's labels, and matches all of those that it uses."""
    named = [each for each in requirements_of(rule) if each["key"] in pool.labels]
    return bool(named) and matches({"matchExpressions": named}, pool.labels)


def _unpredictable(field: str) -> str:
    return f"{field} on labels that the gate cannot predict"


def _ignored(subject: str, gaps: Iterable[Gap], remedy: str) -> Finding:
    pools: dict[str, set[str]] = defaultdict(set)
    for what, name in gaps:
        pools[what].add(name)
    parts = "; ".join(f"{what} ({_named(sorted(names))})" for what, names in pools.items())
    message = (
        f"Placeholders cannot honour {parts}. The database may be created although not all its"
        " pods can be scheduled."
    )
    return warning(GateCode.PLACEMENT_RULE_IGNORED, subject, message, remedy)


def _named(pools: Sequence[str]) -> str:
    more = f" and {len(pools) - _MAX_NAMES:,} more" if len(pools) > _MAX_NAMES else ""
    return f"{'pool' if len(pools) == 1 else 'pools'} {', '.join(pools[:_MAX_NAMES])}{more}"


def _claims(spec: GateSpec) -> Iterator[Finding]:
    """Notices that deleting the gate will also delete the database's PersistentVolumeClaims."""
    if spec.deletion_policy != "Delete":
        return
    database, companions = database_template(spec), companion_templates(spec)
    replicas = _replicas(spec)
    for template in (database, *companions):
        if _has_no_claims(replicas.get(str(template), [])):
            continue
        if reason := _why_claims_go(template, companions):
            yield _claims_go(
                spec,
                template,
                reason,
                "run after the claims are gone, which is too late for a backup",
            )
        elif template is database and spec.delete_claims:
            late = "run before the claims go, but too late for a backup that needs the database"
            yield _claims_go(spec, template, "spec.deleteClaims is set", late)


def _claims_go(spec: GateSpec, template: Template, reason: str, late: str) -> Finding:
    """The finding that the claims will be deleted. `late` says why teardown steps are no help."""
    message = f"Deleting the gate deletes the claims of {template}, because {reason}."
    message += f" The spec.teardown steps {late}." if spec.teardown else ""
    remedy = (
        "Check that the spec.beforeDelete steps save what you need."
        if spec.before_delete
        else "To keep the data, take a final backup in a spec.beforeDelete step."
    )
    remedy += " Such steps run while the database is up, and if one fails nothing is deleted."
    return info(GateCode.CLAIMS_GO_WITH_DATABASE, str(template), message, remedy)


def _has_no_claims(replicas: Sequence[Replicas]) -> bool:
    """Whether the pods certainly have no claims. ClickHouse's useTemplates can add unseen ones."""
    return bool(replicas) and not any(it.claims or "useTemplates" in it.omitted for it in replicas)


def _why_claims_go(template: Template, companions: Sequence[Template]) -> str | None:
    with suppress(Unreadable), unchecked():
        if profile := profile_of(template.body):
            return profile.deletes_claims(template.body, [each.body for each in companions])
    return None
