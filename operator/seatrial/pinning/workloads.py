"""Builds the manifests of the pods that a CpuPinningAudit creates on each node.

An agent reads the node's CPU assignments and threads. A probe is an idle pod whose CPUs are
checked.
"""

from pathlib import PurePosixPath

from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.pinning import PinningSpec
from seatrial.pinning.facts import PROBE_CONTAINER, Probe
from seatrial.pinning.pod import agent, podresources, probe
from seatrial.pinning.pod.cgroups import mount_of
from seatrial.pinning.pod.snapshot import NodePaths
from seatrial.pinning.pod.state_file import STATE_FILE
from seatrial.runtime.pods import on_node, trial_pod
from seatrial.runtime.run import Run

PRIORITY_CLASS = "seatrial-audit"
_MEMORY = "64Mi"
# Kata sizes a pod's virtual machine from its memory limit, and the guest's kernel has to fit too.
_SANDBOX_MEMORY = "512Mi"
# The agent runs as root in the host's PID namespace, so it gets a group that no other pod has.
# Without capabilities, a process can enter /proc/PID/root only if that process has the same user
# and group. This keeps other pods' mounted Secrets out of the agent's reach.
_AGENT_GROUP = 64917


def agent_pod(run: Run[PinningSpec], suffix: str, node: str, node_paths: NodePaths | None) -> Json:
    """An agent that mounts `node_paths` and takes a snapshot.

    Without `node_paths`, it mounts nothing and only reports what those paths are.
    """
    root = node_paths.kubelet_root if node_paths else run.spec.kubelet_root
    arguments = ["snapshot" if node_paths else "discover", *([root] if root else [])]
    # A CPU limit would imply a request, and the probes may need every CPU that is free.
    resources = {"requests": {"memory": "32Mi"}, "limits": {"memory": _MEMORY}}
    pod = _schedule_on(trial_pod(run, suffix, "agent", agent.__name__, arguments, resources), node)
    spec, paths = pod["spec"], host_paths(node_paths) if node_paths else {}
    spec["hostPID"] = True
    # Only root may read the state file.
    spec["securityContext"].update(runAsNonRoot=False, runAsUser=0, runAsGroup=_AGENT_GROUP)
    spec["volumes"] = [{"name": name, "hostPath": source} for name, source in paths.items()]
    spec["containers"][0].update(
        volumeMounts=[
            {"name": name, "mountPath": agent.MOUNTS + source["path"], "readOnly": True}
            for name, source in paths.items()
        ],
    )
    return pod


def host_paths(node_paths: NodePaths) -> dict[str, Json]:
    """The agent's hostPath volumes, by name.

    A path that contains or lies in the kubelet's pods directory is left out, because that holds
    every pod's Secrets. The types File and Directory never create a missing path on the node.
    """
    root = PurePosixPath(node_paths.kubelet_root)
    wanted = {
        "state": (str(root / STATE_FILE), "File"),
        "pod-resources": (str(root / podresources.FOLDER), "Directory"),
        "cpusets": (node_paths.cpusets, "Directory"),
        # On cgroup v1, mount each controller. A read-only mount of their parent would leave them
        # writable.
        **{
            f"{controller}-cgroups": (mount, "Directory")
            for controller in ("cpu", "memory")
            if (mount := mount_of(controller, node_paths.cpusets)) != node_paths.cpusets
        },
        "config": (node_paths.config_file, "File"),
        "config-dir": (node_paths.config_folder, "Directory"),
    }
    pods = root / "pods"
    return {
        name: {"path": path, "type": kind}
        for name, (path, kind) in wanted.items()
        if path and not pods.is_relative_to(path) and not PurePosixPath(path).is_relative_to(pods)
    }


def probe_pod(run: Run[PinningSpec], planned: Probe, node: str) -> Json:
    cpus, runtime_class = planned.cpus, planned.runtime_class
    memory = {"memory": _SANDBOX_MEMORY if runtime_class else _MEMORY}
    defaults = {"requests": memory, "limits": memory} if cpus else {}
    pod = trial_pod(run, "probe", PROBE_CONTAINER, probe.__name__, (), defaults, keep_cpu=True)
    pod["metadata"]["name"] = planned.pod
    pod = _schedule_on(pod, node)
    if cpus:  # the kubelet gives exclusive CPUs only to a pod whose requests equal its limits
        resources = pod["spec"]["containers"][0]["resources"]
        amounts = {"cpu": str(cpus), "memory": resources["limits"]["memory"]}
        resources["requests"] |= amounts
        resources["limits"] |= amounts
    if runtime_class:
        pod["spec"]["runtimeClassName"] = runtime_class
    return pod


def why_ineligible(admitted: Json, cpus: int) -> str | None:
    """How admission changed a pinned probe, if it no longer qualifies for `cpus` exclusive CPUs."""
    if (qos := dig(admitted, "status", "qosClass")) != "Guaranteed":
        return f"its QoS class is {qos}, not Guaranteed"
    if dig(admitted, "spec", "resources"):
        return "it has pod-level resources, which turn exclusive CPUs off"
    containers = {each["name"]: each for each in admitted["spec"]["containers"]}
    request = dig(containers.get(PROBE_CONTAINER), "resources", "requests", "cpu")
    return None if request == str(cpus) else f"its CPU request is {request}, not {cpus}"


def _schedule_on(pod: Json, node: str) -> Json:
    spec = pod["spec"]
    spec["affinity"] = on_node(node)
    spec.setdefault("tolerations", [{"operator": "Exists"}])
    spec.setdefault("priorityClassName", PRIORITY_CLASS)
    # With this, admission refuses the pod if its PriorityClass would preempt other pods.
    spec["preemptionPolicy"] = "Never"
    # The pod has no state to save. With no grace period, the API server deletes it without waiting
    # for the kubelet, so a lost node blocks neither Seatrial's cleanup nor the garbage collector.
    spec["terminationGracePeriodSeconds"] = 0
    return pod
