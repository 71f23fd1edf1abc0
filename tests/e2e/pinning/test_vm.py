"""Audits of the emulated node, which has 12 CPUs on cgroup v2 and reserves CPUs 0-1."""

import os
import re
from contextlib import ExitStack

import pytest

from seatrial.kube.objects import is_ready
from seatrial.model.cpusets import parse_cpus
from seatrial_lab.api import named
from seatrial_lab.images.base import SANDBOX_IMAGE
from seatrial_lab.lab import Lab, Settings, Tier
from seatrial_lab.lifecycle import temporary
from seatrial_lab.nodes.spec import GROUP_LABEL
from tests.support.cluster import Cluster, codes, finding, resource
from tests.support.pinning_lab import own_codes, self_tuning_pod
from tests.support.pinning_qemu import (
    HELPER_IN_OVERHEAD,
    INTO_KATAS_CGROUP,
    hypervisors_in,
    qemu_pod,
    start_all,
)

pytestmark = [pytest.mark.slow, pytest.mark.real_nodes, pytest.mark.timeout(1800)]

SECONDS = 900
ON_THE_NODE = {"nodeName": "vm", "terminationGracePeriodSeconds": 0}


@pytest.fixture(scope="module")
def vm_lab(tier):
    """The lab that SEATRIAL_LAB names, if that has the emulated node."""
    if tier[0] is not Tier.REAL:
        pytest.skip(tier[1])
    name = os.environ.get("SEATRIAL_LAB")
    with ExitStack() as stack:
        if name and Lab(name).settings.vm:
            yield Lab(name)
        else:
            yield stack.enter_context(temporary("vm", Settings(nodes=1, vm=True)))


@pytest.fixture
def vm(vm_lab):
    with vm_lab.network():
        yield (cluster := Cluster(vm_lab, vm_lab.api()))
        for obj in reversed(cluster.created):
            cluster.delete(obj)


def audited(vm, name, **spec):
    obj = vm.create(resource("CpuPinningAudit", name, nodeSelector={GROUP_LABEL: "vm"}, **spec))
    status = vm.verdict(obj, SECONDS)
    return status, status["results"]["nodes"][0]


def test_pods_of_2_and_3_cpus_and_a_best_effort_one_pass_under_runc(vm):
    status, node = audited(vm, "runc", probes={"cpus": [2, 3]})

    assert status["phase"] == "Passed", status["summary"]
    assert set(own_codes(status)) <= {"SpansNumaNodes"}
    assert (node["reservedCpus"], len(node["topology"])) == ("0-1", 2)
    assert [len(parse_cpus(each["kubeletCpus"])) for each in node["probes"]] == [2, 3, 7]
    assert [each for each in node["probes"] if each["kernelCpus"] != each["kubeletCpus"]] == []
    assert "SplitCore" in node["probes"][1]["codes"]


def test_under_a_runtime_that_puts_them_on_the_first_cpus_they_fail(vm):
    # A workload may narrow its own threads, so only its cgroup can give this one away.
    main = {"name": "main", "image": SANDBOX_IMAGE, "imagePullPolicy": "Never"}
    spec = {"containers": [main], "runtimeClassName": "misplaced", **ON_THE_NODE}
    vm.api.wait(vm.create({**named("Pod", "web", "default"), "spec": spec}), is_ready, SECONDS)

    status, node = audited(vm, "bad", probes={"cpus": [2, 3], "runtimeClassNames": ["misplaced"]})

    wrong = {"WrongCpus", "OnReservedCpus", "ExclusiveCpusShared"}
    assert set(codes(status, "Error")) == wrong | {"SharedPoolNarrowed"}, status["summary"]
    two, three, shared = node["probes"]
    assert [each["kernelCpus"] for each in (two, three, shared)] == ["0-1", "0-1", "0"]
    assert wrong <= set(two["codes"]) & set(three["codes"])
    assert shared["codes"] == node["workloads"][0]["codes"] == ["SharedPoolNarrowed"]
    messages = " ".join(each["message"] for each in status["findings"])
    assert f"CPUs {three['kubeletCpus']}; the kernel lets it run on CPUs 0-1." in messages
    assert f"pool, CPUs {shared['kubeletCpus']}; the kernel lets it run on CPU 0." in messages


def test_real_qemu_in_katas_cgroups_is_judged_by_its_threads(vm):
    def kata(name, *pins, after=""):
        return qemu_pod(name, "vm", pins, 2, INTO_KATAS_CGROUP, after)

    pods = [
        kata("right", "first", "last"),
        kata("collides", "first", "first"),
        kata("escapes", "first", "last", after=HELPER_IN_OVERHEAD),
        kata("small", "first"),
    ]
    start_all(vm, pods, SECONDS)

    status, _ = audited(vm, "qemu", probes={"enabled": False})

    assert hypervisors_in(status) == {
        "right": ("QEMU", 2, []),
        "collides": ("QEMU", 2, ["VcpuCollision"]),
        "escapes": ("QEMU", 2, ["SandboxHelperEscapes"]),
        "small": ("QEMU", 1, ["TooFewVcpus"]),
    }, status["summary"]


# It takes 32Mi from the NUMA node that its CPU is not on, and then runs into a quota.
SLOWED = """
cd /cgroup/$own
if [ $(cat cpuset.cpus) -lt 6 ]; then echo 1 >cpuset.mems; else echo 0 >cpuset.mems; fi
dd if=/dev/zero of=/dev/shm/held bs=1M count=32
echo 0-1 >cpuset.mems
echo 20000 >cpu.max
timeout 3 md5sum /dev/zero || true
"""


def test_what_slows_a_pinned_pod_is_read_from_cgroup_v2_and_the_host(vm):
    vm.api.wait(vm.create(self_tuning_pod("vm", SLOWED)), is_ready, SECONDS)

    status, node = audited(vm, "slowed", probes={"enabled": False})

    assert status["phase"] == "Passed", status["summary"]
    assert set(own_codes(status)) == {"CpuThrottled", "RemoteMemory"}
    assert re.search("but 3[2-4]Mi of its", finding(status, "RemoteMemory")["message"])
    assert node["codes"] == ["HostThreads", "MovableInterrupts"]
    assert "ksoftirqd" not in finding(status, "HostThreads")["message"]


def test_gvisor_is_judged_by_its_sandbox_which_is_not_pinned(vm):
    if vm.api.get("RuntimeClass", "gvisor") is None:
        pytest.skip("gVisor's shim is not on the PATH")

    status, node = audited(vm, "gvisor", probes={"runtimeClassNames": ["gvisor"]})

    pinned, _ = node["probes"]
    assert (pinned.get("sandbox"), pinned["verdict"]) == ("gVisor", "Failed"), status["findings"]
    assert "gVisor" in finding(status, "NotPinned")["remedy"]
