import json
import os
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from seatrial.pinning.pod import podresources
from seatrial.pinning.pod.agent import report
from seatrial.pinning.pod.collect import discover_paths, take_snapshot
from seatrial.pinning.pod.podresources import allocatable_cpus
from seatrial.pinning.pod.snapshot import Assignment, NodePaths, Settings, snapshot_from
from seatrial.pinning.pod.state_file import read_state
from seatrial.pinning.workloads import host_paths
from tests.support.pinning import CGROUP, ID, POD, STATE, STATE_FILE, add_kubelet, write

CONFIG = """\
kind: KubeletConfiguration
reservedSystemCPUs: 0
cpuManagerPolicyOptions: {full-pcpus-only: "T", align-by-socket: "true"}
cpuManagerReconcilePeriod: 0s
"""


def kubelet_of(root):
    return take_snapshot(root, root).kubelet


def test_the_policy_none_has_no_pool_and_no_entries(root):
    write(root / STATE_FILE, '{"policyName":"none","defaultCpuSet":"","checksum":1}')
    kubelet, assignments = read_state(root / STATE_FILE)
    assert (kubelet.policy, kubelet.shared_pool, assignments) == ("none", "", [])


def test_later_formats_of_the_state_file_are_read(root):
    inner = {**STATE, "podEntries": {POD: {"cpuSet": "2-5"}}}
    write(root / STATE_FILE, json.dumps({**STATE, "entries": {}, "data": json.dumps(inner)}))

    assert read_state(root / STATE_FILE)[1] == [
        Assignment(POD, "main", "2,3"),
        Assignment(POD, None, "2-5"),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_state_file_that_the_kubelet_has_replaced_has_no_time(root):
    path = root / STATE_FILE
    assert read_state(path)[0].written_ns == path.stat().st_mtime_ns
    with path.open() as old:  # holds on to the old file, as a mount does
        path.unlink()
        path.symlink_to(f"/proc/{os.getpid()}/fd/{old.fileno()}")

        assert read_state(path)[0].written_ns is None


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "line 1 column 1"),
        (json.dumps(STATE)[:30], "line 1"),
        ("[]", "not a JSON object"),
        pytest.param("[" * 100_000, "recursion", id="nested"),
        ('{"policyName": "static"}', "defaultCpuSet is missing"),
        (json.dumps({**STATE, "defaultCpuSet": "1-0"}), "'1-0' is not a list of CPUs"),
        (json.dumps({**STATE, "defaultCpuSet": 3}), "defaultCpuSet is missing or not text"),
        (json.dumps({**STATE, "entries": {ID: "2-3"}}), f"the entry of {ID}"),
    ],
)
def test_a_damaged_state_file_is_named(root, content, words):
    write(root / STATE_FILE, content)
    with pytest.raises(ValueError, match=f"^/{STATE_FILE} is damaged.*{words}"):
        snapshot_from(report(root, root, "snapshot"))


def test_a_moved_root_is_followed_and_a_file_left_behind_is_not_believed(root):
    add_kubelet(root, "--root-dir", "/data/kubelet/", "--v=2")
    write(root / "data/kubelet/cpu_manager_state", json.dumps({**STATE, "defaultCpuSet": "0"}))

    assert discover_paths(root).kubelet_root == "/data/kubelet"
    assert kubelet_of(root).shared_pool == "0"
    assert take_snapshot(root, root, "/var/lib/kubelet").kubelet.shared_pool == "0-1"


@pytest.mark.parametrize("how", [{"cgroup": CGROUP}, {"uid": 1000}, {"nspid": "6\t1"}], ids=str)
def test_only_the_hosts_own_kubelet_says_what_is_mounted(root, how):
    add_kubelet(root, "--config=/etc/real.yaml")
    add_kubelet(root, "--root-dir=/etc", "--config=/etc/other.yaml", pid=6, **how)
    assert discover_paths(root) == NodePaths(
        "/var/lib/kubelet", "/etc/real.yaml", None, "/sys/fs/cgroup"
    )


@pytest.mark.parametrize("folder", ["/", "/var/lib", "/var/lib/kubelet", "/var/lib/kubelet/pods/x"])
def test_no_folder_with_the_secrets_of_pods_is_ever_mounted(folder):
    paths = host_paths(NodePaths("/var/lib/kubelet", None, folder, "/sys/fs/cgroup"))
    assert set(paths) == {"state", "pod-resources", "cpusets"}


def test_on_cgroup_v1_each_controller_is_mounted_by_itself():
    paths = host_paths(NodePaths("/var/lib/kubelet", None, None, "/sys/fs/cgroup/cpuset"))
    assert [each["path"] for each in paths.values()][2:] == [
        f"/sys/fs/cgroup/{each}" for each in ("cpuset", "cpu", "memory")
    ]


def test_the_kubelets_socket_says_when_it_started_and_whether_it_is_down(root, monkeypatch):
    (folder := root / "var/lib/kubelet/pod-resources").mkdir()
    monkeypatch.setattr(podresources, "allocatable_cpus", lambda _: None)
    monkeypatch.chdir(root)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder.relative_to(root) / "kubelet.sock"))
        listener.listen()
        os.utime(folder / "kubelet.sock", ns=(7, 7))
        assert kubelet_of(Path()).started_ns == 7

    down = take_snapshot(Path(), Path())
    assert down.kubelet.started_ns == down.taken_ns


def test_settings_come_from_the_file_then_its_drop_ins_then_the_flags(root):
    write(root / "etc/kubelet.yaml", CONFIG)
    write(root / "etc/d/10.conf", '{\t"cpuManagerPolicyOptions": {"align-by-socket": "false"}}')
    write(root / "etc/d/20.conf", "topologyManagerPolicy: restricted")
    write(root / "etc/d/30.txt", "topologyManagerPolicy: best-effort")
    files = ["--config=/etc/kubelet.yaml", "--config-dir=/etc/d"]
    add_kubelet(root, *files)
    kubelet = kubelet_of(root)
    assert kubelet.settings == Settings(("full-pcpus-only",), "restricted", "0s")
    assert kubelet.reserved_cpus == "0"

    add_kubelet(root, *files, "--cpu-manager-policy-options=a=1,b=0", "--reserved-cpus", "1")
    kubelet = kubelet_of(root)
    assert (kubelet.settings.options, kubelet.reserved_cpus) == (("a",), "1")


@pytest.mark.parametrize(
    ("drop_in", "options", "reserved"),
    [
        ('{"cpuManagerPolicyOptions": null}', (), "0"),
        ("cpuManagerPolicyOptions:", (), "0"),
        ("cpuManagerPolicyOptions: {align-by-socket: ~}", ("full-pcpus-only",), "0"),
        ("cpuManagerPolicyOptions: {}", ("align-by-socket", "full-pcpus-only"), "0"),
        ("reservedSystemCPUs: null", ("align-by-socket", "full-pcpus-only"), None),
    ],
)
def test_null_in_a_drop_in_takes_a_setting_back(root, drop_in, options, reserved):
    write(root / "etc/kubelet.yaml", CONFIG)
    write(root / "etc/d/folder.conf/10.conf", drop_in)
    add_kubelet(root, "--config=/etc/kubelet.yaml", "--config-dir=/etc/d")

    kubelet = kubelet_of(root)

    assert (kubelet.settings.options, kubelet.reserved_cpus) == (options, reserved)


@pytest.mark.parametrize("content", [None, "a: [", "just text"])
def test_settings_that_cannot_be_read_are_unknown(root, content):
    add_kubelet(root, "--config=/etc/kubelet.yaml")
    if content:
        write(root / "etc/kubelet.yaml", content)
    assert (kubelet_of(root).settings, kubelet_of(root).reserved_cpus) == (None, None)


def test_a_configuration_that_is_newer_than_the_kubelet_is_not_believed(root):
    add_kubelet(root, "--config=/etc/kubelet.yaml")
    write(path := root / "etc/kubelet.yaml", CONFIG)
    write(root / "proc/stat", "cpu 1\nbtime 1000\n")
    ticks = 50 * os.sysconf("SC_CLK_TCK")
    write(root / "proc/5/stat", f"5 (kubelet) S {'0 ' * 18}{ticks} 0")

    os.utime(path, (1040, 1040))
    assert kubelet_of(root).settings is not None
    os.utime(path, (1060, 1060))
    assert kubelet_of(root).settings is None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        pytest.param(b"\x12\x04\x02\x03\x80\x08", {2, 3, 1024}, id="CPUs"),
        pytest.param(b"\x0a\x80\x80\x08" + bytes(2**17) + b"\x12\x01\x05", {5}, id="many devices"),
        pytest.param(b"", None, id="the policy none"),
        pytest.param(b"\x12\x09\x02", None, id="cut short"),
        pytest.param(None, None, id="no such method"),
    ],
)
def test_the_allocatable_cpus_are_read_from_a_grpc_server(reply, expected):
    method = grpc.unary_unary_rpc_method_handler(lambda request, context: reply)
    methods = {} if reply is None else {"GetAllocatableResources": method}
    service = grpc.method_handlers_generic_handler("v1.PodResourcesLister", methods)
    server = grpc.server(ThreadPoolExecutor(1), [service])
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        server.add_insecure_port(f"unix://{folder}/kubelet.sock")
        server.start()
        try:
            assert allocatable_cpus(Path(folder)) == expected
        finally:
            server.stop(0).wait()


def test_a_report_reads_back_as_the_snapshot(root):
    direct, read = take_snapshot(root, root), snapshot_from(report(root, root, "snapshot"))

    assert read.taken_ns >= direct.taken_ns
    assert {**vars(read), "taken_ns": 0} == {**vars(direct), "taken_ns": 0}
    assert (len(read.threads), len(read.assignments), read.kubelet.reserved_cpus) == (1, 1, "0-1")


@pytest.mark.parametrize("lost", range(9))
def test_a_report_that_lost_a_line_is_no_snapshot(root, lost):
    records = report(root, root, "snapshot")
    del records[lost]
    with pytest.raises(ValueError, match="missing from its log"):
        snapshot_from(records)


def test_the_agent_and_the_probe_start_on_the_standard_library():
    source = str(Path(sys.modules["seatrial"].__file__).parents[1])
    imports = "from seatrial.pinning.pod import agent, probe"
    program = f"import sys; sys.path.append({source!r}); {imports}"
    result = subprocess.run([sys.executable, "-IS", "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
