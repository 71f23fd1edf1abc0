"""Constructed nodes for a CpuPinningAudit: as looks for the judge, and as files for the agent."""

import json
from collections import defaultdict
from dataclasses import dataclass, field, replace

from hypothesis import strategies as st

from seatrial.model.cpusets import format_cpus, parse_cpus, union
from seatrial.model.pinning import PinningSpec
from seatrial.pinning.facts import Container, Facts, Node, Observation, Pod, Probe
from seatrial.pinning.judge import judge
from seatrial.pinning.pod.snapshot import (
    Assignment,
    Cpu,
    HostThreads,
    Interrupt,
    Isolation,
    Kubelet,
    Memory,
    Settings,
    Snapshot,
    Threads,
    Throttling,
    Topology,
)

AS_PROMISED = object()

_odd = st.sampled_from([-1, 10**400, "", "0-9999", "none", "QEMU", "vcpu", "pause", "\ud800"])
_scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | _odd
json_values = _scalars | st.recursive(
    _scalars, lambda it: st.lists(it) | st.dictionaries(st.text(max_size=4), it), max_leaves=4
)


def machine(cpus=12, per_core=2, per_numa_node=6, per_socket=None):
    socket = per_socket or per_numa_node
    return Topology(
        tuple(Cpu(n, n // per_core, n // socket, n // per_numa_node) for n in range(cpus))
    )


def settings(*options, topology_policy="none", period="10s"):
    return Settings(options, topology_policy, period)


@dataclass
class Running:
    """A container: what the kubelet gave it, and what the kernel did."""

    name: str
    """POD or POD/CONTAINER. A pod whose name starts with `probe` is a probe."""
    given: str | None = None
    mask: object = AS_PROMISED
    """None if it has no threads on the host."""
    cpuset: object = AS_PROMISED
    """By default the same as its mask. None if it cannot be read."""
    threads: list = field(default_factory=list)
    """Further ones, from `thread` and `vcpus`."""
    expected_cpu_counts: tuple | None = None
    traits: dict = field(default_factory=dict)
    runtime: str = ""

    @property
    def pod(self):
        return self.name.partition("/")[0]

    @property
    def container(self):
        return self.name.partition("/")[2] or ("probe" if is_probe(self.pod) else "main")


def is_probe(pod):
    return pod.startswith("probe")


def thread(name, cpus, count=1, **fields):
    return Threads("", fields.pop("cgroup_id", None), name, cpus, count, **fields)


def vcpus(*masks, cpuset, sandbox="QEMU", cgroup_id="sandbox"):
    """A hypervisor, by default in a cgroup that is no container's, as Kata's is."""
    common = {"cpuset": cpuset, "sandbox": sandbox, "cgroup_id": cgroup_id}
    named = [thread(f"CPU {n}/KVM", cpus, role="vcpu", **common) for n, cpus in enumerate(masks)]
    return [thread("qemu-system-x86", cpuset, **common), *named]


def observation(*running, topology=None, assignments=(), pods=None, **kubelet):
    """`pods` has further fields by pod. The rest are the kubelet's, by default a healthy one's."""
    topology = topology or machine()
    given = [Assignment(it.pod, it.container, it.given) for it in running if it.given]
    given += assignments
    pool = format_cpus(topology.online - union(parse_cpus(each.cpus) for each in given))
    state = replace(Kubelet("static", pool, "0-1", 1, settings()), **kubelet)
    members, threads = defaultdict(list), []
    for it in running:
        members[it.pod].append(it)
        mask = (it.given or state.shared_pool) if it.mask is AS_PROMISED else it.mask
        cpuset = mask if it.cpuset is AS_PROMISED else it.cpuset
        own = [thread("python", mask, cpuset=cpuset)] if mask else []
        for each in own + it.threads:
            placed = replace(each, pod_uid=it.pod, cgroup_id=each.cgroup_id or it.name)
            threads.append(
                placed if each.cgroup_id else replace(placed, cpuset=each.cpuset or cpuset)
            )
    everywhere = format_cpus(topology.online)
    threads += [Threads(pod, "infra", "pause", everywhere, 1, everywhere) for pod in members]
    listed = tuple(
        Pod(
            pod,
            "app",
            pod,
            tuple(map(_container, its)),
            its[0].runtime,
            **(pods or {}).get(pod, {}),
        )
        for pod, its in members.items()
    )
    quiet_host = {
        "host_threads": (HostThreads("systemd", "", 1, "", 0),),
        "interrupts": (Interrupt(0, "timer", "0", "0", (), movable=False),),
        "throttling": tuple(Throttling(pod, None, False, 0, 0, 0) for pod in members),
        "memory": tuple(Memory(pod, "infra", ()) for pod in members),
        "isolation": Isolation("", ""),
    }
    snapshot = Snapshot(2, topology, state, tuple(given), tuple(threads), **quiet_host)
    return Observation(listed, snapshot)


def _container(it):
    owed = (len(parse_cpus(it.given)),) if it.given else ()
    return Container(
        it.container,
        it.name,
        owed if it.expected_cpu_counts is None else it.expected_cpu_counts,
        **it.traits,
    )


def node(*observations, name="a", **fields):
    probes = [
        Probe(
            pod.name,
            pod.runtime_class,
            next(iter(pod.containers[0].expected_cpu_counts), None),
            pod.uid,
        )
        for pod in (observations[0].pods if observations else ())
        if is_probe(pod.name)
    ]
    return Node(name, **{"probes": probes, "observations": list(observations), **fields})


def lasting(*running, **rest):
    """A node that looks the same twice."""
    return node(observation(*running, **rest), observation(*running, **rest))


def judged(*nodes, **spec):
    return judge(PinningSpec(**spec), Facts("v1", list(nodes)))


def codes_by_pod(judgement):
    (result,) = judgement.results.nodes
    return {each.pod: each.codes for each in [*result.probes, *result.workloads] if each.codes}


def message_of(judgement, code):
    return next(it.message for it in judgement.findings + judgement.unmeasured if it.code == code)


POD, OTHER_POD = "0a1b2c3d-1111-2222-3333-444455556666", "ffffffff-1111-2222-3333-444455556666"
ID, OTHER_ID = "c0ffee00" * 8, "decade00" * 8
CGROUP = f"0::/kubepods/pod{POD}/{ID}\n"
STATE_FILE = "var/lib/kubelet/cpu_manager_state"
STATE = {"policyName": "static", "defaultCpuSet": "0-1", "entries": {POD: {"main": "2,3"}}}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def add_cpus(root, online, cores):
    write(root / "sys/devices/system/cpu/online", f"{online}\n")
    for core in cores:
        for cpu in parse_cpus(core) & parse_cpus(online):
            write(root / f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", core)


def add_thread(root, pid, tid, cpus, cgroup=CGROUP, name=b"python", state="S"):
    folder = root / f"proc/{pid}/task/{tid}"
    write(folder / "cgroup", cgroup)
    if pid == tid:
        write(root / f"proc/{pid}/cgroup", cgroup)
    rest = f"State:\t{state}\nCpus_allowed:\tff\nCpus_allowed_list:\t{cpus}\nMems_allowed:\t1\n"
    write(folder / "status", b"Name:\t" + name + b"\n" + rest.encode())
    return folder


def add_kubelet(root, *flags, pid=5, cgroup="0::/system.slice/kubelet.service", uid=0, nspid="5"):
    files = {
        "comm": "kubelet\n",
        "cgroup": cgroup,
        "cmdline": "\0".join(["/usr/bin/kubelet", *flags, ""]),
        "status": f"Name:\tkubelet\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\nNSpid:\t{nspid}\n",
    }
    for name, content in files.items():
        write(root / f"proc/{pid}/{name}", content)


def healthy_root(root):
    """Four CPUs, of which 0-1 are reserved, and one pod that is pinned to the others."""
    add_cpus(root, "0-3", ["0-1", "2-3"])
    write(root / STATE_FILE, json.dumps(STATE))
    add_kubelet(root, "--reserved-cpus=0-1")
    add_thread(root, 10, 10, "2-3")
    return root
