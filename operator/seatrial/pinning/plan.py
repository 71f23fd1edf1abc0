"""Says, for `seatrial plan`, which containers of a workload's manifest would get exclusive CPUs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.quantity import format_quantity, parse_quantity
from seatrial.pinning.eligibility import eligibility_of, why_not_guaranteed

_TEMPLATE = ("spec", "template", "spec")
_POD_SPECS = {
    ("", "Pod"): ("spec",),
    ("", "ReplicationController"): _TEMPLATE,
    ("apps", "DaemonSet"): _TEMPLATE,
    ("apps", "Deployment"): _TEMPLATE,
    ("apps", "ReplicaSet"): _TEMPLATE,
    ("apps", "StatefulSet"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
    ("batch", "Job"): _TEMPLATE,
}
_LISTS = ("initContainers", "containers")


@dataclass(frozen=True)
class ContainerPlan:
    name: str
    exclusive_cpus: int
    why_not: str | None

    def to_json(self) -> Json:
        reason = {"reason": self.why_not} if self.why_not else {}
        return {"name": self.name, "exclusiveCpus": self.exclusive_cpus, **reason}


def plan_containers(obj: Json) -> list[ContainerPlan]:
    """Nothing unless the object has a pod spec. Raises ValueError if that is malformed."""
    path = _POD_SPECS.get((obj["apiVersion"].rpartition("/")[0], obj["kind"]))
    if path is None or (written := dig(obj, *path)) is None:
        return []
    where = ".".join(path)
    spec = _with_defaults(written, where)
    for key in _LISTS:
        spec[key] = list(_containers(spec.get(key) or [], f"{where}.{key}"))
    containers = [each for key in _LISTS for each in spec[key]]
    qos = "Burstable" if why_not_guaranteed(spec) else "Guaranteed"
    if not any(
        parse_quantity(n) for it in containers for n in it["resources"]["requests"].values()
    ):
        qos = "BestEffort"
    pod = {"spec": spec, "status": {"qosClass": qos}}
    return [
        ContainerPlan(each["name"], sum(found.cpu_counts), found.why_not)
        for each in containers
        for found in [eligibility_of(pod, each, {})]
    ]


def _containers(written: object, where: str) -> Iterator[Json]:
    if not isinstance(written, list):
        raise ValueError(f"{where} must be a list")
    for index, each in enumerate(written):
        container = _with_defaults(each, f"{where}[{index}]")
        if not isinstance(container.get("name"), str):
            raise ValueError(f"{where}[{index}] needs a name, as text")
        yield container


def _with_defaults(written: object, where: str) -> Json:
    """A container or a pod spec as the API server stores it: a missing request equals the limit."""
    holder = _mapping(written, where)
    resources = _mapping(holder.get("resources"), f"{where}.resources")
    requests, limits = (
        _amounts(resources.get(kind), f"{where}.resources.{kind}")
        for kind in ("requests", "limits")
    )
    if unknown := resources.keys() - {"requests", "limits", "claims"}:
        raise ValueError(f"{where}.resources has the unknown field {min(map(str, unknown))}")
    for name in requests.keys() & limits.keys():
        if parse_quantity(requests[name]) > parse_quantity(limits[name]):
            raise ValueError(f"{where} requests more {name} than its limit")
    return {**holder, "resources": {"requests": limits | requests, "limits": limits}}


def _amounts(written: object, where: str) -> dict[str, str]:
    """The amounts on which the QoS class depends."""
    given = _mapping(written, where)
    return {it: _quantity(given[it], f"{where}.{it}") for it in ("cpu", "memory") if it in given}


def _quantity(written: Any, where: str) -> str:
    try:
        amount = parse_quantity(written or 0)
    except ValueError as problem:
        raise ValueError(f"{where} is {problem}") from None
    if amount < 0:
        raise ValueError(f"{where} is negative")
    return format_quantity(amount)


def _mapping(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ValueError(f"{where} must be a mapping")
    return value or {}
