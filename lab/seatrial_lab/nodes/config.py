"""The command lines and configuration files of a node's daemons."""

import json
import shlex
import sys
from pathlib import Path

from seatrial_lab import tools
from seatrial_lab.fixtures import faulty_runc
from seatrial_lab.images.base import SANDBOX_IMAGE
from seatrial_lab.lab import CLUSTER_DOMAIN, CONTROL_ADDRESS, Lab
from seatrial_lab.nodes.network import POD_NETWORK
from seatrial_lab.nodes.spec import GROUP_LABEL, NodeSpec

_CONTAINERD = """\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]  # it would create /opt/containerd

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox}"
restrict_oom_score_adj = true  # root may lack CAP_SYS_RESOURCE
disable_apparmor = true
disable_hugetlb_controller = true
device_ownership_from_security_context = true  # or only root could open a block volume
cni = {{bin_dir = "{plugins}", conf_dir = "{folder}/cni"}}

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.gvisor]
runtime_type = "io.containerd.runsc.v1"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.kata]
runtime_type = "io.containerd.kata.v2"
"""
_LIKE_RUNC = """
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.{name}]
runtime_type = "io.containerd.runc.v2"
options = {{BinaryName = "{program}"}}
"""

# containerd gives some calls only seconds, which Python may need to start on the emulated node.
_FAULTY_RUNC = """\
#!/bin/sh
case " $* " in *" create "* | *" update "*) exec {wrapper} "$@" ;; esac
exec runc "$@"
"""


def containerd(node: NodeSpec, folder: Path) -> list[str]:
    addresses = {"type": "host-local", "subnet": node.pod_subnet, "routes": [{"dst": "0.0.0.0/0"}]}
    network = {
        "cniVersion": "1.0.0",
        "name": "lab",
        "plugins": [{"type": "ptp", "ipam": addresses}],
    }
    (folder / "cni").mkdir()
    (folder / "cni/lab.conflist").write_text(json.dumps(network))
    settings = _CONTAINERD.format(
        sandbox=SANDBOX_IMAGE, plugins=tools.runtime() / "lib/cni", folder=folder
    )
    settings += _LIKE_RUNC.format(name="crun", program="crun")
    for name in faulty_runc.FAULTS:
        program = folder / f"{name}-runc"
        wrapper = shlex.join([sys.executable, "-IS", faulty_runc.__file__, name])
        program.write_text(_FAULTY_RUNC.format(wrapper=wrapper))
        program.chmod(0o755)
        settings += _LIKE_RUNC.format(name=name, program=program)
    (folder / "containerd.toml").write_text(settings)
    return ["containerd", f"--config={folder}/containerd.toml"]


def kubelet(lab: Lab, node: NodeSpec, folder: Path) -> list[str]:
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": str(lab.folder / "pki/ca.crt")}},
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "cgroupDriver": "cgroupfs",
        "clusterDNS": [CONTROL_ADDRESS],
        "clusterDomain": CLUSTER_DOMAIN,
        "nodeStatusUpdateFrequency": lab.settings.tick,
        "nodeStatusReportFrequency": "5m",
        "registerWithTaints": node.taints,
        "cpuManagerPolicy": "static" if node.reserved_cpus else "none",
        "cpuManagerReconcilePeriod": "10s" if node.emulated else "3s",  # to keep audits short
        "reservedSystemCPUs": node.reserved_cpus or "",
        # The remaining settings keep the kubelet from changing the host, and from reacting to the
        # host's swap and disk usage.
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "makeIPTablesUtilChains": False,
        "resolvConf": "",
        "volumePluginDir": str(folder / "flex"),
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
        "localStorageCapacityIsolation": False,
    }
    (folder / "kubelet.json").write_text(json.dumps(settings))
    return [
        "kubelet",
        f"--config={folder}/kubelet.json",
        f"--kubeconfig={lab.kubeconfig}",
        f"--node-ip={node.address}",
        f"--node-labels={GROUP_LABEL}={node.group}",
    ]


def kube_proxy(lab: Lab) -> list[str]:
    # Setting these flags to zero keeps kube-proxy from changing machine-wide settings.
    untouched = (
        "oom-score-adj",
        "conntrack-max-per-core",
        "conntrack-tcp-timeout-established",
        "conntrack-tcp-timeout-close-wait",
    )
    return [
        "kube-proxy",
        f"--kubeconfig={lab.kubeconfig}",
        "--proxy-mode=nftables",
        f"--cluster-cidr={POD_NETWORK}",
        *(f"--{flag}=0" for flag in untouched),
    ]
