"""Real QEMU in a pod, as far as two CPUs can show it."""

import pytest

from seatrial_lab import cgroups
from seatrial_lab.lab import Tier
from seatrial_lab.nodes import machine
from seatrial_lab.nodes.spec import GROUP_LABEL
from tests.support.cluster import resource
from tests.support.pinning_qemu import (
    HELPER_IN_OVERHEAD,
    INTO_KATAS_CGROUP,
    MAIN_THREAD_OUT_ON_V1,
    hypervisors_in,
    qemu_pod,
    start_all,
)

pytestmark = [pytest.mark.slow, pytest.mark.real_nodes]


@pytest.fixture(scope="module", autouse=True)
def _qemu(tier):
    """Downloaded before a test enters the lab's network, which has no way out."""
    if tier[0] is Tier.REAL:
        machine.packages()


def audited(cluster, group):
    spec = {
        "nodeSelector": {GROUP_LABEL: group},
        "probes": {"enabled": False},
        "workloads": {"namespaces": ["default"]},
    }
    audit = cluster.create(resource("CpuPinningAudit", "vms", **spec))
    return hypervisors_in(cluster.verdict(audit))


@pytest.fixture(autouse=True)
def _two_cpus(cluster):
    if cluster.api.get("Node", "pinning") is None:
        pytest.skip("the lab has no node with the static CPU policy, which takes two CPUs")


@pytest.mark.parametrize(("second", "codes"), [("last", []), ("first", ["VcpuCollision"])])
def test_vcpus_pass_one_to_a_cpu_and_collide_on_one_under_any_policy(cluster, second, codes):
    start_all(cluster, [qemu_pod(f"vm-{second}", "node-1", ["first", second])])
    assert audited(cluster, "workers") == {f"vm-{second}": ("QEMU", 2, codes)}


@pytest.mark.parametrize(
    ("helper", "codes"),
    [("", set()), (HELPER_IN_OVERHEAD, {"SandboxHelperEscapes"})],
    ids=["in", "out"],
)
def test_a_pod_in_katas_cgroups_is_judged_as_one(cluster, helper, codes):
    start_all(cluster, [qemu_pod("kata", "pinning", ["first"], 1, INTO_KATAS_CGROUP, helper)])

    (sandbox, vcpus, found) = audited(cluster, "pinning")["kata"]

    assert (sandbox, vcpus, set(found) - {"SplitCore"}) == ("QEMU", 1, codes)
    (node,) = cluster.api.get("CpuPinningAudit", "vms")["status"]["results"]["nodes"]
    assert "container" not in node["workloads"][0]


@pytest.mark.skipif(cgroups.is_unified(), reason="on cgroup v2 one thread cannot leave alone")
def test_a_helper_thread_outside_the_set_is_found(cluster):
    start_all(cluster, [qemu_pod("vm", "pinning", ["first"], 1, after=MAIN_THREAD_OUT_ON_V1)])

    (sandbox, vcpus, codes) = audited(cluster, "pinning")["vm"]

    assert (sandbox, vcpus, set(codes) - {"SplitCore"}) == ("QEMU", 1, {"SandboxHelperEscapes"})
