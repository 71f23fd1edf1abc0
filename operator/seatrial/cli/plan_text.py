"""Formats the result of `seatrial plan` as text."""

from collections.abc import Iterator

import yaml

from seatrial.gate.capacity.pools import Amounts, Pool, total
from seatrial.gate.plan import Plan
from seatrial.gate.profiles.fields import at, listed
from seatrial.gate.profiles.placement import PREFERRED, REQUIRED, SPREAD
from seatrial.model.base import Json
from seatrial.model.quantity import format_quantity
from seatrial.model.verdict import counted
from seatrial.pinning.plan import ContainerPlan
from seatrial.report.view import one_line

_NO_PODS = (
    "This manifest gives no pods. Check the spelling of the fields that set their number, or add"
    " the objects that do, such as KafkaNodePools."
)
_CLASSES = {"runtimeClassName": "runtime", "schedulerName": "scheduler"}
_RULES = {"podAntiAffinity": "apart", "podAffinity": "together"}


def as_text(plan: Plan, *, with_state: bool = True) -> str:
    heading = "{kind}/{name}".format_map(plan.identity)
    state = [f"{heading}: {plan.reading.health}", f"  {plan.reading.message}", ""]
    lines = state if with_state else [f"{heading}: its pods"]
    for pool in plan.pools:
        lines.append(f"  {pool.name}: {counted(pool.count, 'pod')}")
        lines += [f"    {label:<11}{text}" for label, text in _details(pool)]
    lines.append(f"  {_totals(plan.pools) if plan.pools else _NO_PODS}")
    for each in plan.findings:
        title = f"{each.severity} {each.code} {each.subject}"
        lines += ["", f"  {title}", f"    {each.message}", f"    Remedy: {each.remedy}"]
    return "\n".join(map(one_line, lines))


def cpus_as_text(identity: Json, containers: list[ContainerPlan]) -> str:
    lines = [
        "{kind}/{name}: exclusive CPUs of each container, under the static policy".format_map(
            identity
        )
    ]
    for each in containers:
        lines.append(f"  {each.name}: {each.exclusive_cpus or f'none; {each.why_not}'}")
    return "\n".join(map(one_line, lines))


def _totals(pools: list[Pool]) -> str:
    amounts = total(
        {name: amount * pool.count for name, amount in each.items()}
        for pool in pools
        for each in (pool.requests, *({"storage": volume.size} for volume in pool.volumes))
    )
    return f"In all: {counted(sum(each.count for each in pools), 'pod')}, {_amounts(amounts)}"


def _details(pool: Pool) -> Iterator[tuple[str, str]]:
    placement = pool.placement
    yield "each", _amounts(pool.requests)
    for volume in pool.volumes:
        name = "the default class" if volume.storage_class is None else volume.storage_class
        yield "claim", f"{format_quantity(volume.size)} of {name or 'no class'}"
    if selector := placement.get("nodeSelector"):
        yield "nodes", _inline_yaml(selector)
    for each in listed(placement, f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms"):
        yield "nodes", _inline_yaml(at(each, "matchExpressions", each))
    for each in listed(placement, "tolerations"):
        yield "tolerates", _inline_yaml(each)
    yield from _rules(placement)
    yield from ((label, placement[key]) for key, label in _CLASSES.items() if key in placement)
    if pool.priority_class:
        yield "priority", pool.priority_class
    if pool.labels:
        yield "labels", ",".join(f"{key}={value}" for key, value in pool.labels.items())


def _rules(placement: Json) -> Iterator[tuple[str, str]]:
    for kind, label in _RULES.items():
        for each in listed(placement, f"affinity.{kind}.{REQUIRED}"):
            yield label, f"by {at(each, 'topologyKey')}"
        for each in listed(placement, f"affinity.{kind}.{PREFERRED}"):
            yield label, f"by {at(each, 'podAffinityTerm.topologyKey')}, if possible"
    for each in listed(placement, SPREAD):
        soft = at(each, "whenUnsatisfiable") == "ScheduleAnyway"
        yield "spread", f"over {at(each, 'topologyKey')}{', if possible' if soft else ''}"


def _amounts(amounts: Amounts) -> str:
    parts = (f"{name} {format_quantity(amounts[name])}" for name in sorted(amounts, key=str))
    return ", ".join(parts) or "no requests"


def _inline_yaml(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10_000)[1:-2]
