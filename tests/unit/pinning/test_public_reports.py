"""Faults that people have met and reported, each on a snapshot constructed from the report."""

import pytest

from seatrial.pinning.pod.snapshot import Cpu, Topology
from tests.support.pinning import (
    Running,
    codes_by_pod,
    judged,
    lasting,
    machine,
    settings,
    thread,
    vcpus,
)

HYBRID = Topology(tuple(Cpu(n, core, 0, 0) for n, core in enumerate([0, 0, 1, 1, 2, 3])))
SIBLINGS_APART = Topology(tuple(Cpu(n, n % 6, 0, 0) for n in range(12)))
FLAT = machine(per_core=1, per_numa_node=12)
HUGE = machine(1026, per_core=1, per_numa_node=1026)


def kata(name, given, *masks, cpuset, helpers=()):
    return Running(name, given, None, threads=[*vcpus(*masks, cpuset=cpuset), *helpers])


REPORTS = {
    "StarlingX: Kata ignores the static policy, and the host agrees": (
        lasting(
            kata("two", "2-3", "0-1", "0-1", cpuset="0-1"),
            kata("three", "4-6", "0-1", "0-1", "0-1", cpuset="0-1"),
            kata("shared", None, "0", cpuset="0"),
            topology=FLAT,
        ),
        "Failed",
        {
            "two": ["ExclusiveCpusShared", "WrongCpus", "OnReservedCpus"],
            "three": ["ExclusiveCpusShared", "WrongCpus", "OnReservedCpus"],
            "shared": ["SharedPoolNarrowed"],
        },
    ),
    "StarlingX: only the guest's view is known": (
        lasting(Running("probe", "2-3", None)),
        "Inconclusive",
        {"probe": ["Unverifiable"]},
    ),
    "kata-containers 13539: vCPUs doubled up within a pod": (
        lasting(kata("vm", "2-5", "2", "3", "4", "5", "2", cpuset="2-5")),
        "Failed",
        {"vm": ["VcpuCollision"]},
    ),
    "kata-containers 13539: sandboxes choose the same CPUs under the policy none": (
        lasting(
            kata("one", None, "0", "1", cpuset="0-11"),
            kata("other", None, "0", "1", cpuset="0-11"),
            policy="none",
            shared_pool="",
        ),
        "Failed",
        {"one": ["VcpuCollision"], "other": ["VcpuCollision"]},
    ),
    "kata-containers/runtime 1430: only vCPU threads are confined": (
        lasting(
            kata(
                "vm",
                "2-3",
                "2-3",
                "2-3",
                cpuset="2-3",
                helpers=[thread("IO", "0-11", role="overhead", cgroup_id="sandbox")],
            )
        ),
        "Failed",
        {"vm": ["SandboxHelperEscapes"]},
    ),
    "kubernetes 138731: a KubeVirt pod's cpuset is wider than the state file": (
        lasting(Running("vm", "2-3", "2-5", threads=vcpus("2", "3", cpuset="2-5", cgroup_id=None))),
        "Failed",
        {"vm": ["NotPinned"]},
    ),
    "kubernetes 138731: or elsewhere": (
        lasting(Running("vm", "2-3", "4-5", threads=vcpus("4", "5", cpuset="4-5", cgroup_id=None))),
        "Failed",
        {"vm": ["WrongCpus"]},
    ),
    "kubernetes 91668: a restarted container has lost its CPUs": (
        lasting(Running("restarted", None, expected_cpu_counts=(2,))),
        "Failed",
        {"restarted": ["NotPinned"]},
    ),
    "kubernetes 140495: the kubelet grants a reserved CPU of a hybrid chip": (
        lasting(Running("pinned", "0-1"), topology=HYBRID, reserved_cpus="0"),
        "Failed",
        {"pinned": ["OnReservedCpus"]},
    ),
    "kubernetes 113537: full-pcpus-only halves two cores": (
        lasting(
            Running("pinned", "0,2-5,7-11"),
            topology=SIBLINGS_APART,
            reserved_cpus="1,6",
            settings=settings("full-pcpus-only"),
        ),
        "Failed",
        {"pinned": ["SplitCore"]},
    ),
    "kubernetes 84749: two NUMA nodes despite single-numa-node": (
        lasting(Running("burst", "4-7"), settings=settings(topology_policy="single-numa-node")),
        "Failed",
        {"burst": ["SpansNumaNodes"]},
    ),
    "runc 5023: masks stop at CPU 1023, for a pinned probe": (
        lasting(Running("probe", "1023-1024", "1023", "1023-1024"), topology=HUGE),
        "Failed",
        {"probe": ["WrongCpus"]},
    ),
    "runc 5023: and for a shared one": (
        lasting(Running("probe", None, "0-1023", "0-1025"), topology=HUGE),
        "Failed",
        {"probe": ["SharedPoolNarrowed"]},
    ),
    "k8s-snap 1879: ordinary pods may run on reserved CPUs": (
        lasting(Running("ordinary", None, "0-11")),
        "Passed",
        {},
    ),
    "k8s-snap 1879: unless the reservation is strict": (
        lasting(Running("ordinary", None, "0-11"), shared_pool="2-11"),
        "Failed",
        {"ordinary": ["OnReservedCpus"]},
    ),
}


@pytest.mark.parametrize(("node", "phase", "codes"), REPORTS.values(), ids=REPORTS)
def test_a_public_report_gets_its_finding(node, phase, codes):
    judgement = judged(node)
    assert (judgement.phase, codes_by_pod(judgement)) == (phase, codes)
