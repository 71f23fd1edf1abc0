"""What else runs on exclusive CPUs or slows them, from the kernel's files to the findings."""

import os
from dataclasses import replace

import pytest

from seatrial.pinning.facts import Node, Observation
from seatrial.pinning.measuring.offline import pods_in
from seatrial.pinning.pod.collect import take_snapshot
from seatrial.pinning.pod.snapshot import Assignment, HostThreads, Isolation, Memory, Throttling
from tests.support.pinning import (
    ID,
    POD,
    Running,
    add_thread,
    judged,
    machine,
    message_of,
    node,
    observation,
    thread,
    write,
)

KERNEL, PER_CPU = 0x00200040, 0x04200040
CGROUP_V1 = f"3:cpuset:/kubepods/pod{POD}/{ID}\n"
THROTTLED = "nr_periods 6000\nnr_throttled 900\n"
MI = 2**20


def findings_of(root):
    snapshot = take_snapshot(root, root)
    seen = Observation(pods_in(snapshot), snapshot)
    judgement = judged(Node("a", observations=[seen], from_saved_snapshot=True))
    assert judgement.phase == "Passed"
    return {each.code: each.message for each in judgement.findings if each.severity != "Info"}


def add_host_thread(root, pid, name, cpus, last_cpu, flags=0, ticks=0):
    folder = add_thread(root, pid, pid, cpus, "0::/system.slice", name.encode())
    fields = ["S", *"00000", flags, *"0000", ticks, *"0" * 24, last_cpu, *"0" * 13]
    write(folder / "stat", f"{pid} ({name}) {' '.join(map(str, fields))}\n")


def add_interrupt(root, number, name, allowed, effective, counts, mode=0o644):
    write(affinity := root / f"proc/irq/{number}/smp_affinity_list", f"{allowed}\n")
    affinity.chmod(mode)
    write(affinity.with_name("effective_affinity_list"), f"{effective}\n")
    write(root / f"sys/kernel/irq/{number}/actions", f"{name}\n")
    write(root / f"sys/kernel/irq/{number}/per_cpu_count", f"{counts}\n")


def test_host_threads_are_one_finding_that_starts_with_those_that_ran_there(root):
    add_host_thread(root, 20, "cron", "0-3", 2)
    add_host_thread(root, 21, "back) up", "0-3", 3, ticks=9000)
    add_host_thread(root, 22, "confined", "0-1", 2)
    add_host_thread(root, 23, "ksoftirqd/2", "2", 2, PER_CPU)
    for pid in range(100, 140):
        add_host_thread(root, pid, f"kworker/u8:{pid}", "0-3", 0, PER_CPU)
    add_host_thread(root, 140, "kswapd0", "0-3", 1, KERNEL)

    assert findings_of(root) == {
        "HostThreads": f"On a, 43 host threads may run on the exclusive CPUs 2-3 of pod/{POD}/main."
        " These last ran there, busiest first: back) up on CPU 3, cron on CPU 2."
        " These may, but last ran elsewhere: [kworker], [kswapd]."
    }


def test_the_process_that_takes_the_snapshot_is_not_reported(root):
    add_host_thread(root, 20, "seatrial", "0-3", 2)
    (root / "proc/self").symlink_to("20")
    assert findings_of(root) == {}


def test_only_interrupts_that_can_be_moved_off_exclusive_cpus_are_reported(root):
    add_interrupt(root, 30, "eth0-rx-0", "0-3", "2", "7,0,31000,500")
    add_interrupt(root, 31, "ttyS0", "0-3", "0", "9,0,0,0")
    add_interrupt(root, 32, "eth0-rx-1", "0-1", "1", "0,4,900,0")
    add_interrupt(root, 33, "megasas0-msix9", "2", "2", "0,0,5,0", mode=0o444)
    add_interrupt(root, 34, "nvme0q3", "3", "3", "0,0,0,5")
    add_interrupt(root, 35, "", "0-3", "", "0,0,0,0")

    (message,) = findings_of(root).values()

    assert "2 movable interrupts may be delivered to the exclusive CPUs 2-3" in message
    assert "routed there now: eth0-rx-0 (IRQ 30, handled there 31,500 times)." in message
    assert "allowed there: ttyS0 (IRQ 31)." in message


@pytest.mark.parametrize(
    ("cgroup", "files", "words"),
    [
        (f"/{ID}", {"cpu.stat": THROTTLED + "throttled_usec 45000000"}, "its CPU quota"),
        (f"/{ID}/container", {"cpu.stat": THROTTLED, "cpu.max": "200000 100000"}, "900 of 6,000"),
        ("", {"cpu.stat": THROTTLED}, "its pod's CPU quota"),
        (f"/{ID}", {"cpu.stat": THROTTLED, "cpu.max": "max 100000"}, None),
        (f"/{ID}", {"cpu.stat": "nr_periods 6000\nnr_throttled 5"}, None),
        (f"/{ID}", {"cpu.stat": "nr_periods 30\nnr_throttled 1"}, None),
        (f"/{ID}", {"cpu.stat": "nr_periods 10000000\nnr_throttled 9000"}, "9,000 of"),
        (f"/{ID}", {"cpu.stat": "nr_periods 0\nnr_throttled 0"}, None),
        (f"/{'b' * 64}", {"cpu.stat": THROTTLED}, None),
    ],
)
def test_throttling_by_a_quota_that_is_still_set(root, cgroup, files, words):
    for name, content in files.items():
        write(root / f"sys/fs/cgroup/kubepods/pod{POD}{cgroup}/{name}", content)

    found = findings_of(root)

    assert words in found["CpuThrottled"] if words else found == {}


@pytest.mark.parametrize(
    ("numa_stat", "words"),
    [
        (f"anon N0={100 * MI} N1={200 * MI}\nshmem N0=0 N1={100 * MI}", "300Mi of its 400Mi"),
        (f"anon N0={1000 * MI} N1={99 * MI}", None),
        (f"anon N0={MI} N1={9 * MI}", None),
        (f"anon N0={MI} N1=0\nfile N0=0 N1={900 * MI}\nanon_thp N0=0 N1={900 * MI}", None),
    ],
)
def test_memory_on_another_numa_node(root, numa_stat, words):
    write(root / f"sys/fs/cgroup/kubepods/pod{POD}/{ID}/memory.numa_stat", numa_stat)

    found = findings_of(root)

    assert words in found["RemoteMemory"] if words else found == {}


@pytest.mark.parametrize(
    ("role", "size", "code"), [(None, 256 * MI, "RemoteMemory"), ("overhead", 0, "Unverifiable")]
)
def test_a_sandboxs_memory_is_its_pods_unless_kata_charges_it_elsewhere(role, size, code):
    seen, names = (
        observation(Running("a", "2-3")),
        {"CPU 0/KVM": "vcpu", "CPU 1/KVM": "vcpu", "x": role},
    )
    qemu = replace(seen.snapshot.threads[0], cgroup_id="sandbox", sandbox="QEMU", count=1)
    threads = [replace(qemu, name=name, role=its) for name, its in names.items()]
    memory = Memory("a", None, ((1, size),))

    judgement = judged_with(seen, threads=tuple(threads), memory=(memory,))

    assert [each.code for each in judgement.findings] == [code]


def test_a_cpuset_that_allows_no_local_memory(root):
    status = root / "proc/10/task/10/status"
    write(status, status.read_text() + "Mems_allowed_list:\t1\n")
    assert "on NUMA node 0, but its cpuset allows memory only" in findings_of(root)["RemoteMemory"]


def test_cgroup_v1_has_other_files_and_units(root):
    for pid in (5, 10):
        write(root / f"proc/{pid}/cgroup", CGROUP_V1 if pid == 10 else "3:cpuset:/")
    pages, own = 64 * MI // os.sysconf("SC_PAGE_SIZE"), f"kubepods/pod{POD}/{ID}"
    write(root / f"sys/fs/cgroup/cpu/{own}/cpu.stat", THROTTLED + "throttled_time 45000000000")
    write(
        root / f"sys/fs/cgroup/memory/{own}/memory.numa_stat",
        f"anon={pages} N0=0 N1={pages}\nhierarchical_anon={pages} N0=0 N1={pages}",
    )

    found = findings_of(root)

    assert "900 of 6,000 periods since it started, for 45" in found["CpuThrottled"]
    assert "64Mi of its 64Mi of memory is on node 1" in found["RemoteMemory"]


def test_a_kernel_without_isolation_may_print_null(root):
    write(root / "sys/devices/system/cpu/isolated", "\n")
    write(root / "sys/devices/system/cpu/nohz_full", "          (null)\n")
    assert take_snapshot(root, root).isolation == Isolation("", "")


def judged_with(seen, **fields):
    return judged(node(replace(seen, snapshot=replace(seen.snapshot, **fields))))


SELF_PINNED = Running("a", "2-11", "2", "2-11", [thread("x", "3")])


@pytest.mark.parametrize(
    ("pod", "isolcpus", "nohz_full", "words"),
    [
        (SELF_PINNED, "2-11", "2-11", None),
        (Running("a", "2-3"), "", "2-11", None),
        (SELF_PINNED, "", "1-11", "nohz_full has CPUs 1-11. The kubelet reserves CPU 1"),
        (SELF_PINNED, "2-9", "", "It lacks CPUs 10-11, which the kubelet may also assign."),
        (Running("a", "2-11"), "2-11", "", "crowd on one in app/a/main (CPUs 2-11)"),
        (Running("probe", "2-11"), "2-11", "", None),
        (Running("a"), "2-11", "", "crowd on one in the shared pool (CPUs 2-11)"),
    ],
)
def test_boot_parameters_against_the_kubelets_sets(pod, isolcpus, nohz_full, words):
    judgement = judged_with(observation(pod), isolation=Isolation(isolcpus, nohz_full))
    assert {each.code for each in judgement.findings} <= {"IsolationMismatch", "SpansNumaNodes"}
    found = [each.message for each in judgement.findings if each.code == "IsolationMismatch"]
    assert [words in each for each in found] == ([True] if words else [])


def pause(cpus):
    return thread("pause", cpus, cpuset="0-11", cgroup_id="infra")


@pytest.mark.parametrize(
    ("pod", "runtime_mask", "source"),
    [
        (Running("a", "2-3", "2", "2-3"), "0-2", "the mask of containerd, 0-2"),
        (Running("a", None, "4", "0-11", [pause("4")]), "0-11", "its pod's pause process"),
        (Running("a", None, "0-1", "0-11"), None, "the reserved CPUs"),
        (Running("a", None, "0-1", "0-11"), "0-11", None),
        (Running("a", None, "0-1", "0-11", [thread("x", "5")]), "0-1", None),
        (Running("a", None, "0-1", "0-11", [thread("x", "1")]), "0-1", "the mask of containerd"),
        (Running("a", None, "0", "0-11", [thread("x", "1")]), "0-1", None),
        (Running("a", "2-3"), "0-1", None),
    ],
)
def test_a_mask_looks_inherited_if_it_is_the_runtimes(pod, runtime_mask, source):
    daemon = HostThreads("containerd" if runtime_mask else "k3s", runtime_mask or "0", 9, "0", 1)

    judgement = judged_with(observation(pod), host_threads=(daemon,))

    assert judgement.phase == "Passed"
    if source:
        assert source in message_of(judgement, "MaskInherited")
    else:
        assert judgement.findings == []


def test_a_mask_that_ends_at_cpu_1023_looks_inherited():
    seen = observation(Running("a", None, "0-1023", "0-1099"), topology=machine(1100, 2, 1100))
    assert "the first 1,024 CPUs" in message_of(judged(node(seen)), "MaskInherited")


def test_a_container_that_shares_its_pods_cpus_may_be_throttled():
    seen = observation(Running("a", None, "2-3"), assignments=[Assignment("a", None, "2-3")])
    throttled = Throttling("a", "a", True, 6000, 900, 10**9)
    assert judged_with(seen, throttling=(throttled,)).findings == []


def test_a_host_that_could_not_be_read_is_not_taken_for_a_quiet_one():
    judgement = judged_with(observation(Running("a", "2-3")), host_threads=(), interrupts=())

    assert (judgement.phase, [each.severity for each in judgement.findings]) == ("Passed", ["Info"])
    assert judgement.summary.endswith("passed; some checks were left out.")
    assert "to check for HostThreads, MovableInterrupts." in message_of(judgement, "Unverifiable")
