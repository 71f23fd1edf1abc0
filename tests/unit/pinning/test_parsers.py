"""What the agent reads of a node, in every spelling. CPU lists are in `test_cpusets.py`."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.model.cpusets import format_cpus
from seatrial.pinning.pod.cgroups import CgroupOwner, Cpusets, cgroup_owner, hierarchy_of
from seatrial.pinning.pod.snapshot import Assignment
from seatrial.pinning.pod.state_file import read_state
from seatrial.pinning.pod.threads import list_processes, read_threads
from tests.support.pinning import CGROUP, ID, POD, STATE, add_thread, json_values

ids = st.binary(min_size=32, max_size=32).map(bytes.hex)
uids = st.uuids().map(str) | st.binary(min_size=16, max_size=16).map(bytes.hex)  # a static pod's
cpu_lists = st.frozensets(st.integers(0, 1100), min_size=1, max_size=8).map(format_cpus)

CGROUPFS = ["/{id}", "/crio-{id}", "/kata_{id}"]
SYSTEMD = ["/cri-containerd-{id}.scope", "/crio-{id}.scope", "/docker-{id}.scope", ":crio:{id}"]
FILES = {
    "0::{path}": "/sys/fs/cgroup",
    "11:pids:{path}\n4:cpuset:{path}\n1:name=systemd:{path}": "/sys/fs/cgroup/cpuset",
    "5:cpu,cpuset,cpuacct:{path}\n0::/system.slice/containerd.service": "/sys/fs/cgroup/cpuset",
}


@st.composite
def cgroup_paths(draw):
    """As a kubelet and a runtime name them, seen from any cgroup namespace."""
    uid, container = draw(uids), draw(ids)
    root = draw(st.sampled_from([[], ["kubelet"], ["podruntime", "nodes"]]))
    qos = draw(st.sampled_from([[], ["burstable"], ["besteffort"]]))
    names = [*root, "kubepods", *qos, f"pod{uid}"]
    if systemd := draw(st.booleans()):
        escaped = [name.replace("-", "_") for name in names]
        names = ["-".join(escaped[: depth + 1]) + ".slice" for depth in range(len(names))]
    if shared := draw(st.integers(0, len(names) - 1)):
        names = ["..", "..", *names[shared:]]
    leaf = draw(st.sampled_from(SYSTEMD if systemd else CGROUPFS)).format(id=container)
    child = draw(st.sampled_from(["", "/container", "/container/cgroup-child", "/init.scope"]))
    return "/" + "/".join(names) + leaf + child, CgroupOwner(uid, container)


@given(cgroup_paths(), st.sampled_from(list(FILES)))
def test_every_driver_runtime_and_cgroup_version_leads_to_the_container(known, file):
    path, place = known
    cgroups = file.format(path=path)
    assert (cgroup_owner(cgroups), hierarchy_of(cgroups)) == (place, FILES[file])


@given(st.text(st.characters(codec="utf-8", exclude_characters="\n/\0"), max_size=20))
def test_what_a_container_calls_its_own_cgroups_does_not_hide_it(name):
    for child in (name, f"crio-conmon-{ID}{name}"):
        assert cgroup_owner(f"{CGROUP.strip()}/{child}") == CgroupOwner(POD, ID)


@given(st.text(st.sampled_from("0:/,.\n-_pod"), max_size=40))
def test_other_text_is_no_pod_and_has_no_cpuset(text):
    assert (cgroup_owner(text), Cpusets(Path("/nowhere")).effective(text)) == (None, None)


FORGERIES = [b"\nState:\tZ", b"\nCpus_allowed_list:\t9", b"\r", b"\\", b"\xff", b" ", b"a"]


@given(st.binary(max_size=15) | st.lists(st.sampled_from(FORGERIES)).map(b"".join), cpu_lists)
def test_a_threads_mask_is_read_whatever_its_name(name, cpus):
    as_the_kernel_writes_it = name.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
    with tempfile.TemporaryDirectory() as folder:
        add_thread(root := Path(folder), 10, 10, cpus, name=as_the_kernel_writes_it)

        (threads,) = read_threads(list_processes(root), Cpusets(root / "cpusets"))

    assert (threads.cpus, threads.name) == (cpus, as_the_kernel_writes_it.decode(errors="replace"))


@pytest.fixture(scope="module")
def state_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("kubelet") / "cpu_manager_state"

    def read(text):
        path.write_text(text)
        return read_state(path)

    return read


entries = st.dictionaries(
    uids, st.dictionaries(st.text(max_size=8), cpu_lists, max_size=3), max_size=3
)


@given(cpu_lists, entries, st.booleans())
def test_every_assignment_in_a_state_file_is_read(state_of, pool, promised, wrapped):
    state = {"policyName": "static", "defaultCpuSet": pool, "checksum": 2**32 - 1}
    state |= {"entries": promised} if promised else {}

    kubelet, read = state_of(json.dumps({"data": json.dumps(state)} if wrapped else state))

    assert kubelet.shared_pool == pool
    assert read == [Assignment(uid, *it) for uid, its in promised.items() for it in its.items()]


@given(st.integers(0, len(json.dumps(STATE)) - 1))
def test_a_state_file_that_is_cut_short_is_refused(state_of, length):
    with pytest.raises(ValueError, match="is damaged"):
        state_of(json.dumps(STATE)[:length])


@given(st.sampled_from([*STATE, "podEntries", "data"]), json_values)
def test_any_other_state_file_is_refused_as_damaged_or_read(state_of, key, value):
    state = {**STATE, key: value}
    try:
        kubelet, _ = state_of(json.dumps(state))
    except ValueError as problem:
        refusal = str(problem)
        assert "cpu_manager_state is damaged" in refusal
    else:
        assert (kubelet.policy, kubelet.shared_pool) == (
            state["policyName"],
            state["defaultCpuSet"],
        )
