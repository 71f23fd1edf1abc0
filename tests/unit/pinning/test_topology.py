import subprocess

import pytest

from seatrial.pinning.pod.topology import read_topology
from seatrial_lab.lab import CHECKOUT
from tests.support.pinning import add_cpus, write

MACHINES = CHECKOUT.parent / "shared/data/topologies"


def counts(topology):
    fields = ("id", "core", "socket", "numa_node")
    return tuple(len({getattr(cpu, field) for cpu in topology.cpus}) for field in fields)


@pytest.mark.skipif(not MACHINES.exists(), reason="../shared/data is absent")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("16em64t", (12, 7, 4, 1)),
        ("20em64t", (20, 14, 1, 1)),
        ("48amd64", (48, 48, 4, 8)),
        ("128arm", (128, 128, 2, 4)),
    ],
)
def test_real_machines_give_their_cpus_cores_sockets_and_numa_nodes(tmp_path, name, expected):
    (archive,) = MACHINES.glob(f"{name}-*")
    subprocess.run(["tar", "-xjf", archive, "--strip-components=1", "-C", tmp_path], check=True)
    assert counts(read_topology(tmp_path)) == expected


@pytest.mark.parametrize(
    ("online", "cores", "expected"),
    [
        pytest.param("0-1", ["0", "1"], [{0}, {1}], id="no SMT"),
        pytest.param("0-3", ["0,2", "1,3"], [{0, 2}, {1, 3}], id="siblings far apart"),
        pytest.param("0-3", ["0", "1", "2-3"], [{0}, {1}, {2, 3}], id="hybrid"),
        pytest.param("0,2", ["0-1", "2-3"], [{0}, {2}], id="siblings offline"),
    ],
)
def test_cores(tmp_path, online, cores, expected):
    add_cpus(tmp_path, online, cores)
    assert read_topology(tmp_path).cores == expected


def test_sparse_numa_nodes_one_without_cpus_and_a_list_that_ends_with_a_nul(root):
    for number, cpus in {0: "0-1\n\0", 8: "2-3\n", 9: "\n"}.items():
        write(root / f"sys/devices/system/node/node{number}/cpulist", cpus)
    assert [cpu.numa_node for cpu in read_topology(root).cpus] == [0, 0, 8, 8]


def test_an_old_kernel_with_masks_no_online_list_and_no_package_ids(tmp_path):
    for cpu, (core, socket) in {0: ("1", "3"), 1: ("2", "3"), 32: ("1,00000000",) * 2}.items():
        folder = tmp_path / f"sys/devices/system/cpu/cpu{cpu}/topology"
        write(folder / "thread_siblings", core)
        write(folder / "core_siblings", socket)
        write(folder / "physical_package_id", "-1\n")
    write(tmp_path / "sys/devices/system/cpu/cpu2/online", "0\n")

    assert [(cpu.id, cpu.socket) for cpu in read_topology(tmp_path).cpus] == [
        (0, 0),
        (1, 0),
        (32, 32),
    ]


def test_a_cpu_without_a_core_is_not_guessed_at(root):
    (root / "sys/devices/system/cpu/cpu3/topology/thread_siblings_list").unlink()
    with pytest.raises(ValueError, match="which core CPU 3 is on"):
        read_topology(root)
