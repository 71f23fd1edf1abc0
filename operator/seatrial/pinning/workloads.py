"""The pods that an audit creates."""

from pathlib import PurePosixPath

from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.pinning import PinningSpec
from seatrial.pinning.facts import PROBE_CONTAINER
from seatrial.pinning.pod import agent, podresources, probe
from seatrial.pinning.pod.kubelet import STATE_FILE
from seatrial.pinning.pod.snapshot import Site
from seatrial.runtime.pods import on_node, trial_pod
from seatrial.runtime.run import Run

_PRIORITY_CLASS = "seatrial-audit"
_MEMORY = "64Mi"
# Without capabilities, a process can enter /proc/PID/root only of one with its own user and group.
# Other pods run as root too, but not with this group, so their mounted Secrets stay out of reach.
_AGENT_GROUP = 64917


def agent_pod(run: Run[PinningSpec], suffix: str, node: str, site: Site | None) -> Json:
    """Without a site it mounts nothing, and reports the site."""
    root = site.kubelet_root if site else run.spec.kubelet_root
    arguments = ["snapshot" if site else "survey", *([root] if root else [])]
    # A CPU limit would imply a request, and the probes may need every CPU that is free.
    resources = {"requests": {"memory": "32Mi"}, "limits": {"memory": _MEMORY}}
    pod = _placed(trial_pod(run, suffix, "agent", agent.__name__, arguments, resources), node)
    spec, paths = pod["spec"], host_paths(site) if site else {}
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


def host_paths(site: Site) -> dict[str, Json]:
    """Never the kubelet's root, which holds every pod's Secrets. No type here creates a path."""
    root = PurePosixPath(site.kubelet_root)
    wanted = {
        "state": (str(root / STATE_FILE), "File"),
        "pod-resources": (str(root / podresources.FOLDER), "Directory"),
        "cpusets": (site.cpusets, "Directory"),
        "config": (site.config_file, "File"),
        "config-dir": (site.config_folder, "Directory"),
    }
    pods = root / "pods"
    return {
        name: {"path": path, "type": kind}
        for name, (path, kind) in wanted.items()
        if path and not pods.is_relative_to(path) and not PurePosixPath(path).is_relative_to(pods)
    }


def probe_pod(
    run: Run[PinningSpec], suffix: str, node: str, runtime_class: str, cpus: int | None
) -> Json:
    memory = {"memory": _MEMORY}
    defaults = {"requests": memory, "limits": memory} if cpus else {}
    pod = trial_pod(run, suffix, PROBE_CONTAINER, probe.__name__, (), defaults, keep_cpu=True)
    pod = _placed(pod, node)
    if cpus:  # the kubelet gives exclusive CPUs only to a pod whose requests equal its limits
        resources = pod["spec"]["containers"][0]["resources"]
        amounts = {"cpu": str(cpus), "memory": resources["limits"]["memory"]}
        resources["requests"] |= amounts
        resources["limits"] |= amounts
    if runtime_class:
        pod["spec"]["runtimeClassName"] = runtime_class
    return pod


def why_ineligible(admitted: Json, cpus: int) -> str | None:
    """What was done to a pinned probe, such that the kubelet no longer owes it those CPUs."""
    if (qos := dig(admitted, "status", "qosClass")) != "Guaranteed":
        return f"its QoS class is {qos}, not Guaranteed"
    if dig(admitted, "spec", "resources"):
        return "it has pod-level resources, which turn exclusive CPUs off"
    containers = {each["name"]: each for each in admitted["spec"]["containers"]}
    request = dig(containers.get(PROBE_CONTAINER), "resources", "requests", "cpu")
    return None if request == str(cpus) else f"its CPU request is {request}, not {cpus}"


def _placed(pod: Json, node: str) -> Json:
    spec = pod["spec"]
    spec["affinity"] = on_node(node)
    spec.setdefault("tolerations", [{"operator": "Exists"}])
    spec.setdefault("priorityClassName", _PRIORITY_CLASS)
    spec["preemptionPolicy"] = "Never"  # admission then refuses any class that would preempt
    # It has no state to save. With no grace the API server does not wait for the kubelet, so a
    # lost node holds up no deletion, whether Seatrial's or the garbage collector's.
    spec["terminationGracePeriodSeconds"] = 0
    return pod
