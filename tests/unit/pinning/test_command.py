"""`seatrial cpus`."""

import json
import os
import sys

import pytest

from seatrial.cli.main import main
from tests.support.pinning import (
    ID,
    OTHER_ID,
    OTHER_POD,
    POD,
    STATE,
    STATE_FILE,
    add_kubelet,
    add_thread,
    write,
)


@pytest.fixture
def cpus(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["seatrial", "cpus", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def saved(cpus, root):
    def save():
        code, out, _ = cpus("snapshot", "--root", root)
        assert code == 0
        write(path := root.parent / "node.json", out)
        return path

    return save


@pytest.fixture
def verdict(cpus, saved):
    def run(*flags):
        code, out, _ = cpus("judge", saved(), "-o", "json", *flags)
        findings = json.loads(out)["findings"]
        return code, [each["code"] for each in findings if "lacks the data" not in each["message"]]

    return run


def test_a_snapshot_lists_the_online_cpus(saved):
    listed = json.loads(saved().read_text())["topology"]["cpus"]
    assert listed[-1] == {"id": 3, "core": 1, "socket": 0, "numaNode": 0}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /sys")
def test_a_snapshot_of_this_machine(cpus):
    listed = json.loads(cpus("snapshot")[1])["topology"]["cpus"]
    assert {each["id"] for each in listed} >= os.sched_getaffinity(0)


def test_a_healthy_node_passes_and_its_report_names_the_pod(cpus, saved, root):
    write(root / f"var/log/containers/db-0_shop_main-{ID}.log", "")

    code, out, _ = cpus("judge", saved())

    assert code == 0
    assert "0 0 1 2-3 shop/db-0/main -" in [" ".join(line.split()) for line in out.splitlines()]


def test_a_pinned_containers_stray_thread_needs_no_second_look(verdict, root):
    add_thread(root, 10, 11, "0-3")

    assert verdict() == (1, ["NotPinned", "OnReservedCpus"])
    assert verdict("--ignore", "NotPinned", "--ignore", "OnReservedCpus")[0] == 0


def test_an_intruder_fails_only_once_the_kubelet_has_had_its_time(verdict, root):
    add_thread(root, 20, 20, "0-3", f"0::/kubepods/besteffort/pod{OTHER_POD}/{OTHER_ID}")
    assert verdict() == (2, ["Unverifiable"])

    os.utime(root / STATE_FILE, (0, 0))
    assert verdict() == (1, ["ExclusiveCpusShared"])


def test_a_host_process_is_a_warning_unless_it_is_to_fail(verdict, root):
    add_thread(root, 30, 30, "0-3", "0::/system.slice", b"backup")

    assert verdict() == (0, ["HostThreads"])
    assert verdict("--fail-on", "HostThreads") == (1, ["HostThreads"])
    assert verdict("--fail-on", "MovableInterrupts") == (2, ["Unverifiable", "HostThreads"])


def test_what_the_snapshot_lacks_can_be_given(verdict, root):
    assert verdict("--reserved-cpus", "1,0") == (0, [])

    add_kubelet(root)
    assert verdict() == (2, ["Unverifiable"])
    assert verdict("--reserved-cpus", "0") == (0, [])


def test_a_container_that_cannot_be_named_is_not_guessed_at(verdict, root):
    add_thread(root, 10, 10, "0-1")
    assert verdict() == (2, ["Unverifiable"])


def test_with_its_pods_a_container_that_was_given_nothing_fails(verdict, root):
    write(root / STATE_FILE, json.dumps({**STATE, "defaultCpuSet": "0-3", "entries": {}}))
    add_thread(root, 10, 10, "0-3")
    running = {"name": "main", "containerID": f"containerd://{ID}", "state": {"running": {}}}
    pod = {
        "metadata": {"name": "db", "namespace": "shop", "uid": POD},
        "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2"}}}]},
        "status": {"qosClass": "Guaranteed", "containerStatuses": [running]},
    }
    write(pods := root / "pods.json", json.dumps({"items": [pod]}))

    assert verdict() == (0, [])
    assert verdict("--pods", pods) == (1, ["NotPinned"])


def test_a_pod_that_has_finished_should_hold_no_cpus(verdict, root):
    def listed(uid, phase):
        status = {"qosClass": "Guaranteed", "phase": phase}
        metadata = {"name": phase.lower(), "namespace": "shop", "uid": uid}
        return {"metadata": metadata, "spec": {"containers": [{"name": "main"}]}, "status": status}

    entries = {POD: {"main": "2"}, OTHER_POD: {"main": "3"}}
    write(root / STATE_FILE, json.dumps({**STATE, "entries": entries}))
    os.utime(root / STATE_FILE, (0, 0))
    items = [listed(POD, "Running"), listed(OTHER_POD, "Succeeded")]
    write(pods := root / "pods.json", json.dumps({"items": items}))

    assert "KubeletStateInconsistent" in verdict("--pods", pods)[1]


def test_a_machine_without_a_kubelet_has_a_snapshot_but_no_verdict(verdict, root):
    (root / STATE_FILE).unlink()
    assert verdict() == (2, ["Unverifiable"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_snapshot_that_windows_has_saved_is_read(cpus, saved, encoding):
    path = saved()
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert cpus("judge", path)[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"names": []', '"names": [', "is not valid JSON"),
        ('"2-3"', '"3-2"', "threads[0]: '3-2' is not a list of CPUs"),
        ('"numaNode": 0', '"numaNode": "x"', "topology.cpus[0].numaNode: Input should be"),
        ('"id": 1', '"id": 0', "topology: it must list each online CPU once"),
        ('"static"', '"Static"', "kubelet: the policy 'Static' is neither static nor none"),
        ('"sandbox": null', '"sandbox": "qemu"', "threads[0]: the sandbox 'qemu' is none of"),
        ('"threads"', '"thread"', "threads: it is missing"),
        ('"cpuset"', '"cpuSet"', "threads[0].cpuSet: there is no such field"),
    ],
)
def test_a_damaged_snapshot_gets_one_line_that_names_the_damage(cpus, saved, old, new, words):
    path = saved()
    path.write_text(path.read_text().replace(old, new))

    code, out, err = cpus("judge", path)

    assert (code, out, err.count("\n")) == (2, "", 1)
    assert f"error: {path} " in err
    assert words in err


def test_other_mistakes_are_named_too(cpus, saved, root):
    path = saved()
    write(root / STATE_FILE, "{")
    mistakes = {
        ("snapshot", "--root", root): "cpu_manager_state is damaged",
        ("snapshot", "--root", root / "nowhere"): "not the root of a Linux machine",
        ("judge", root / "nowhere"): "No such file",
        ("judge", path, "--ignore", "Unverifiable"): "the codes are NotPinned",
        ("judge", path, "--fail-on", "HostThread"): "Did you mean HostThreads",
        ("judge", path, "--fail-on=SplitCore", "--ignore=SplitCore"): "to both",
        ("judge", path, "--reserved-cpus", "x"): "--reserved-cpus: 'x' is not a list",
        ("judge", path, "--reserved-cpus", ""): "the list is empty",
        ("judge", path, "--reserved-cpus", "0,9"): "the machine has CPUs 0-3, not 9",
        ("judge", path, "--reserved-cpus", "0"): "the snapshot records CPUs 0-1",
        ("judge", path, "--pods", path): "not the output of `kubectl get pods",
    }
    for arguments, words in mistakes.items():
        code, _, err = cpus(*arguments)
        assert (code, words in err) == (2, True), err


def test_a_pause_process_of_another_name_is_not_blamed(verdict, root):
    cgroup = f"0::/kubepods/besteffort/pod{OTHER_POD}/{OTHER_ID}"
    add_thread(root, 20, 20, "0-3", cgroup, name=b"sleep")
    os.utime(root / STATE_FILE, (0, 0))
    assert verdict() == (2, ["Unverifiable"])

    write(root / f"var/log/containers/db-0_shop_main-{ID}.log", "")
    assert verdict() == (0, [])

    write(root / f"var/log/containers/web_shop_main-{OTHER_ID}.log", "")
    assert verdict() == (1, ["ExclusiveCpusShared"])


def test_without_its_pods_the_runtime_is_unknown(cpus, saved):
    out = cpus("judge", saved())[1]
    assert (out.count("(unknown)"), out.count("(default)")) == (2, 0)
