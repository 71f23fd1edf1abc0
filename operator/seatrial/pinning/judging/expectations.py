"""Compares a kubelet's CPU manager settings with those in a CpuPinningAudit's `spec.expect`."""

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
class SettingComparison:
    setting: str
    expected: str
    actual: str | None
    """None if the kubelet's setting could not be read."""


def differing_settings(expect: Expectation | None, kubelet: Kubelet) -> list[SettingComparison]:
    """The expected settings that the kubelet does not have, or that could not be read."""
    return [each for each in _compared(expect, kubelet) if each.actual != each.expected]


def _compared(expect: Expectation | None, kubelet: Kubelet) -> Iterator[SettingComparison]:
    if expect is None:
        return
    if expect.policy:
        yield SettingComparison("policy", expect.policy, kubelet.policy)
    if expect.reserved_cpus:
        actual = kubelet.reserved_cpus
        if actual is not None or not kubelet.is_static:
            actual = _normalized(actual or "") or "none"
        yield SettingComparison("reservedCpus", _normalized(expect.reserved_cpus), actual)
    for name, value in (expect.options or {}).items():
        is_on = _is_on(name, kubelet)
        yield SettingComparison(
            f"option {name}", value, None if is_on is None else str(is_on).lower()
        )


def _is_on(option: str, kubelet: Kubelet) -> bool | None:
    """Whether the policy option is on, or None if that is unknown."""
    if kubelet.settings:
        return option in kubelet.settings.options
    if not kubelet.is_static:
        return False
    # This option shows without the configuration: it removes the reserved CPUs from the shared
    # pool.
    if option == "strict-cpu-reservation" and kubelet.reserved_cpus:
        return parse_cpus(kubelet.reserved_cpus).isdisjoint(parse_cpus(kubelet.shared_pool))
    return None


def _normalized(cpus: str) -> str:
    return format_cpus(parse_cpus(cpus))
