"""Recognizes hypervisors and sandbox kernels by the names of their host processes and threads."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Sandbox:
    name: str
    program: str | None
    """A pattern for the process's argv[0], without the directory."""
    vcpu: str | None
    """A pattern for the names of its vCPU threads, if it has any."""


SANDBOXES = (
    Sandbox("QEMU", r"qemu-(system-.*|kvm)", r"CPU \d+/(KVM|TCG)"),
    Sandbox("Cloud Hypervisor", "cloud-hypervisor", r"vcpu\d+"),
    Sandbox("Firecracker", "firecracker", r"fc_vcpu \d+"),
    # Dragonball runs inside Kata's shim. The other hypervisors have that shim too, so only the vCPU
    # names identify it.
    Sandbox("Dragonball", None, r"db_vcpu\d+"),
    Sandbox("gVisor", "runsc-sandbox", None),
)
NAMES = tuple(each.name for each in SANDBOXES)
HYPERVISORS = frozenset(each.name for each in SANDBOXES if each.vcpu)

_VCPUS = {each.name: re.compile(each.vcpu) for each in SANDBOXES if each.vcpu}
ANY_VCPU = re.compile("|".join(each.pattern for each in _VCPUS.values()).encode())


def by_program(program: str) -> str | None:
    name = program.rpartition("/")[2]
    return next((s.name for s in SANDBOXES if s.program and re.fullmatch(s.program, name)), None)


def by_vcpu(thread: str) -> str | None:
    return next((name for name, pattern in _VCPUS.items() if pattern.fullmatch(thread)), None)
