"""A kubelet's settings against those in spec.expect."""

from collections.abc import Iterator
from dataclasses import dataclass

from seatrial.model.cpusets import format_cpus, parse_cpus
from seatrial.model.pinning import Expectation
from seatrial.pinning.pod.snapshot import Kubelet

KNOWN_OPTIONS = (
    "align-by-socket",
    "distribute-cpus-across-cores",
    "distribute-cpus-across-numa",
    "full-pcpus-only",
    "prefer-align-cpus-by-uncorecache",
    "strict-cpu-reservation",
)


@dataclass(frozen=True)
class Departure:
    setting: str
    expected: str
    actual: str | None
    """None if it could not be read."""


def departures(expect: Expectation | None, kubelet: Kubelet) -> list[Departure]:
    return [each for each in _compared(expect, kubelet) if each.actual != each.expected]


def _compared(expect: Expectation | None, kubelet: Kubelet) -> Iterator[Departure]:
    if expect is None:
        return
    if expect.policy:
        yield Departure("policy", expect.policy, kubelet.policy)
    if expect.reserved_cpus:
        actual = kubelet.reserved_cpus
        if actual is not None or not kubelet.is_static:
            actual = _tidy(actual or "") or "none"
        yield Departure("reservedCpus", _tidy(expect.reserved_cpus), actual)
    for name, value in (expect.options or {}).items():
        is_on = _is_on(name, kubelet)
        yield Departure(f"option {name}", value, None if is_on is None else str(is_on).lower())


def _is_on(option: str, kubelet: Kubelet) -> bool | None:
    if kubelet.settings:
        return option in kubelet.settings.options
    if not kubelet.is_static:
        return False
    if option == "strict-cpu-reservation" and kubelet.reserved_cpus:  # it shows in the pool
        return parse_cpus(kubelet.reserved_cpus).isdisjoint(parse_cpus(kubelet.shared_pool))
    return None


def _tidy(cpus: str) -> str:
    return format_cpus(parse_cpus(cpus))
