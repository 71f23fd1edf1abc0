import errno
import os

import pytest

from seatrial.pinning.pod.cgroups import CgroupOwner, Cpusets, cgroup_owner, hierarchy_of
from seatrial.pinning.pod.snapshot import Threads
from seatrial.pinning.pod.threads import list_processes, read_threads
from tests.support.pinning import CGROUP, ID, OTHER_ID, OTHER_POD, POD, add_thread, write

SLICE = f"kubepods-pod{POD.replace('-', '_')}.slice"
MAIN = Threads(POD, ID, "python", "2-3", 1)


def threads_in(root):
    return read_threads(list_processes(root), Cpusets(root / "sys/fs/cgroup"))


@pytest.mark.parametrize(
    ("cgroups", "container"),
    [
        pytest.param(CGROUP, ID, id="v2, cgroupfs"),
        pytest.param(f"0::/kubepods.slice/{SLICE}/cri-containerd-{ID}.scope", ID, id="v2, systemd"),
        pytest.param(f"0::/../../../pod{POD}/{ID}", ID, id="from a cgroup namespace"),
        pytest.param(f"4:cpuset:/kubepods/besteffort/pod{POD}/{ID}\n0::/", ID, id="v1, hybrid"),
        pytest.param(f"0::/\n3:cpu:/\n2:cpuset,blkio:/{SLICE}/docker-{ID}.scope", ID, id="v1"),
        pytest.param(f"5:cpuset:/\n4:memory:/kubepods/pod{POD}/{ID}", ID, id="left its cpuset"),
        pytest.param(f"0::/{SLICE}:cri-containerd:{ID}", ID, id="Kata under systemd"),
        pytest.param(f"0::/kubepods/pod{POD}/kata_{ID}", ID, id="Kata under cgroupfs"),
        pytest.param(f"0::/{SLICE}/crio-{ID}.scope/container", ID, id="CRI-O with crun"),
        pytest.param(f"0::/kubepods/pod{POD}/crio-{ID}", ID, id="CRI-O under cgroupfs"),
        pytest.param(f"0::/pod{OTHER_POD}/{'a' * 64}/kubepods/pod{POD}/{ID}", ID, id="nested"),
        pytest.param(f"0::/kubepods/pod{POD}", None, id="the pod's own cgroup"),
    ],
)
def test_a_thread_is_traced_to_its_container(cgroups, container):
    assert cgroup_owner(cgroups) == CgroupOwner(POD, container)


def test_a_static_pod_is_known_by_its_hash():
    assert cgroup_owner(f"0::/kubepods/burstable/pod{'ab' * 16}/{ID}") == CgroupOwner("ab" * 16, ID)


@pytest.mark.parametrize(
    "cgroups",
    [
        "",
        "0::/system.slice/kubelet.service",
        f"0::/docker/{ID}",
        "0::/\n2:cpuset:/",
        f"0::/{SLICE}/crio-conmon-{ID}.scope",
    ],
)
def test_a_thread_of_the_host_has_no_pod(cgroups):
    assert cgroup_owner(cgroups) is None


@pytest.mark.parametrize(
    ("cgroups", "mount"),
    [("0::/a", "/sys/fs/cgroup"), ("3:cpu,cpuset:/a\n0::/", "/sys/fs/cgroup/cpuset")],
)
def test_where_cpusets_are(cgroups, mount):
    assert hierarchy_of(cgroups) == mount


@pytest.mark.parametrize(
    ("file", "cgroups", "expected"),
    [
        pytest.param("cpuset.cpus.effective", CGROUP, "2-3", id="v2"),
        pytest.param("cpuset.effective_cpus", f"3:cpuset:{CGROUP[3:]}0::/", "2-3", id="v1"),
        pytest.param("cpuset.cpus.effective", f"0::/../../pod{POD}/{ID}", "2-3", id="namespace"),
        pytest.param("cpuset.cpus.effective", f"{CGROUP[:-1]}/child", "2-3", id="inherited"),
        pytest.param("cpuset.cpus", CGROUP, None, id="only what was asked for"),
        pytest.param("cpuset.cpus.effective", "0::/../child", None, id="ambiguous"),
        pytest.param("cpuset.cpus.effective", "0::/../..", None, id="an ancestor"),
    ],
)
def test_the_cpuset_of_a_thread(tmp_path, file, cgroups, expected):
    for pod in (POD, OTHER_POD):
        (tmp_path / f"kubepods/pod{pod}/{ID}/child").mkdir(parents=True)
    write(tmp_path / f"kubepods/pod{POD}/{ID}/{file}", "2-3\n")
    assert Cpusets(tmp_path).effective(cgroups) == expected


def test_one_stray_thread_among_hundreds_is_seen(root):
    for tid in range(11, 310):
        add_thread(root, 10, tid, "2-3", name=f"worker-{tid}".encode())
    add_thread(root, 10, 150, "0-3", name=b"stray")

    assert threads_in(root) == [
        Threads(POD, ID, "python", "2-3", 299),
        Threads(POD, ID, "stray", "0-3", 1),
    ]


def test_what_vanishes_during_the_scan_is_passed_over(root):
    (root / "proc/20").mkdir()
    (root / "proc/30/task/30").mkdir(parents=True)
    (add_thread(root, 40, 40, "0") / "status").unlink()
    write(add_thread(root, 50, 50, "0") / "status", "")
    (add_thread(root, 60, 60, "2-3") / "cgroup").unlink()

    assert threads_in(root) == [MAIN]


@pytest.mark.parametrize("code", [errno.ESRCH, errno.ENODEV], ids=errno.errorcode.get)
def test_so_is_what_vanishes_between_opening_and_reading(root, monkeypatch, code):
    def vanished(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "read", vanished)
    assert threads_in(root) == []


def test_the_stale_mask_of_a_zombie_is_passed_over_but_not_its_live_threads(root):
    add_thread(root, 20, 20, "0-3", "3:cpuset:/", state="Z (zombie)")
    add_thread(root, 20, 21, "2-3")
    assert threads_in(root) == [Threads(POD, ID, "python", "2-3", 2)]


def test_a_name_can_neither_break_nor_forge_a_mask(root):
    add_thread(root, 10, 10, "2-3", name=b"\xff\\nCpus_allowed_list:\t0")
    assert [each.cpus for each in threads_in(root)] == ["2-3"]


@pytest.mark.parametrize(
    ("program", "name", "sandbox", "role"),
    [
        ("/opt/kata/bin/qemu-system-x86_64", "CPU 0/KVM", "QEMU", "vcpu"),
        ("/usr/libexec/qemu-kvm", "qemu-kvm", "QEMU", None),
        ("/usr/bin/cloud-hypervisor", "vcpu12", "Cloud Hypervisor", "vcpu"),
        ("/firecracker", "fc_vcpu 1", "Firecracker", "vcpu"),
        ("containerd-shim-kata-v2", "db_vcpu0", "Dragonball", "vcpu"),
        ("runsc-sandbox", "exe", "gVisor", None),
        ("containerd-shim-kata-v2", "containerd-shim", None, None),
        ("qemu-aarch64", "cc1", None, None),
    ],
)
def test_a_sandbox_is_recognised(root, program, name, sandbox, role):
    add_thread(root, 10, 10, "2-3", name=name.encode())
    write(root / "proc/10/cmdline", f"{program}\0--password=secret\0")
    assert threads_in(root) == [Threads(POD, ID, name, "2-3", 1, None, sandbox, role)]


@pytest.mark.parametrize(
    "overhead", ["/kata_overhead/{}", "/kata.slice/kata-overhead.slice/runtime-rs-{}.scope"]
)
def test_katas_helpers_are_traced_to_the_pod_of_their_vcpus(root, overhead):
    add_thread(root, 10, 10, "0-3", f"3:cpuset:{overhead.format(ID)}", b"qemu-system-x86")
    add_thread(root, 10, 11, "2", f"3:cpuset:/kubepods/pod{POD}/kata_{ID}", b"CPU 0/KVM")
    add_thread(root, 20, 20, "0-3", f"3:cpuset:{overhead.format(ID)}", b"virtiofsd")
    add_thread(root, 30, 30, "0-3", f"3:cpuset:{overhead.format(OTHER_ID)}", b"virtiofsd")

    assert [(each.pod_uid, each.name, each.role) for each in threads_in(root)] == [
        (POD, "qemu-system-x86", "overhead"),
        (POD, "CPU 0/KVM", "vcpu"),
        (POD, "virtiofsd", "overhead"),
    ]
